"""What MLflow should hold for a workspace's results, as plain data.

MLflow lists metrics by name. Every prefix here comes after `micro_f1`, so that the test scores come first.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any

from headtohead.data.prepared import DatasetCard
from headtohead.experiment.outcomes import LabelScore, Outcome
from headtohead.files import digest
from headtohead.report.claims import Finding, findings_of_experiment
from headtohead.report.method_summary import MethodSummary
from headtohead.report.origins import origin_notes
from headtohead.report.pairing import Pairing
from headtohead.report.summary import Summary
from headtohead.report.tracking.links import ANY_MADE_UP_MARK, verdict_title
from headtohead.report.tracking.overview import MADE_UP_MARK, MAIN_METRICS
from headtohead.report.tracking.store import LINK_TAG
from headtohead.report.tracking.verdict_table import claims_on, verdict_table
from headtohead.scoring.verdicts import Comparison, wording

VERDICTS = "reports/verdicts"
"""No data set can have this name."""
MAIN_FIRST = {
    "selectedColumns": ["tags.`role`"],
    "columnOrder": ["attributes.`Run Name`", "tags.`role`"],
    "columnWidths": {"attributes.`Run Name`": 640},
    "orderByKey": "tags.`role`",
    "orderByAsc": False,
}
CURVE_POINTS = 500
"""A longer loss curve is stored as means over equal stretches of steps. A chart can't show more."""
LONGEST_NAME, LONGEST_LABEL = 250, 100
"""MLflow allows 250 characters in the whole name of a run or a metric."""

Curve = list[tuple[int, float]]
"""Each point's step and value."""


@dataclass(frozen=True)
class Entry:
    """One MLflow run."""

    name: str
    params: dict[str, str]
    metrics: dict[str, float]
    curves: dict[str, Curve]
    tags: dict[str, str]
    description: str
    seconds: float
    seeds: list["Entry"] = field(default_factory=list)
    """The runs nested under a summary."""

    @cached_property
    def key(self) -> str:
        """A digest of the whole run. A forced retraining may change its scores under the same fingerprint."""
        return digest(asdict(self))

    @property
    def run_name(self) -> str:
        """The name with its mark of made-up data in front, since MLflow cuts a long name short.

        `name` has the mark at its end. It is a part of `key`, so moving it there would supersede stored runs.
        """
        return re.sub(rf"^(.*) (\({ANY_MADE_UP_MARK}\))$", r"\2 \1", self.name)


@dataclass(frozen=True)
class VerdictEntry(Entry):
    """The MLflow run of one verdict."""

    sides: list[str] = field(default_factory=list)
    """The keys of the summaries that it compares."""


@dataclass(frozen=True)
class ExperimentEntries:
    """One MLflow experiment."""

    name: str
    note: str
    view: dict[str, Any]
    """How its table of runs opens. MLflow's own view shows no score."""
    runs: Sequence[Entry]
    data_digest: str | None = None


def entries(summary: Summary) -> list[ExperimentEntries]:
    """Return an experiment for each data set that has a result, and then one for the verdicts."""
    summaries = {key: _summary(summary, method) for key, method in summary.methods.items() if method.results}
    found = []
    for dataset in summary.datasets:
        if done := [method for method in summary.on(dataset) if method.results]:
            card, metrics = summary.cards[dataset], list(done[0].estimates)[:MAIN_METRICS]
            marks = origin_notes(sample=card.sample, precomputed=summary.precomputed)
            note = " ".join([f"{card.about.rstrip('.')}.", *marks])
            runs = [summaries[dataset, method.method] for method in done]
            columns = ["tags.`verdict`", "tags.`baseline`", *(f"metrics.`{legal(one)}`" for one in metrics)]
            view = {"selectedColumns": columns}
            found.append(ExperimentEntries(dataset, note, view, runs, card.digest))
    findings = findings_of_experiment(summary)
    if verdicts := [
        _verdict(summary, one, summaries, findings) for one in summary.verdicts if one.comparison
    ]:
        marks = origin_notes(sample=False, precomputed=summary.precomputed)
        note = " ".join(["A run for each verdict. The main ones, named before training, come first.", *marks])
        found.append(ExperimentEntries(VERDICTS, note, MAIN_FIRST, verdicts[::-1]))
    return found


def _verdict(
    summary: Summary,
    pairing: Pairing,
    summaries: Mapping[tuple[str, str], Entry],
    findings: Sequence[Finding],
) -> VerdictEntry:
    found, (baseline, candidate) = pairing.comparison, pairing.titles
    assert found
    keys = [(name, side) for name in pairing.datasets for side in (pairing.baseline, pairing.candidate)]
    sides = [summary.methods[key] for key in keys]
    scores = {"baseline": found.baseline_mean, "candidate": found.candidate_mean}
    # In a narrow window, the name is all that MLflow shows without scrolling.
    name = wording.title(found, baseline, candidate, pairing.dataset, in_folds=bool(sides[0].folds))
    tags = {"kind": "verdict", "role": pairing.role, "verdict": found.label} | _caveats(summary, sides[0])
    its_baseline = summary.experiment.methods[pairing.candidate].baseline == pairing.baseline
    if pairing.role == "main" or (its_baseline and not summary.precomputed):
        tags[LINK_TAG] = verdict_title(pairing)
    return VerdictEntry(
        name=_marked(name, summary, *sides)[:LONGEST_NAME],
        params={
            "dataset": pairing.dataset,
            "method": pairing.candidate,
            "against": pairing.baseline,
            "metric": found.metric,
        },
        metrics=scores | _bounds(found),
        curves={},
        tags=tags,
        description="\n\n".join(
            [verdict_table(summary, pairing), *claims_on(pairing, findings), pairing.sentence]
        ),
        seconds=0,
        sides=[summaries[key].key for key in keys],
    )


