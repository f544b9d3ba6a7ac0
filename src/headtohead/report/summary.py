"""A workspace's results as plain data: each method's mean, and each pair's verdict.

The report and MLflow both start from here, so it imports neither PyTorch nor Matplotlib.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import stdev

from headtohead.data.prepared import Prepared
from headtohead.files import digest, read_jsonl
from headtohead.pipeline.evaluate import Result
from headtohead.pipeline.outcomes import Outcome, outcomes
from headtohead.pipeline.plan import fetched_encoders
from headtohead.settings.experiment import Experiment, source_of
from headtohead.settings.methods import SAMPLE_ENCODER
from headtohead.settings.recipes import Pretrained
from headtohead.tasks import get_task
from headtohead.verdicts import Comparison, Estimate, Method, Resampled, compare, describe, estimate, resample
from headtohead.verdicts.wording import describe_correction
from headtohead.workspace import Workspace

LINEAR = "linear"
MADE_UP = "Made-up sample data: these scores say nothing about the methods."


@dataclass(frozen=True)
class MethodSummary:
    """One method on one data set, over its seeds."""

    dataset: str
    method: str
    title: str
    task: str
    sample: bool
    deterministic: bool
    outcomes: list[Outcome]
    estimates: dict[str, Estimate]
    """By metric, the main one first: the mean and interval of the seeds that are done. Empty if none is."""
    encoder_note: str
    """Set if the encoder is a stand-in or shortened. Show it wherever the title shows."""

    @property
    def results(self) -> list[Result]:
        return [one.result for one in self.outcomes if one.result]

    def spread(self, metric: str) -> float | None:
        """The standard deviation over seeds, if there are several that can differ."""
        scores = [result.scores[metric] for result in self.results]
        return stdev(scores) if len(scores) > 1 and not self.deterministic else None

    @property
    def shortfall(self) -> str:
        """Empty if every seed is done. Otherwise like `failed`, or `2 of 3 seeds done, 1 failed`."""
        undone = [one.status for one in self.outcomes if not one.result]
        if not undone or (not self.results and len(set(undone)) == 1):
            return undone[0] if undone else ""
        counts = ", ".join(f"{undone.count(status)} {status}" for status in dict.fromkeys(undone))
        return f"{len(self.results)} of {len(self.outcomes)} seeds done, {counts}"


@dataclass(frozen=True)
class Pairing:
    """Two methods on one data set, on the task's main metric."""

    dataset: str
    baseline: str
    candidate: str
    comparison: Comparison | None
    """None if a side has no result."""
    finding: str
    """The verdict in words, or why there is none."""
    caveats: list[str]
    """Made-up data, a changed encoder, seeds that aren't done."""

    @property
    def sentence(self) -> str:
        return " ".join([self.finding, *self.caveats])


@dataclass(frozen=True)
class Summary:
    methods: dict[tuple[str, str], MethodSummary]
    """By data set and method, in the order of params.yaml."""
    pairings: list[Pairing]

    @property
    def correction(self) -> str:
        kinds = Counter(one.comparison.items_only for one in self.pairings if one.comparison)
        return describe_correction(kinds[False], kinds[True])

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(dataset for dataset, _ in self.methods))

    @property
    def fingerprint(self) -> str:
        """Of the results that it was made from."""
        return digest([result.fingerprint for method in self.methods.values() for result in method.results])

    def on(self, dataset: str) -> list[MethodSummary]:
        return [one for one in self.methods.values() if one.dataset == dataset]


def summarise(workspace: Workspace) -> Summary:
    experiment = workspace.experiment
    grouped: dict[str, dict[str, list[Outcome]]] = {}
    for one in outcomes(workspace):
        grouped.setdefault(one.run.dataset, {}).setdefault(one.run.method, []).append(one)

    scored = {dataset: _resample(workspace, dataset, runs) for dataset, runs in grouped.items()}
    methods = {
        (dataset, method): _method(workspace, seeds, scored[dataset].get(method))
        for dataset, runs in grouped.items()
        for method, seeds in runs.items()
    }
    pairs = [
        (dataset, pair)
        for dataset, runs in grouped.items()
        for pair in _pairs(experiment, dataset, list(runs))
    ]
    sides = {
        (dataset, pair): (scored[dataset][pair[0]], scored[dataset][pair[1]])
        for dataset, pair in pairs
        if scored[dataset].keys() >= set(pair)
    }
    comparisons = dict(zip(sides, _corrected(list(sides.values())), strict=True))
    return Summary(methods, [_pairing(experiment, methods, *key, comparisons.get(key)) for key in pairs])


def _corrected(pairs: list[tuple[Resampled, Resampled]]) -> Iterator[Comparison]:
    """A pair with one seed on a side can't give a false verdict, so it widens no interval that can."""
    items_only = [any(side.lacks_seeds for side in pair) for pair in pairs]
    for pair, kind in zip(pairs, items_only, strict=True):
        yield compare(*pair, comparisons=items_only.count(kind))


