"""The module that every logged MLflow model names. The code that loads models is in `inference`."""
