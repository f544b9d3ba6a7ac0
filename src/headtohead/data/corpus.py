"""A public data set: where its files come from, and its rows as those files have them."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from headtohead.data.download import RemoteFile

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class DataSource:
    """A data set that a workspace can name.

    Its functions are named as `module:name`, because every command reads this and few need pandas.
    """

    about: str
    task: str
    loader: str
    """The function that is given the path of `documents`, and returns a `Corpus`."""
    documents: str
    """The name of the main file. Any others lie beside it."""
    files: tuple[RemoteFile, ...] = ()
    has_test: bool = False
    """Whether it comes with a test split of its own."""
    generator: str = ""
    """For made-up data, the function that writes `documents`."""
    words: str = ""
    """For made-up data, the function that lists every word or character that its texts can have."""

    @property
    def sample(self) -> bool:
        """Whether it is made up. Its scores are then marked so wherever they show."""
        return bool(self.generator)


@dataclass(frozen=True)
class Corpus:
    """A data set's rows, before they are split."""

    rows: "pd.DataFrame"
    """`id`, `text`, `label` or `labels`, and `group` where rows come from documents. Or `qa` records."""
    test: "pd.DataFrame | None" = None
    """The test split, where the data set has one of its own."""
    labels: dict[str, str] | None = None
    """Each label's name by its code, where the data set lists them."""
    notes: list[str] = field(default_factory=list)
    """What was mended on reading."""