def _resample(workspace: Workspace, dataset: str, runs: dict[str, list[Outcome]]) -> dict[str, Resampled]:
    """The methods that have a result."""
    experiment, methods = workspace.experiment, {}
    for method, seeds in runs.items():
        paths = [workspace.results(one.name) / "predictions.jsonl" for one in seeds if one.result]
        if paths:
            predictions = [list(read_jsonl(path)) for path in paths]
            methods[method] = Method(predictions, experiment.is_deterministic(method))
    if not methods:
        return {}
    data, task = Prepared(workspace.prepared(dataset)), experiment.task(dataset)
    return resample(get_task(task), list(data.records("test")), methods, data.labels)


def _method(workspace: Workspace, seeds: list[Outcome], scored: Resampled | None) -> MethodSummary:
    experiment, run = workspace.experiment, seeds[0].run
    result = next((one.result for one in seeds if one.result), None)
    return MethodSummary(
        dataset=run.dataset,
        method=run.method,
        title=experiment.title(run.method),
        task=experiment.task(run.dataset),
        sample=source_of(experiment.params.datasets[run.dataset]).sample,
        deterministic=experiment.is_deterministic(run.method),
        outcomes=seeds,
        estimates={metric: estimate(scored, metric) for metric in scored.task.metrics} if scored else {},
        encoder_note=_encoder_note(workspace, run.dataset, result) if result else "",
    )


def _encoder_note(workspace: Workspace, dataset: str, result: Result) -> str:
    plan = result.trained.plan.base
    if not (plan.encoder and isinstance(plan.recipe, Pretrained)):
        return ""
    fetched, notes = fetched_encoders(workspace)[plan.encoder.name], []
    if plan.encoder.name != plan.recipe.encoder or fetched.source == SAMPLE_ENCODER:
        # On a user's own data there is no paper whose encoder it would stand in for.
        own = workspace.experiment.is_own(dataset)
        notes.append(f"{'encoder' if own else 'stand-in encoder'} ‘{plan.encoder.name}’")
    if plan.encoder.layers < fetched.layers:
        notes.append(f"first {plan.encoder.layers} of {fetched.layers} layers")
    return ", ".join(notes)


def _pairs(experiment: Experiment, dataset: str, methods: list[str]) -> list[tuple[str, str]]:
    """(baseline, candidate), each pair once. One that params.yaml lists keeps the direction given there."""

    def wanted() -> Iterator[tuple[str | None, str]]:
        for method in methods:
            yield from ((experiment.methods[method].baseline, method), (LINEAR, method))
        yield from ((pair.baseline, pair.candidate) for pair in experiment.params.comparisons)

    fitting = {
        name for name in experiment.methods if experiment.task(dataset) in experiment.recipe(name).tasks
    }
    pairs = {
        frozenset((baseline, candidate)): (baseline, candidate)
        for baseline, candidate in wanted()
        if baseline and baseline != candidate and fitting >= {baseline, candidate}
    }
    return list(pairs.values())


def _pairing(
    experiment: Experiment,
    methods: dict[tuple[str, str], MethodSummary],
    dataset: str,
    pair: tuple[str, str],
    comparison: Comparison | None,
) -> Pairing:
    baseline, candidate = map(experiment.title, pair)
    sides = [(experiment.title(method), methods.get((dataset, method))) for method in reversed(pair)]
    if comparison is None:
        reasons = " ".join(_why_no_result(*side) for side in sides if not (side[1] and side[1].results))
        finding = f"{candidate} can't be judged against {baseline}. {reasons}"
        return Pairing(dataset, *pair, None, finding, [])
    caveats = [MADE_UP] if methods[dataset, pair[0]].sample else []
    noted: dict[str, list[str]] = {}
    for title, side in sides:
        for note in filter(None, (side.encoder_note, side.shortfall) if side else ()):
            noted.setdefault(note, []).append(title)
    caveats += [f"{' and '.join(titles)}: {note}." for note, titles in noted.items()]
    tuning = _uneven_tuning([side for _, side in sides if side])
    finding = " ".join([describe(comparison, baseline, candidate), *tuning])
    return Pairing(dataset, *pair, comparison, finding, caveats)


def _uneven_tuning(sides: list[MethodSummary]) -> list[str]:
    plans = {side.title: side.results[0].trained.plan.base for side in sides}
    tried = {title: len(plan.rates) or 1 for title, plan in plans.items() if plan.training}
    if len(set(tried.values())) < 2:
        return []
    return [f"Learning rates tried on dev: {', '.join(f'{n} for {title}' for title, n in tried.items())}."]


def _why_no_result(title: str, method: MethodSummary | None) -> str:
    if method is None:
        return f"{title} has no run on this data set in params.yaml."
    return f"{title} has no result ({method.shortfall})."
