"""`headtohead init` and `headtohead add`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from headtohead.errors import UserError

Study = Annotated[str | None, typer.Option(metavar="NAME", help="Take the profile's grid for this study.")]
Datasets = Annotated[str | None, typer.Option(metavar="A,B", help="Data sets, by the profile's names.")]
Methods = Annotated[str | None, typer.Option(metavar="A,B", help="Methods, by their names in methods.yaml.")]
Seeds = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        min=1,
        max=100,
        help="Run seeds 1 to N. With folds, a seed is a fold, and rounds are whole.",
    ),
]
Folds = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, max=20, help="Test every row once, in N folds. 1 is one split."),
]


def names_in(given: str | None, option: str) -> list[str] | None:
    """Split an option's value into names, at commas and spaces."""
    if given is None:
        return None
    if names := given.replace(",", " ").replace("，", " ").split():
        return names
    raise UserError(f"{option} names nothing. Give names with commas between them.")


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    profile: Annotated[str, typer.Option(metavar="NAME", help="sample, laptop or paper.")] = "sample",
    study: Study = None,
    datasets: Datasets = None,
    methods: Methods = None,
    seeds: Seeds = None,
    folds: Folds = None,
    reproduce: Annotated[
        str | None,
        typer.Option(metavar="STUDY", help="Take the settings, runs and questions of this stored study."),
    ] = None,
) -> None:
    """Make a workspace, in which `dvc repro` runs."""
    from headtohead.data.intake.table import counted
    from headtohead.experiment.scaffold import create
    from headtohead.experiment.scaffold.grids import Request

    request = Request(study, names_in(datasets, "--datasets"), names_in(methods, "--methods"), seeds, folds)
    if reproduce is None:
        runs = create.init(folder, profile, request)
        print(f"Made a {profile} workspace with {counted(len(runs), 'run')}.", flush=True)
    elif request != Request() or profile != "sample":
        raise UserError(
            "--reproduce takes all its settings from the stored study. Leave out the other options, "
            "and use `headtohead add` in the new workspace."
        )
    else:
        from headtohead.precomputed import reproducing, store

        runs = reproducing.init(folder, reproduce)
        print(f"Made a workspace with the {counted(len(runs), 'run')} of {reproduce}.", flush=True)
        if note := store.outdated_note(store.folder_of(reproduce)):
            print(note, flush=True)
    _say_next(folder, runs, f"cd {shlex.quote(str(folder))} && dvc repro")


def add(
    study: Study = None,
    datasets: Datasets = None,
    methods: Methods = None,
    seeds: Seeds = None,
    folds: Folds = None,
) -> None:
    """Add runs to the workspace in this folder. What you leave out is as in its present runs.

    With no option, it only brings the `steps` and `needs` of params.yaml up to date.
    """
    from headtohead.experiment.scaffold import create
    from headtohead.experiment.scaffold.grids import Request

    request = Request(study, names_in(datasets, "--datasets"), names_in(methods, "--methods"), seeds, folds)
    runs = create.add(Path.cwd(), request)
    for run in runs:
        print(f"Added {run}", flush=True)
    if not runs:
        print("No run to add. params.yaml is up to date.", flush=True)
    _say_next(Path.cwd(), runs, "dvc repro")


def _say_next(folder: Path, runs: list[str], command: str) -> None:
    """Print how long these runs will take, where that is known, and the command that runs them."""
    from headtohead.comparing.public_sizes import forecast
    from headtohead.experiment.workspace import Workspace

    print(f"{forecast(Workspace(folder.resolve()), runs)} Next: {command}".strip())
