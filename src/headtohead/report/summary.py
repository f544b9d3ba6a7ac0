"""An experiment's results as plain data: each method's mean, and each pair's verdict.

The `report` stage is the first to call `summarise` on new results. That reads the predictions, runs the
bootstrap, and stores what it finds in `.headtohead/summary.json`, which holds none of the rows' texts. What
comes after that stage reads the same summary, through `pipeline.reported`.

This module imports neither PyTorch nor Matplotlib.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from headtohead.data.prepared import DatasetCard, Prepared
from headtohead.experiment.outcomes import Outcome, outcomes
from headtohead.experiment.plan import fetched_encoders
from headtohead.experiment.settings.experiment import Experiment, source_of
from headtohead.experiment.workspace import Workspace
from headtohead.files import digest, sha256_of
from headtohead.report import looks
from headtohead.report.bootstrap import MethodStatistics, Statistics, statistics_of
from headtohead.report.counting import PREDICTIONS, counts_of
from headtohead.report.method_summary import MethodSummary, encoder_note
from headtohead.report.pairing import Pairing, pairing_of
from headtohead.report.stored import StoredParts, our_source
from headtohead.scoring.verdicts import (
    DatasetCounts,
    Judged,
    Question,
    Role,
    explore,
    wording,
)


@dataclass(frozen=True)
class Summary:
    """Every method's scores and every verdict of an experiment."""

    methods: dict[tuple[str, str], MethodSummary]
    """By data set and method, in the order of params.yaml."""
    verdicts: list[Pairing]
    """The main ones first."""
    cards: Mapping[str, DatasetCard]
    """For the data sets that have a result. Only those are known to be prepared as params.yaml says."""
    experiment: Experiment
    precomputed: bool
    """Whether it is a study that came with headtohead, with no texts or models at hand."""
    read_counts: Callable[[], Mapping[str, DatasetCounts]]
    stored: StoredParts
    """Where anything that takes a bootstrap of these results is kept."""
    outdated_note: str = ""
    """In a stored study, a sentence that names the methods whose runs come from an earlier revision."""

    @property
    def counts(self) -> Mapping[str, DatasetCounts]:
        """Each data set's counts. The first use reads every run's predictions."""
        return self.read_counts()

    @property
    def source(self) -> str:
        """What our rows are called in a table that also has published figures."""
        return "ours, precomputed" if self.precomputed else "ours"

    @property
    def has_made_up_scores(self) -> bool:
        return any(method.sample and method.results for method in self.methods.values())

    @property
    def margin(self) -> float:
        return self.experiment.params.margin

    @property
    def pairings(self) -> list[Pairing]:
        """The verdicts on a single data set."""
        return [one for one in self.verdicts if len(one.datasets) == 1]

    @property
    def across(self) -> list[Pairing]:
        """The verdicts on the mean over several data sets."""
        return [one for one in self.verdicts if len(one.datasets) > 1]

    @property
    def correction(self) -> str:
        """The note on how all the verdicts are corrected."""
        return " ".join(filter(None, (self.correction_of("main"), self.correction_of("exploratory"))))

    def correction_of(self, role: Role) -> str:
        """Return the note on how the verdicts of one role are corrected. It is empty if there are none."""
        found = [
            (one.question, one.comparison) for one in self.verdicts if one.role == role and one.comparison
        ]
        if not found:
            return ""
        if role == "exploratory":
            one_seed = len([comparison for _, comparison in found if comparison.items_only])
            return wording.describe_correction(len(found) - one_seed, one_seed, "exploratory comparisons")
        if len({question.family for question, _ in found}) > 1:
            return wording.CORRECTED_BY_FAMILY
        _, first = found[0]
        return wording.describe_correction(first.comparisons, kind="main comparisons")

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(dataset for dataset, _ in self.methods))

    @property
    def fingerprint(self) -> str:
        """A digest of the results that the summary was made from."""
        return digest([result.fingerprint for method in self.methods.values() for result in method.results])

    @property
    def outcomes(self) -> list[Outcome]:
        return [one for method in self.methods.values() for one in method.outcomes]

    def sides(self, pairing: Pairing) -> list[MethodSummary]:
        """Return the baseline and the candidate on each of the pairing's data sets, if they have runs."""
        keys = ((name, side) for name in pairing.datasets for side in (pairing.baseline, pairing.candidate))
        return [self.methods[key] for key in keys if key in self.methods]

    def on(self, dataset: str) -> list[MethodSummary]:
        return [one for one in self.methods.values() if one.dataset == dataset]

    def ranked(self, dataset: str) -> list[MethodSummary]:
        """Return the methods that have a result, the highest test score first.

        Those with no whole round come last, since their folds may be the easy ones.
        """
        done = (one for one in self.on(dataset) if one.results)
        return sorted(done, key=lambda one: (bool(one.partial), -one.main.mean))

    def versus(self, baseline: MethodSummary, candidate: MethodSummary) -> Pairing:
        """Return the verdict on two methods.

        If the pair is among the summary's verdicts, that one is returned, even if it has the baseline and the
        candidate the other way round. Any other pair is corrected as one of all the possible pairs.
        """
        dataset = baseline.dataset
        question = Question(baseline.method, candidate.method, (dataset,))
        if asked := next((one for one in self.verdicts if one.question.key == question.key), None):
            return asked
        pairs = math.comb(len(self.ranked(dataset)), 2)
        judged = self.stored.get(
            f"{candidate.method} against {baseline.method} on {dataset}",
            Judged,
            lambda: explore(self.counts[dataset], question, pairs, self.margin),
        )
        return pairing_of(self.experiment, self.methods, judged, self.precomputed)


