"""`headtohead inspect`."""

import io
import json
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from headtohead.console import warn
from headtohead.errors import UserError

# What JSON may hold unescaped, but a terminal would act on or a reader of lines would break at.
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_KEYS = ("id", "text", "context", "question", "label", "labels", "answers", "group")


def _option(metavar: str, text: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=text, show_default=False)


def inspect(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="CSV, TSV, xlsx, JSON Lines, JSON, Parquet, SQuAD or CAIL.")
    ],
    task: Annotated[str | None, _option("TASK", "multilabel, classify or qa.", "--task")] = None,
    text: Annotated[
        str | None, _option("COL", "The texts' column, by its name or its number from 1.")
    ] = None,
    label: Annotated[
        list[str] | None, _option("COL", "The labels' or answers' column, A,B for 0/1 columns, or none.")
    ] = None,
    group: Annotated[
        str | None, _option("COL", "Rows that share its value stay in one split. Or none.")
    ] = None,
    id_: Annotated[str | None, _option("COL", "The ids' column, or none to number the rows.", "--id")] = None,
    question: Annotated[str | None, _option("COL", "For qa, the questions' column.")] = None,
    label_separator: Annotated[
        str | None, _option("SIGNS", "What stands between the labels of a cell. Or space, or none.")
    ] = None,
    format_: Annotated[str | None, _option("NAME", "csv, xlsx, json or parquet.", "--format")] = None,
    encoding: Annotated[
        str | None, _option("NAME", "Such as gb18030, big5, shift-jis or windows-1252.")
    ] = None,
    delimiter: Annotated[
        str | None, _option("SIGN", "A sign, or comma, semicolon, tab, pipe or none.")
    ] = None,
    quotes: Annotated[
        bool | None, typer.Option("--quotes/--no-quotes", help="Whether quotes enclose cells, or are text.")
    ] = None,
    sheet: Annotated[str | None, _option("NAME", "The workbook's sheet.")] = None,
    header: Annotated[int | None, _option("N", "The line or row that names the columns.")] = None,
    no_header: Annotated[bool, typer.Option("--no-header", help="The first row is data.")] = False,
    dev: Annotated[Path | None, _option("FILE", "A ready-made dev file, to check against FILE.")] = None,
    test: Annotated[Path | None, _option("FILE", "A ready-made test file, to check against FILE.")] = None,
    max_length: Annotated[
        int, typer.Option(metavar="N", min=4, help="Where texts are cut, in tokens.")
    ] = 512,
    rows: Annotated[bool, typer.Option("--rows", help="Print FILE's records as JSON Lines instead.")] = False,
) -> None:
    """Show how a file is read and split, and what would spoil a result."""
    from headtohead import intake
    from headtohead.intake.options import NONE
    from headtohead.intake.summary import describe_texts
    from headtohead.settings.base import validate

    if no_header and header:
        raise UserError("--header and --no-header contradict each other. Keep one.")
    given = {
        **{"task": task, "text": text, "question": question, "id": id_, "group": group},
        **{
            "label": label[0] if label and len(label) == 1 else label or None,
            "label_separator": label_separator,
        },
        **{"format": format_, "encoding": encoding, "delimiter": delimiter, "quotes": quotes, "sheet": sheet},
        "header": 0 if no_header else header,
    }
    options = validate(intake.ReadOptions, given, "options")
    if (dev or test) and (rows or options.label == NONE):
        raise UserError(f"--dev and --test don't go with --rows or --label {NONE}. Inspect each file alone.")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Records are UTF-8 in any locale. The summary is for the terminal, whatever that can show.
        sys.stdout.reconfigure(encoding="utf-8" if rows else None, errors="backslashreplace")

    if rows:
        source = (intake.stream_texts if options.label == NONE else intake.read_file)(file, options)
        _print_records(source.records)
        for note in source.notes:
            warn(f"{file}: {note}")
    elif options.label == NONE:
        print(describe_texts(intake.stream_texts(file, options)))
    else:
        dataset = intake.read_dataset(file, options, dev=dev, test=test)
        print(intake.describe(dataset, intake.find_problems(dataset, max_length)))


def _print_records(records: Iterable[Mapping[str, Any]]) -> None:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    for record in records:
        line = encode({key: record[key] for key in _KEYS if key in record})
        sys.stdout.write(_UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", line) + "\n")
