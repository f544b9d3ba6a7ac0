"""Switches that keep the libraries we run from reporting home."""

import os

SWITCHES = {
    "DVC_NO_ANALYTICS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "ORT_DISABLE_TELEMETRY": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}


def switch_off() -> None:
    """Call before importing those libraries. Child processes inherit the switches."""
    for name, value in SWITCHES.items():
        os.environ.setdefault(name, value)