def summarise(workspace: Workspace, found: Sequence[Outcome] | None = None) -> Summary:
    """Return the summary of the workspace's results as they stand now. `found` has the outcomes, if known."""
    experiment = workspace.experiment
    if found is None:
        found = outcomes(workspace)
    done = [one for one in found if one.result]
    cards = {
        name: Prepared(workspace.prepared(name)).card
        for name in dict.fromkeys(one.run.dataset for one in done)
    }
    reports = looks.with_today(looks.recorded(workspace), found)

    @cache
    def read_counts() -> dict[str, DatasetCounts]:
        return {name: looks.with_looks(counts_of(workspace, name, done), name, reports) for name in cards}

    # Everything that a stored figure depends on. The predictions count by their content, because a forced
    # retraining may change them under the same fingerprint.
    inputs = {
        "code": our_source(),
        "params": experiment.params.model_dump(mode="json"),
        "methods": {name: method.model_dump(mode="json") for name, method in experiment.methods.items()},
        "order of the runs": list(experiment.params.runs),
        "data": {name: card.digest for name, card in cards.items()},
        "predictions": {one.name: sha256_of(workspace.results(one.name) / PREDICTIONS) for one in done},
        "looks": reports,
    }
    stored = StoredParts(workspace.state / "summary.json", digest(inputs))
    uses_an_encoder = any(one.result and one.result.trained.plan.base.encoder for one in done)
    encoders = fetched_encoders(workspace) if uses_an_encoder else {}
    layers = {name: encoder.layers for name, encoder in encoders.items()}
    return summary_of(experiment, found, read_counts, cards, layers, stored=stored)


def summary_of(
    experiment: Experiment,
    outcomes: Sequence[Outcome],
    read_counts: Callable[[], Mapping[str, DatasetCounts]],
    cards: Mapping[str, DatasetCard],
    layers: Mapping[str, int] | None = None,
    *,
    stored: StoredParts | None = None,
    precomputed: bool = False,
) -> Summary:
    """Put a summary together. `layers` is how many each encoder has, to tell which runs shortened it."""
    stored = stored or StoredParts()
    statistics = stored.get("statistics", Statistics, lambda: statistics_of(experiment, read_counts(), cards))
    grouped: dict[str, dict[str, list[Outcome]]] = {}
    for one in outcomes:
        grouped.setdefault(one.run.dataset, {}).setdefault(one.run.method, []).append(one)

    def summarised(dataset: str, method: str, runs: list[Outcome]) -> MethodSummary:
        result = next((one.result for one in runs if one.result), None)
        own = statistics.methods[dataset][method] if result else MethodStatistics()
        return MethodSummary(
            dataset=dataset,
            method=method,
            title=experiment.title(method),
            task=experiment.task(dataset),
            sample=source_of(experiment.params.datasets[dataset]).sample,
            deterministic=experiment.is_deterministic(method),
            folds=experiment.folds(dataset),
            outcomes=runs,
            estimates=own.estimates,
            per_label=own.per_label,
            unseen=own.unseen,
            rows=own.rows,
            encoder_note=encoder_note(result, experiment.is_own(dataset), layers or {}) if result else "",
        )

    methods = {
        (dataset, method): summarised(dataset, method, runs)
        for dataset, own in grouped.items()
        for method, runs in own.items()
    }
    verdicts = [pairing_of(experiment, methods, one, precomputed) for one in statistics.verdicts]
    return Summary(methods, verdicts, cards, experiment, precomputed, read_counts, stored)
