"""`headtohead ui`."""

from pathlib import Path
from typing import Annotated

import typer

from headtohead.report.tracking.addresses import MLFLOW_PORT, PREFECT_PORT, Ports

Port = Annotated[int, typer.Option(metavar="N", min=1, max=65535, help="A port on 127.0.0.1.")]


def ui(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A workspace; by default, this one.")
    ] = Path(),
    mlflow_port: Port = MLFLOW_PORT,
    prefect_port: Port = PREFECT_PORT,
) -> None:
    """Serve MLflow, Prefect and the workspace's flow until Ctrl-C."""
    from headtohead.orchestration.ui import serve

    serve(folder, Ports(mlflow_port, prefect_port))
