"""Apart from `__init__`, which imports the layers above those that stamp their files with this."""

__version__ = "0.3.0"
