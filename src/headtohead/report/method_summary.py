"""What is known of one method on one data set: its scores, its cost, and what it lacks."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean, median, stdev

from headtohead.experiment.outcomes import LabelScore, Outcome, Result
from headtohead.experiment.settings.methods import SAMPLE_ENCODER
from headtohead.experiment.trained import TrainingRecord
from headtohead.scoring.verdicts import (
    Estimate,
    Unseen,
)


@dataclass(frozen=True)
class MethodSummary:
    """One method on one data set, over its runs."""

    dataset: str
    method: str
    title: str
    task: str
    sample: bool
    deterministic: bool
    folds: int | None
    outcomes: list[Outcome]
    estimates: dict[str, Estimate]
    """By metric, the main one first: the mean and interval of the runs that are done. Empty if none is."""
    per_label: dict[str, LabelScore]
    """Means over the rounds, each pooled over its folds."""
    unseen: Unseen | None
    """The score on only those test rows whose text is not among the training rows too."""
    rows: int
    """How many of the data set's rows are tested."""
    encoder_note: str
    """Set if the encoder is a stand-in or shortened. Show it wherever the title shows."""

    @property
    def results(self) -> list[Result]:
        return [one.result for one in self.outcomes if one.result]

    @property
    def records(self) -> list[TrainingRecord]:
        return [result.trained.record for result in self.results if result.trained.record]

    @property
    def main(self) -> Estimate:
        """The estimate in the task's main metric."""
        return next(iter(self.estimates.values()))

    @property
    def seconds(self) -> float:
        """How long one run trains, on average."""
        return fmean(record.seconds for record in self.records) if self.records else 0.0

    @property
    def parameters(self) -> int:
        return max((record.parameters for record in self.records), default=0)

    @property
    def texts_per_second(self) -> float | None:
        speeds = [record.texts_per_second for record in self.records if record.texts_per_second]
        return median(speeds) if speeds else None

    def spread(self, metric: str) -> float | None:
        """Return the standard deviation over seeds, or rounds of folds, if several of them can differ."""
        scores = self.estimates[metric].by_round if self.estimates else ()
        can_differ = self.folds or not self.deterministic
        return stdev(scores) if len(scores) > 1 and can_differ else None

    @property
    def partial(self) -> str:
        """A note such as `2 of 5 folds`, if the method has results but no whole round. Otherwise empty."""
        if self.folds and self.results and self.main.seeds < self.folds:
            return f"{self.main.seeds} of {self.folds} folds"
        return ""

    @property
    def shortfall(self) -> str:
        """A note on what the method lacks, such as `2 of 3 seeds done, 1 failed`. Empty if that's nothing."""
        undone = Counter(one.status for one in self.outcomes if not one.result)
        if not self.results and len(undone) == 1:
            return next(iter(undone))
        counts = [f"{count} {status}" for status, count in undone.items()]
        if self.partial:
            return ", ".join([self.partial, *counts])
        if undone:
            done = f"{len(self.results)} of {len(self.outcomes)} {'runs' if self.folds else 'seeds'} done"
            return ", ".join([done, *counts])
        if self.main.items < self.rows:
            return f"answers {self.main.items:,} of {self.rows:,} rows"
        return ""


def titles_by_note(
    methods: Iterable[MethodSummary], notes_on: Callable[[MethodSummary], Iterable[str]]
) -> dict[str, list[str]]:
    """Return for each note the titles of the methods that have it, so that they can share a line."""
    titles: dict[str, list[str]] = {}
    for method in methods:
        for note in filter(None, notes_on(method)):
            titles.setdefault(note, []).append(method.title)
    return titles


def encoder_note(result: Result, own_data: bool, layers: Mapping[str, int]) -> str:
    """Say whether the run's encoder is a stand-in or shortened. If it is neither, return nothing."""
    plan = result.trained.plan.base
    if not plan.encoder:
        return ""
    notes = []
    if plan.encoder.name != plan.recipe.named("encoder") or result.trained.encoder_source == SAMPLE_ENCODER:
        # On a user's own data there is no paper whose encoder it would stand in for.
        notes.append(f"{'encoder' if own_data else 'stand-in encoder'} ‘{plan.encoder.name}’")
    if plan.encoder.layers < layers.get(plan.encoder.name, 0):
        notes.append(f"first {plan.encoder.layers} of {layers[plan.encoder.name]} layers")
    return ", ".join(notes)
