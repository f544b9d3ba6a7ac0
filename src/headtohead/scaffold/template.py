"""The files that a workspace starts from, and the profiles."""

from pathlib import Path

from pydantic import Field

from headtohead.errors import require
from headtohead.settings.base import Name, Strict, read_yaml, validate
from headtohead.settings.params import Dataset

PACKAGE = Path(__file__).parents[1]
# A wheel carries the files inside the package. In a checkout they are the repository's own.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]


class Grid(Strict):
    study: Name | None = None
    datasets: list[Name]
    methods: list[Name]
    seeds: int = Field(ge=1)


class Profile(Strict):
    sizes: str
    """The top of params.yaml, as text, so that its comments reach the workspace."""
    datasets: dict[Name, Dataset]
    grids: list[Grid]


def read_profile(name: str) -> Profile:
    paths = {path.stem: path for path in (TEMPLATE / "profiles").glob("*.yaml")}
    require(name, paths, "profile")
    return validate(Profile, read_yaml(paths[name]), str(paths[name]))
