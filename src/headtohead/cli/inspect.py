"""`headtohead inspect`."""

import io
import sys
from typing import Annotated, Any

import typer

from headtohead.cli import reading
from headtohead.console import warn
from headtohead.errors import UserError

_KEYS = ("id", "text", "context", "question", "label", "labels", "answers", "group", "time")


@reading.with_options
def inspect(
    file: reading.File,
    dev: reading.Dev = None,
    test: reading.Test = None,
    time: reading.Time = None,
    day_first: reading.DayFirst = None,
    max_length: Annotated[
        int, typer.Option(metavar="N", min=4, help="Where texts are cut, in tokens.")
    ] = 512,
    rows: Annotated[bool, typer.Option("--rows", help="Print FILE's records as JSON Lines instead.")] = False,
    **given: Any,
) -> None:
    """Show how a file is read and split, and what would spoil a result."""
    from headtohead import startup
    from headtohead.data import intake
    from headtohead.data.intake.options import NONE
    from headtohead.data.intake.summary import describe_texts
    from headtohead.data.intake.writing import json_line

    startup.quicken()
    options = intake.ReadOptions(**given, time=time, day_first=day_first)
    if (dev or test) and (rows or options.label == NONE):
        raise UserError(f"--dev and --test don't go with --rows or --label {NONE}. Inspect each file alone.")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Records are UTF-8 in any locale. The summary is for the terminal, whatever that can show.
        sys.stdout.reconfigure(encoding="utf-8" if rows else None, errors="backslashreplace")

    if rows:
        read = intake.stream_texts if options.label == NONE else intake.read_file
        source = read(file, options)
        for record in source.records:
            sys.stdout.write(json_line({key: record[key] for key in _KEYS if key in record}))
        for note in source.notes:
            warn(f"{file}: {note}")
    elif options.label == NONE:
        print(describe_texts(intake.stream_texts(file, options)))
    else:
        dataset = intake.read_dataset(file, options, dev=dev, test=test)
        print(intake.describe(dataset, intake.find_problems(dataset, max_length)))
