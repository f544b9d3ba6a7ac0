"""Where `headtohead ui` listens."""

HOST = "127.0.0.1"
MLFLOW_PORT = 5000
PREFECT_PORT = 4200