def _bounds(found: Comparison) -> dict[str, float]:
    return {"difference": found.difference, "low": found.low, "high": found.high}


def _seed(summary: Summary, method: MethodSummary, outcome: Outcome) -> Entry:
    """Return the MLflow run of one training and its scores."""
    run, result, card = outcome.name, outcome.result, summary.cards[method.dataset]
    assert result
    trained, plan, record = result.trained, result.trained.plan, result.trained.record
    decide = summary.experiment.methods[method.method].decide.model_dump()
    params: dict[str, Any] = {
        "dataset": method.dataset,
        "method": method.method,
        "seed": plan.seed,
        # As stored, so that a setting which a later release adds supersedes no run.
        "train": plan.recipe.model_dump(exclude={"overrides"}, exclude_unset=True),
        "training": trained.training.model_dump(exclude_unset=True) if trained.training else None,
        "tuning": {"rates": plan.base.rates or None},
        # In one piece, since MLflow's plot invents a value for a number that only one side has.
        "decide": ", ".join([decide.pop("rule"), *(f"{name} {value}" for name, value in decide.items())]),
        "data": card.settings | {"digest": plan.data},
        "code": {"version": trained.version, "digest": plan.code},
    }
    if encoder := plan.base.encoder:
        origin = {"source": trained.encoder_source, "revision": trained.encoder_revision or None}
        params["encoder"] = encoder.model_dump(exclude_unset=True) | origin
    params["other_encoders"] = {name: one.model_dump() for name, one in trained.other_encoders.items()}
    metrics = {legal(metric): score for metric, score in result.scores.items()}
    metrics |= {f"on_dev/{legal(metric)}": score for metric, score in result.dev_scores.items()}
    # A fold has too few rows of most labels, so there only the summary scores them.
    if not method.folds:
        metrics |= _per_label(card, result.per_label)
    if phrases := result.phrases:
        metrics |= {
            f"phrases/tagging_{split}/{name}": value
            for split, scores in phrases.tagging.items()
            for name, value in scores.items()
        }
        metrics |= {f"phrases/attention/layer_{n}": value for n, value in enumerate(phrases.attention, 1)}
    for trial in trained.tuning.trials if trained.tuning else ():
        if trial.dev_score is not None:
            rate = f"{trial.rate:g}".replace("+", "")  # MLflow allows no plus sign in a name.
            metrics[f"tuning/dev_score_at_{rate}"] = trial.dev_score
    tags = {"kind": "seed", "run": run, "fingerprint": result.fingerprint}
    curves = {}
    if record:
        metrics |= {"train/seconds": record.seconds, "train/parameters": record.parameters}
        tags |= _flat({"hardware": record.hardware, "chosen": record.chosen})
        curves = {
            "train/loss": _thinned(record.losses),
            "train/dev_score": list(enumerate(record.dev_scores, 1)),
        }
    place = f"Seed {plan.seed}"
    if method.folds:
        round_, fold = (number + 1 for number in divmod(outcome.run.seed - 1, method.folds))
        place = f"Round {round_}, fold {fold}"
        params |= {"round": round_, "fold": fold}
    return Entry(
        # The place comes first, since the table of runs cuts names short.
        name=_marked(f"{place} of {method.title}", summary, method),
        params=_flat(params),
        metrics=metrics,
        curves={name: curve for name, curve in curves.items() if curve},
        tags=tags | _caveats(summary, method),
        description=" ".join([f"Test scores of `results/{run}`.", *_notes(summary, method)]),
        seconds=record.seconds if record else 0,
    )


