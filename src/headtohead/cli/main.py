"""The `headtohead` command."""

from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from headtohead import startup
from headtohead.cli import (
    add_runs,
    bench,
    clauses,
    compare,
    history,
    inspect,
    models,
    packs,
    precomputed,
    prune,
    scoring,
    ui,
    workspaces,
)
from headtohead.errors import reported
from headtohead.version import __version__


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse an option that is given twice. Typer would keep the last value and say nothing."""
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            if given.count(option) > 1 and not option.multiple:
                ctx.fail(f"{option.opts[0]} is given more than once, and takes one value. Keep one.")
        return super().parse_args(ctx, args)


app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
COMMANDS = (
    workspaces.init,
    workspaces.add,
    compare.compare,
    ui.ui,
    prune.prune,
    add_runs.add_runs,
    packs.pack,
    packs.merge,
    precomputed.precomputed,
    models.predict,
    models.export,
    history.models,
    history.install,
    inspect.inspect,
    scoring.score,
    scoring.verdict,
    bench.bench,
    clauses.clauses,
    clauses.train_parser,
)
"""In the order of `--help`."""
for command in COMMANDS:
    app.command(cls=_Command)(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Does this NLP method beat its baseline, and how sure can I be?"""


def main() -> None:
    startup.no_telemetry()
    startup.hush_the_hub()
    with reported():
        app(prog_name="headtohead")
