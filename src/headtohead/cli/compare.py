"""`headtohead compare`."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from headtohead.cli import reading
from headtohead.cli.reading import option
from headtohead.cli.workspaces import names_in


def compare(
    context: typer.Context,
    file: reading.File,
    out: Annotated[Path, option("DIR", "A new or empty folder, or the one that this command made before.")],
    task: reading.Task = None,
    text: reading.Text = None,
    label: reading.Label = None,
    group: reading.Group = None,
    dev: reading.Dev = None,
    test: reading.Test = None,
    methods: Annotated[
        str | None, option("A,B", "In place of the task's main pair. The linear row always runs.")
    ] = None,
    seeds: Annotated[int, typer.Option(metavar="N", min=1, max=100, help="Run seeds 1 to N.")] = 3,
    encoder: Annotated[
        str | None, option("NAME", "A name in methods.yaml or on the Hugging Face hub, or a folder.")
    ] = None,
    layers: Annotated[int | None, option("N", "Keep the encoder's first N layers.", min=1)] = None,
    epochs: Annotated[int | None, option("N", "Train for N epochs, and keep the best on dev.", min=1)] = None,
    max_length: Annotated[int | None, option("N", "Cut texts at N tokens.", min=4)] = None,
    max_rows: Annotated[int | None, option("N", "Use only N rows, drawn at random.", min=10)] = None,
    id_: reading.Id = None,
    question: reading.Question = None,
    label_separator: reading.LabelSeparator = None,
    format_: reading.Format = None,
    encoding: reading.Encoding = None,
    delimiter: reading.Delimiter = None,
    quotes: reading.Quotes = None,
    sheet: reading.Sheet = None,
    header: reading.Header = None,
    no_header: reading.NoHeader = False,
) -> None:
    """Compare methods on your own file, and keep the best model.

    What you leave out is worked out from the file and the hardware. The same command again resumes.
    """
    from headtohead.comparing.command import run
    from headtohead.comparing.wishes import Files, Wishes

    wishes = Wishes(
        read=reading.read_options(context.params),
        methods=names_in(methods, "--methods"),
        seeds=seeds,
        encoder=encoder,
        layers=layers,
        epochs=epochs,
        max_length=max_length,
        max_rows=max_rows,
    )
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    run(Files(file, dev, test), wishes, out)