def _summary(summary: Summary, method: MethodSummary) -> Entry:
    """Return the MLflow run of a method's mean scores, under which its seeds are nested."""
    seeds = [_seed(summary, method, one) for one in method.outcomes if one.result]
    metrics = {
        name: fmean(seed.metrics[name] for seed in seeds)
        for name in seeds[0].metrics
        if all(name in seed.metrics for seed in seeds)
    }
    if method.folds:
        metrics |= _per_label(summary.cards[method.dataset], method.per_label)
    for metric, estimate in method.estimates.items():
        key = legal(metric)
        metrics |= {key: estimate.mean, f"stats/{key}/low": estimate.low, f"stats/{key}/high": estimate.high}
        if (spread := method.spread(metric)) is not None:
            metrics[f"stats/{key}/sd"] = spread

    main = method.main
    if method.folds:
        covers, over = "test items and folds", f"with the test rows of {len(seeds)} folds pooled by round"
    else:
        covers = "test items only" if main.items_only or method.deterministic else "test items and seeds"
        over = "from one seed" if len(seeds) == 1 else f"as the mean of {len(seeds)} seeds"
    bounds = f"95% interval {main.low:.2f} to {main.high:.2f}, over {covers}"
    paragraphs = [f"{method.title} scores {main.mean:.2f} in {main.metric}, {over} ({bounds})."]
    tags = {"kind": "summary", "interval_over": covers} | _caveats(summary, method)
    if method.shortfall:
        tags["shortfall"] = method.shortfall
    for pairing in summary.pairings:
        if (pairing.dataset, pairing.candidate) != (method.dataset, method.method):
            continue
        paragraphs.append(pairing.finding)
        if comparison := pairing.comparison:
            versus = f"versus/{pairing.baseline}"
            metrics |= {f"{versus}/{name}": value for name, value in _bounds(comparison).items()}
            tags[versus] = comparison.label
            if pairing.baseline == summary.experiment.methods[method.method].baseline:
                tags |= {"baseline": pairing.baseline, "verdict": comparison.label}

    shared = {key: value for key, value in seeds[0].params.items() if key not in ("seed", "round", "fold")}
    return Entry(
        name=_marked(", ".join(filter(None, (method.title, method.partial))), summary, method),
        params=shared | {"seeds": ", ".join(seed.params["seed"] for seed in seeds)},
        metrics=metrics,
        curves={name: _mean_curve([seed.curves[name] for seed in seeds]) for name in seeds[0].curves},
        tags=tags,
        description="\n\n".join([*paragraphs, *_notes(summary, method)]),
        seconds=sum(seed.seconds for seed in seeds),
        seeds=[] if summary.precomputed else seeds,
    )


def _per_label(card: DatasetCard, scores: Mapping[str, LabelScore]) -> dict[str, float]:
    keys = label_keys(card.labels)
    return {f"per_label_f1/{keys[code]}": score.f1 for code, score in scores.items()}


def _marked(name: str, summary: Summary, *methods: MethodSummary) -> str:
    """Add the caveats to a run's name, which is the one thing that every MLflow page shows beside a score."""
    notes = ["precomputed"] if summary.precomputed else []
    for method in methods:
        note = MADE_UP_MARK if method.sample else method.encoder_note
        if note and note not in notes:
            notes.append(note)
    return f"{name} ({', '.join(notes)})" if notes else name


def _caveats(summary: Summary, method: MethodSummary) -> dict[str, str]:
    """Return the caveats as tags."""
    tags = {}
    if method.sample:
        tags["made_up_data"] = "true"
    if summary.precomputed:
        tags["precomputed"] = "true"
    if method.encoder_note:
        tags["encoder_note"] = method.encoder_note
    return tags


def _notes(summary: Summary, method: MethodSummary) -> Iterator[str]:
    if method.encoder_note:
        yield f"{method.title}: {method.encoder_note}."
    yield from origin_notes(sample=method.sample, precomputed=summary.precomputed)


def _flat(nested: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """Flatten nested settings into names such as `train.fusion`, and leave out those that are None."""
    flat: dict[str, str] = {}
    for name, value in nested.items():
        if isinstance(value, Mapping):
            flat |= _flat(value, f"{prefix}{name}.")
        elif value is not None:
            flat[f"{prefix}{name}"] = str(value)
    return flat


def _thinned(values: Sequence[float]) -> Curve:
    """Return a curve of at most `CURVE_POINTS` points, each the mean over a stretch of steps."""
    width = math.ceil(len(values) / CURVE_POINTS) or 1
    stretches = ((start, values[start : start + width]) for start in range(0, len(values), width))
    return [(start + len(stretch), fmean(stretch)) for start, stretch in stretches]


def _mean_curve(curves: list[Curve]) -> Curve:
    """Return the mean of the curves at the steps that all have, since some seeds may have stopped early."""
    values = [dict(curve) for curve in curves]
    steps = (step for step in values[0] if all(step in one for one in values))
    return [(step, fmean(one[step] for one in values)) for step in steps]


def label_keys(labels: Mapping[str, str]) -> dict[str, str]:
    """Return each label's code and name in the characters that MLflow allows. No two come out alike."""
    plain = {code: legal(code if name == code else f"{code} {name}") for code, name in labels.items()}
    # MySQL and SQL Server don't tell upper from lower case.
    uses = Counter(key.casefold() for key in plain.values())
    # `legal` leaves no full stop, so a name with a digest can't be another's without one.
    return {
        code: key if uses[key.casefold()] == 1 else f"{key}.{digest(code)[:8]}" for code, key in plain.items()
    }


def legal(text: str) -> str:
    """Return a label or a metric in the characters that MLflow allows, so that `f1:a&b` is `f1_a_b`."""
    return re.sub(r"[^\w\- ]+", "_", text)[:LONGEST_LABEL].strip() or "_"
