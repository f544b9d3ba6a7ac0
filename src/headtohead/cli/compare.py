"""`headtohead compare`."""

import io
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from headtohead import startup
from headtohead.cli import reading
from headtohead.cli.reading import option
from headtohead.cli.workspaces import names_in
from headtohead.errors import UserError


@reading.with_options
def compare(
    file: reading.File,
    out: Annotated[Path | None, option("DIR", "The workspace. By default, named after the file.")] = None,
    minutes: Annotated[float | None, option("N", "Fine-tune within N minutes. By default 15.", min=0)] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the plan and the estimate only.")] = False,
    metric: Annotated[
        str | None, option("NAME", "Choose and judge by this, such as macro_f1 or f1:LABEL.")
    ] = None,
    methods: Annotated[
        str | None, option("A,B", "In place of the ladder. The linear row always runs.")
    ] = None,
    encoder: Annotated[
        list[str] | None,
        option("NAME", "On the Hugging Face hub, or a folder. Repeat it to compare encoders."),
    ] = None,
    vary: Annotated[list[str] | None, option("KEY=A,B", "Compare the values of a training setting.")] = None,
    against: Annotated[
        list[str] | None,
        option("NAME=WHAT", "A file of outside predictions, or an estimator's module:object."),
    ] = None,
    slice_: Annotated[list[str] | None, option("COL", "Give scores by this column too.", "--slice")] = None,
    time: reading.Time = None,
    day_first: reading.DayFirst = None,
    folds: Annotated[int | None, option("N", "By default 5. 1 is one split.", min=1, max=20)] = None,
    seeds: Annotated[
        int | None, option("N", "Run seeds 1 to N. Alone, on one split.", min=1, max=100)
    ] = None,
    margin: Annotated[
        float | None, option("POINTS", "Less than this is equivalent. By default 1.", min=0, max=100)
    ] = None,
    layers: Annotated[int | None, option("N", "Fine-tune the encoder's first N layers.", min=1)] = None,
    epochs: Annotated[int | None, option("N", "Train for N epochs, and keep the best on dev.", min=1)] = None,
    max_length: Annotated[int | None, option("N", "Fine-tune on N tokens of a text.", min=4)] = None,
    max_rows: Annotated[int | None, option("N", "Use only N rows, drawn at random.", min=10)] = None,
    dev: reading.Dev = None,
    test: reading.Test = None,
    **read: Any,
) -> None:
    """Compare methods on your own file, and keep the best model.

    What you leave out is worked out from the file and the hardware. The same command again resumes, and
    another question in the same folder trains only what is new.
    """
    startup.quicken()
    from headtohead.comparing import ladder
    from headtohead.comparing.options import Files, Options, default_folder
    from headtohead.orchestration.processes import terminated_like_ctrl_c

    given = {
        "minutes": minutes,
        "time": time,
        "day_first": day_first,
        "folds": folds,
        "seeds": seeds,
        "metric": metric,
        "margin": margin,
        "max_rows": max_rows,
        "layers": layers,
        "epochs": epochs,
        "max_length": max_length,
        "methods": names_in(methods, "--methods"),
        "encoder": encoder or None,
        "vary": {key: _values(text) for key, text in _by_name(vary, "--vary KEY=A,B").items()} or None,
        "against": _by_name(against, "--against NAME=FILE") or None,
        "slice": slice_ or None,
    }
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with terminated_like_ctrl_c():
        run = ladder.dry_run if dry_run else ladder.compare
        run(Files(file, dev, test), Options.of(given | read, "options"), out or default_folder(file))


def _by_name(given: list[str] | None, form: str) -> dict[str, str]:
    """Split each value of a repeated option at its `=`. `form` shows the user how to write it."""
    found: dict[str, str] = {}
    for one in given or ():
        name, _, value = map(str.strip, one.partition("="))
        if not (name and value) or name in found:
            raise UserError(f"{one!r}: write it as {form}, with each name once.")
        found[name] = value
    return found


def _values(text: str) -> list[Any]:
    """Return the values between the commas, typed as params.yaml would type them."""
    from ruamel.yaml import YAML, YAMLError

    try:
        return YAML(typ="safe", pure=True).load(f"[{text}]")
    except YAMLError:
        raise UserError(f"--vary: {text!r} is no list of values. Write it as --vary epochs=2,4.") from None
