"""Turn an experiment's counts into each method's estimates, and each question's verdict.

A run's counts are a row of numbers for each test row, such as its true and false positives. The bootstrap
turns them into an `Estimate` for each method, and a `Comparison` for each question.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from headtohead.data.prepared import DatasetCard
from headtohead.experiment.outcomes import LabelScore
from headtohead.experiment.settings.experiment import Experiment
from headtohead.report.questions import exploratory_questions, main_questions
from headtohead.scoring.multilabel import per_label
from headtohead.scoring.task import by_label
from headtohead.scoring.verdicts import (
    DatasetCounts,
    Estimate,
    Judged,
    Unseen,
    judge,
)


@dataclass(frozen=True)
class MethodStatistics:
    """What a method's counts on one data set give. The fields are those of `MethodSummary`."""

    estimates: dict[str, Estimate] = field(default_factory=dict)
    per_label: dict[str, LabelScore] = field(default_factory=dict)
    unseen: Unseen | None = None
    rows: int = 0


@dataclass(frozen=True)
class Statistics:
    """What the counts of a whole experiment give."""

    methods: dict[str, dict[str, MethodStatistics]]
    """By data set and method, for those that have a result."""
    verdicts: list[Judged]


def statistics_of(
    experiment: Experiment, counts: Mapping[str, DatasetCounts], cards: Mapping[str, DatasetCard]
) -> Statistics:
    """Run the bootstrap, and return each method's estimates and each question's verdict."""
    margin = experiment.params.margin
    judgement = judge(counts, main_questions(experiment), exploratory_questions(experiment), margin)
    methods: dict[str, dict[str, MethodStatistics]] = {dataset: {} for dataset in counts}
    for (dataset, method), estimates in judgement.estimates.items():
        methods[dataset][method] = MethodStatistics(
            estimates=estimates,
            per_label=label_scores(counts[dataset], method, sorted(cards[dataset].labels)),
            unseen=judgement.unseen.get((dataset, method)),
            rows=len(counts[dataset].groups),
        )
    return Statistics(methods, judgement.verdicts)


def label_scores(data: DatasetCounts, method: str, labels: list[str]) -> dict[str, LabelScore]:
    """Return each label's scores, as means over the rounds."""
    if not labels:
        return {}
    totals = by_label(data.totals_by_round(method))
    found, _, missed = totals[0]
    means = (scores.mean(axis=0) for scores in per_label(totals))
    columns = zip(labels, found + missed, *means, strict=True)
    return {label: LabelScore(support=n, precision=p, recall=r, f1=f1) for label, n, p, r, f1 in columns}
