"""`headtohead init` and `headtohead add`."""

import shutil
import subprocess
from pathlib import Path

from headtohead.console import warn
from headtohead.errors import UserError
from headtohead.experiment.scaffold.earlier import note_earlier_datasets
from headtohead.experiment.scaffold.grids import Request, present_grids, wanted_runs
from headtohead.experiment.scaffold.lines import extend
from headtohead.experiment.scaffold.template import TEMPLATE, read_profile, write_template
from headtohead.experiment.settings.experiment import Experiment
from headtohead.files import FORMAT, write_text
from headtohead.strict import parse_yaml, read_yaml

EMPTY_LISTS = """
refit: true  # train the best model again, on all rows

# `headtohead add` writes what follows: the stages that runs share, the data sets, and a line per run.
# After you edit a line, a method or a list of learning rates, it brings `steps` and `needs` up to date.
steps:
  phrases: {}
  tokenizers: {}
  tune: {}
datasets: {}
runs: {}
"""


def empty_params(profile: str) -> str:
    return f"format: {FORMAT}\nprofile: {profile}\n\n{read_profile(profile).sizes}{EMPTY_LISTS}"


def params_text(profile_name: str, request: Request) -> tuple[str, list[str]]:
    """Return the text of a new params.yaml, and the names of its runs."""
    profile, methods = read_profile(profile_name), read_yaml(TEMPLATE / "methods.yaml")
    text = empty_params(profile_name)
    empty = Experiment.of(parse_yaml(text, Path("params.yaml")), methods)
    return extend(text, methods, profile, wanted_runs(request, profile.grids, empty, profile))


def init(folder: Path, profile: str, request: Request) -> list[str]:
    """Make a workspace in an empty folder, and return the names of its runs."""
    require_empty(folder)
    text, runs = params_text(profile, request)
    write_workspace(folder, {"params.yaml": text})
    return runs


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(
            f"{folder} is not an empty folder. Name a new one, or use `headtohead add` in a workspace."
        )


def write_workspace(folder: Path, texts: dict[str, str]) -> None:
    """Write the template and these files. params.yaml comes last, so a folder that has it is whole."""
    write_template(folder)
    note_earlier_datasets(folder)  # Writes an empty list, in time for the first commit.
    write_text(folder / ".dvc" / ".gitignore", "/config.local\n/tmp\n/cache\n")
    has_git = _git(folder, "init")
    if not has_git:
        write_text(folder / ".dvc" / "config.local", "[core]\n    no_scm = true\n")
    for name in sorted(texts, key=lambda name: name == "params.yaml"):
        write_text(folder / name, texts[name])
    if not has_git:
        return
    # `dvc exp run` and `dvc metrics diff` compare against a commit.
    committed = _git(folder, "add", ".") and _git(folder, "commit", "-m", "Start a headtohead workspace")
    if not committed:
        warn("git made no first commit; it may not know your name yet. Commit before you use `dvc exp`.")


def add(folder: Path, request: Request) -> list[str]:
    """Add runs to params.yaml, and return their names.

    An empty request adds none, and only brings `steps` and `needs` up to date.
    """
    experiment, path = Experiment.read(folder), folder / "params.yaml"
    profile = read_profile(experiment.params.profile)
    grids = present_grids(experiment)
    if request.study or not grids:
        grids = profile.grids
    wanted = [] if request == Request() else wanted_runs(request, grids, experiment, profile)
    before = path.read_text(encoding="utf-8-sig")
    text, runs = extend(before, read_yaml(folder / "methods.yaml"), profile, wanted)
    if parse_yaml(text, path) != parse_yaml(before, path):
        write_text(path, text)
    return runs


def _git(folder: Path, *words: str) -> bool:
    """Run a git command, and tell whether it worked."""
    if not shutil.which("git"):
        return False
    return subprocess.run(["git", *words], cwd=folder, capture_output=True).returncode == 0
