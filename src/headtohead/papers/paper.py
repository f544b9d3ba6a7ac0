"""What a paper's folder offers to the report, and what the report shows it of our runs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from headtohead.data.prepared import DatasetCard
from headtohead.experiment.outcomes import Outcome, Result
from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.workspace import Workspace
from headtohead.papers.exhibits import Exhibit, ScoreTable
from headtohead.papers.references import Citation

Analysis = dict[str, dict[str, Any]]
"""What a paper works out from one data set's texts, as JSON that quotes none, so a stored study can keep it.

It has parts, and each part an entry for each run or step. Later runs add their entries to a study's.
"""


@dataclass(frozen=True)
class MethodRuns:
    """A method that has results on one data set."""

    dataset: str
    method: str
    title: str
    full_title: str
    """The title with all its notes, for a place that has no room beside it."""
    encoder_note: str
    """Set if the encoder is a stand-in or shortened."""
    sample: bool
    results: list[Result]
    label_f1: Mapping[str, float]


@dataclass(frozen=True)
class Study:
    """An experiment's runs on one paper's data sets."""

    experiment: Experiment
    cards: Mapping[str, DatasetCard]
    """For the data sets that have a result."""
    methods: Sequence[MethodRuns]
    analyses: Mapping[str, Analysis]
    """By data set."""
    workspace: Workspace | None
    """None for a stored study, which has no texts or models at hand."""

    def on(self, dataset: str) -> list[MethodRuns]:
        return [one for one in self.methods if one.dataset == dataset]

    def cards_of(self, datasets: Iterable[str]) -> list[DatasetCard]:
        """Return the cards of those of the data sets that have a result."""
        return [self.cards[name] for name in datasets if name in self.cards]

    def source(self, dataset: str) -> str:
        return self.experiment.params.datasets[dataset].source


@dataclass(frozen=True)
class Claim:
    """That a method beats another, as one of the paper's tables has it."""

    text: str
    """In plain words."""
    table: ScoreTable
    baseline: str
    candidate: str
    metric: str
    domains: tuple[str, ...]
    """The paper's data sets. With several, the claim is about the mean over them."""
    obstacle: str = ""
    """Why our stored study has no runs for it, if something stands in the way."""

    def published_gain(self, domains: Iterable[str]) -> float:
        """Return the paper's mean gain on these of its data sets."""
        gains = (
            self.table.published(self.candidate, domain, self.metric)
            - self.table.published(self.baseline, domain, self.metric)
            for domain in domains
        )
        return round(fmean(gains), 4)


@dataclass(frozen=True)
class Paper:
    name: str
    """The study's name, as commands and folders have it."""
    title: str
    intro: str
    citation: Citation
    claims: Sequence[Claim]
    sources: Mapping[str, object]
    """Its data sets, by their `source` in params.yaml."""
    exhibits: Callable[[Study], Iterable[Exhibit]]
    """Its tables and figures, in the paper's order."""
    encoder_note: Callable[[MethodRuns], str]
    """What must be said of a method's encoder wherever it stands under the paper's name."""
    differences: Callable[[Study, list[MethodRuns]], list[str]]
    """Every way in which these methods' data and settings differ from the paper's, for under a table."""
    savings: Callable[[Study, list[str], list[str]], Iterable[str]]
    """For some data sets and methods, a phrase for each way in which ours are smaller than the paper's."""
    stored: Path
    """The folder of our own runs. See `precomputed.store`."""
    analyse: Callable[[Workspace, Sequence[Outcome]], Analysis] | None = None
    """It is given runs on one data set, and takes the steps before each of them to be up to date."""

    def datasets_in(self, experiment: Experiment) -> list[str]:
        """Return the experiment's data sets that are this paper's, and have runs."""
        in_use = dict.fromkeys(run.dataset for run in experiment.params.runs.values())
        return [name for name in in_use if experiment.params.datasets[name].source in self.sources]
