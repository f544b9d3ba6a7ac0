"""`headtohead init` and `headtohead add`."""

import shutil
import subprocess
from pathlib import Path

from headtohead.console import warn
from headtohead.errors import UserError
from headtohead.files import FORMAT, write_text
from headtohead.scaffold.grids import Request, extend, present_grids
from headtohead.scaffold.template import TEMPLATE, read_profile
from headtohead.settings.base import parse_yaml, read_yaml
from headtohead.settings.experiment import Experiment

COPIED = ("dvc.yaml", "methods.yaml", ".dvcignore", ".dvc/config", "stages/*.py", "flows/*.py")

IGNORED = """\
__pycache__/
/.headtohead/
/data/
/encoders/
/trained/
/decisions/
/results/
/models/
# The page quotes test sentences, which may not be yours to publish.
/reports/index.html
/dvc_plots/
/mlartifacts/
/mlflow.db*
"""

EMPTY_LISTS = """
# The data sets, then a line per run. `headtohead add` writes both; a run needs all four keys.
datasets: {}
runs: {}
"""


def params_text(profile_name: str, request: Request) -> tuple[str, list[str]]:
    """A new params.yaml, and the names of its runs."""
    profile = read_profile(profile_name)
    text = f"format: {FORMAT}\nprofile: {profile_name}\n\n{profile.sizes}{EMPTY_LISTS}"
    empty = Experiment.of(parse_yaml(text, Path("params.yaml")), read_yaml(TEMPLATE / "methods.yaml"))
    return extend(text, empty, profile, request.apply(profile.grids))


def init(folder: Path, profile: str, request: Request) -> list[str]:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(
            f"{folder} is not an empty folder. Name a new one, or use `headtohead add` in a workspace."
        )
    text, runs = params_text(profile, request)
    for source in (path for pattern in COPIED for path in TEMPLATE.glob(pattern)):
        write_text(folder / source.relative_to(TEMPLATE), source.read_text(encoding="utf-8"))
    write_text(folder / "params.yaml", text)
    write_text(folder / ".gitignore", IGNORED)
    write_text(folder / ".dvc" / ".gitignore", "/config.local\n/tmp\n/cache\n")
    if not _start_git(folder):
        write_text(folder / ".dvc" / "config.local", "[core]\n    no_scm = true\n")
    return runs


def add(folder: Path, request: Request) -> list[str]:
    if request == Request():
        raise UserError("Say what to add, with --study, --datasets, --methods or --seeds.")
    experiment, path = Experiment.read(folder), folder / "params.yaml"
    profile = read_profile(experiment.params.profile)
    grids = (None if request.study else present_grids(experiment)) or profile.grids
    text, runs = extend(path.read_text(encoding="utf-8-sig"), experiment, profile, request.apply(grids))
    Experiment.of(parse_yaml(text, path), read_yaml(folder / "methods.yaml"))
    if runs:
        write_text(path, text)
    return runs


def _start_git(folder: Path) -> bool:
    """With a first commit, which `dvc exp run` and `dvc metrics diff` compare against."""

    def git(*words: str) -> bool:
        return subprocess.run(["git", *words], cwd=folder, capture_output=True).returncode == 0

    if not (shutil.which("git") and git("init")):
        return False
    if not (git("add", ".") and git("commit", "-m", "Start a headtohead workspace")):
        warn("git made no first commit; it may not know your name yet. Commit before you use `dvc exp`.")
    return True
