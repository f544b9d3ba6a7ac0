"""A flow's form, as command-line options."""

import argparse
from collections.abc import Callable
from typing import Any

from prefect import Flow

TYPES: dict[str, Callable[[str], Any]] = {"integer": int, "number": float}


def read_form(flow: Flow[..., Any]) -> dict[str, Any]:
    """The fields that the command line fills in."""
    parser = argparse.ArgumentParser(description=(flow.description or "").partition("\n")[0])
    for name, field in flow.parameters.properties.items():
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            type=TYPES.get(field.get("type"), str),
            default=argparse.SUPPRESS,
            required=name in flow.parameters.required,
            help=field.get("description", "").replace("%", "%%"),
        )
    return vars(parser.parse_args())
