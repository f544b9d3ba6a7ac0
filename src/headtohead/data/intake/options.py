"""How to read a user's file. Whatever is left unset is worked out from the file."""

import io
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, field_validator

from headtohead.class_sources import names_a_class
from headtohead.errors import suggest
from headtohead.strict import Strict

NONE = "none"
"""As an option's value: there is no such column or sign, so don't look for one."""
DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|"}

KNOWN_TASKS = ("multilabel", "classify", "qa")
"""The names of our own tasks. `intake.tasks` says how each is read."""


def delimiter_name(sign: str) -> str:
    """Return a sign as `--delimiter` spells it, such as `comma`."""
    return next((name for name, known in DELIMITERS.items() if known == sign), sign)


def _check_task(name: str) -> str:
    if name not in KNOWN_TASKS and not names_a_class(name):
        raise ValueError(f"{name!r} is not a choice. {suggest(name, KNOWN_TASKS)}")
    return name


TaskName = Annotated[str, AfterValidator(_check_task)]
Format = Literal["csv", "xlsx", "json", "parquet", "fasttext"]


class ReadOptions(Strict):
    """How a file is read. A column is given by its name, in any case, or by its number from 1."""

    task: TaskName | None = None
    text: str | None = None
    """The texts' column, or several, as in `a,b`, which are joined by line breaks. For `qa`, the context."""
    label: str | list[str] | None = None
    """One column of labels, or a list of 0/1 columns. For `qa`, the answers."""
    question: str | None = None
    id: str | None = None
    group: str | None = None
    time: str | None = None
    """The column of dates or times. With one, the latest rows are the test split."""
    day_first: bool | None = None
    """Whether 03/04/2024 is in April, or in March."""
    label_separator: str | None = Field(default=None, min_length=1)
    """The signs between the labels of a cell, each of which separates. Or `space`, or `none`."""
    class_names: list[str] | None = None
    """The names for which the labels 0, 1, 2 and so on stand. An empty list keeps the numbers."""

    format: Format | None = None
    """`csv` is any delimited text. `json` includes JSON Lines, SQuAD and CAIL."""
    encoding: str | None = None
    delimiter: str | None = None
    quotes: bool | None = None
    """Whether double quotes enclose cells, or are just text."""
    sheet: str | None = None
    header: int | None = Field(default=None, ge=0)
    """The line or row that names the columns, or 0 if none does."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        if name is None:
            return None
        try:
            io.TextIOWrapper(io.BytesIO(), name, "replace").read()
        except (LookupError, ValueError):
            raise ValueError(
                f"{name!r} is no text encoding. Try utf-8, utf-16, gb18030, big5, shift-jis or windows-1252."
            ) from None
        return name

    @field_validator("delimiter")
    @classmethod
    def _one_sign(cls, given: str | None) -> str | None:
        if given is None or given == NONE or given in DELIMITERS:
            return given
        sign = "\t" if given == r"\t" else given
        if len(sign) != 1 or sign in '"\r\n':
            raise ValueError(
                f"{given!r} can't be a delimiter. Give one sign, or {', '.join(DELIMITERS)} or {NONE}."
            )
        return delimiter_name(sign)

    def updated(self, **values: Any) -> "ReadOptions":
        return ReadOptions.model_validate({**self.model_dump(), **values})
