"""The files that a workspace starts from, and the profiles."""

from pathlib import Path

from pydantic import Field

from headtohead.errors import require
from headtohead.experiment.settings.params import Dataset
from headtohead.files import read_json, write_json, write_text
from headtohead.strict import Name, Strict, read_yaml, validate

PACKAGE = Path(__file__).parents[2]
# A wheel carries the files inside the package. In a checkout they are the repository's own.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]

COPIED = ("dvc.yaml", ".dvcignore", ".dvc/config", "stages/*.py", "flows/*.py")

ORIGINALS = "stages/.originals.json"
"""A workspace's pipeline files as they were shipped, by which an upgrade tells the user's edits from ours."""
FIRST_DATASETS = "stages/.first-datasets.json"
FIRST_IN_CHECKOUT = "data/.first-datasets.json"
"""The same for our repository, where running the sample must leave git clean."""

IGNORED = """\
__pycache__/
/.headtohead/
/data/
/encoders/
/parsers/
/tuned/
/trained/
/decisions/
/results/
/models/
# These quote your texts, which may not be yours to publish.
/reports/index.html
/reports/review*.csv
/reports/tables/slices-*-column-*
/dvc_plots/
/mlartifacts/
/mlflow.db*
/mlruns/
/rescued/
"""


def pipeline_files() -> dict[str, str]:
    """Return the text of each file that an upgrade may change. A change to methods.yaml would retrain."""
    paths = sorted(path for pattern in COPIED for path in TEMPLATE.glob(pattern))
    texts = {path.relative_to(TEMPLATE).as_posix(): path.read_text(encoding="utf-8") for path in paths}
    # In our repository DVC leaves git alone, so that running the sample changes nothing there.
    config = texts[".dvc/config"].replace("    no_scm = true\n", "")
    return texts | {".dvc/config": config, ".gitignore": IGNORED}


def first_datasets(root: Path) -> list[str]:
    """Return the data sets that a workspace had under the first release, whose splits must not change."""
    if root == TEMPLATE or (root / ORIGINALS).exists():
        path = root / (FIRST_IN_CHECKOUT if root == TEMPLATE else FIRST_DATASETS)
        return read_json(path)["datasets"] if path.exists() else []
    return list(read_yaml(root / "params.yaml").get("datasets") or ())


def note_first_datasets(root: Path) -> None:
    """List the data sets that the first release prepared, if this is a checkout of our repository.

    Git upgrades a checkout, so the only sign of that release is data that is there before our first stage.
    """
    path = root / FIRST_IN_CHECKOUT
    if root == TEMPLATE and not path.exists():
        write_json(path, {"datasets": sorted(one.name for one in root.glob("data/prepared/*"))})


def write_template(folder: Path) -> None:
    files = pipeline_files()
    for name, text in files.items():
        write_text(folder / name, text)
    write_json(folder / ORIGINALS, files)
    write_text(folder / "methods.yaml", (TEMPLATE / "methods.yaml").read_text(encoding="utf-8"))


class Grid(Strict):
    """Runs that belong together: each of these methods on each of these data sets, with so many seeds."""

    study: Name | None = None
    datasets: list[Name]
    methods: list[Name]
    seeds: int = Field(ge=1)


class WorkspaceProfile(Strict):
    """A file in `profiles/`: the sizes, data sets and runs that a new workspace starts with."""

    sizes: str
    """The top of params.yaml, as text, so that its comments reach the workspace."""
    datasets: dict[Name, Dataset]
    grids: list[Grid]


def read_profile(name: str) -> WorkspaceProfile:
    paths = {path.stem: path for path in (TEMPLATE / "profiles").glob("*.yaml")}
    require(name, paths, "profile")
    return validate(WorkspaceProfile, read_yaml(paths[name]), str(paths[name]))
