"""Quicken every Python that a test starts: DVC, MLflow and Prefect too."""

from contextlib import suppress

with suppress(ImportError):  # A test may start a Python that lacks the package.
    from headtohead import startup

    startup.quicken()
