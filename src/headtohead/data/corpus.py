"""A public data set as its files have it, before it is split."""

from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True)
class Corpus:
    rows: pd.DataFrame
    """`id`, `text`, `label` or `labels`, and `group` where rows come from documents. Or `qa` records."""
    test: pd.DataFrame | None = None
    """The test split, where the data set has one of its own."""
    labels: dict[str, str] | None = None
    """Each label's name by its code, where the data set lists them."""
    notes: list[str] = field(default_factory=list)
    """What was mended on reading."""
