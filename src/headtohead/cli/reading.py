"""The options that say how a user's file is read, which the commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from headtohead.errors import UserError

if TYPE_CHECKING:
    from headtohead.data.intake import ReadOptions

_AS_GIVEN = (
    "task",
    "text",
    "question",
    "group",
    "label_separator",
    "encoding",
    "delimiter",
    "quotes",
    "sheet",
)


def option(metavar: str, text: str, *flags: str, **limits: Any) -> Any:
    return typer.Option(*flags, metavar=metavar, help=text, show_default=False, **limits)


File = Annotated[
    Path, typer.Argument(metavar="FILE", help="CSV, TSV, xlsx, JSON, Parquet, or a labelling tool's export.")
]
Task = Annotated[str | None, option("TASK", "multilabel, classify or qa.", "--task")]
Text = Annotated[
    str | None, option("COL", "The texts' column, by its name or its number from 1. A,B joins two.")
]
Label = Annotated[
    list[str] | None, option("COL", "The labels' or answers' column, A,B for 0/1 columns, or none.")
]
Group = Annotated[str | None, option("COL", "Rows that share its value stay in one split. Or none.")]
Id = Annotated[str | None, option("COL", "The ids' column, or none to number the rows.", "--id")]
Question = Annotated[str | None, option("COL", "For qa, the questions' column.")]
LabelSeparator = Annotated[
    str | None, option("SIGNS", "What stands between the labels of a cell. Or space, or none.")
]
Format = Annotated[str | None, option("NAME", "csv, xlsx, json, parquet or fasttext.", "--format")]
Encoding = Annotated[str | None, option("NAME", "Such as gb18030, big5, shift-jis or windows-1252.")]
Delimiter = Annotated[str | None, option("SIGN", "A sign, or comma, semicolon, tab, pipe or none.")]
Quotes = Annotated[
    bool | None, typer.Option("--quotes/--no-quotes", help="Whether quotes enclose cells, or are text.")
]
Sheet = Annotated[str | None, option("NAME", "The workbook's sheet.")]
Header = Annotated[int | None, option("N", "The line or row that names the columns.")]
NoHeader = Annotated[bool, typer.Option("--no-header", help="The first row is data.")]
Time = Annotated[str | None, option("COL", "A column of dates or times. The latest rows are tested.")]
DayFirst = Annotated[
    bool | None,
    typer.Option("--day-first/--month-first", help="Whether 03/04/2024 is in April, or in March."),
]
Dev = Annotated[Path | None, option("FILE", "A ready-made dev file.")]
Test = Annotated[Path | None, option("FILE", "A ready-made test file.")]


_OPTIONS = {
    "task": Task,
    "text": Text,
    "label": Label,
    "group": Group,
    "id_": Id,
    "question": Question,
    "label_separator": LabelSeparator,
    "format_": Format,
    "encoding": Encoding,
    "delimiter": Delimiter,
    "quotes": Quotes,
    "sheet": Sheet,
    "header": Header,
    "no_header": NoHeader,
}


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command all these options, in the place of its last parameter, `**options`.

    That parameter then gets their values, under the keys of `ReadOptions`.
    """
    *own, _ = inspect.signature(command).parameters.values()
    added = []
    for name, annotation in _OPTIONS.items():
        default = False if annotation is NoHeader else None
        added.append(inspect.Parameter(name, own[0].kind, annotation=annotation, default=default))

    @wraps(command)
    def wrapper(**given: Any) -> None:
        own_values = {parameter.name: given[parameter.name] for parameter in own}
        command(**own_values, **read_options(given).model_dump())

    # Typer reads a command's options from its signature.
    wrapper.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
    return wrapper


def read_options(given: dict[str, Any]) -> "ReadOptions":
    """Build the reading options from a command's parameters, which are given by their names."""
    from headtohead.data.intake import ReadOptions
    from headtohead.strict import validate

    if given["no_header"] and given["header"]:
        raise UserError("--header and --no-header contradict each other. Keep one.")
    label = list(given["label"] or ())
    options = {key: given[key] for key in _AS_GIVEN} | {
        "id": given["id_"],
        "format": given["format_"],
        "label": label[0] if len(label) == 1 else label or None,
        "header": 0 if given["no_header"] else given["header"],
    }
    return validate(ReadOptions, options, "options")
