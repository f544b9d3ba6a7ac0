"""Two curves that end in advice: would more labels help, and when should a person decide?

For the first, a linear model is trained again on a quarter and on half of its rows.
"""

from dataclasses import replace
from itertools import compress

import numpy as np
from pydantic import BaseModel
from scipy.sparse import csr_array
from scipy.special import betaincinv

from headtohead.data.groups import drawn_number, group_key
from headtohead.data.prepared import Record, labels_of, to_marks
from headtohead.experiment.trained import TrainingSpec, spec_for
from headtohead.experiment.workspace import Workspace
from headtohead.files import digest
from headtohead.inference.confidence import Curve
from headtohead.report import cells, figures
from headtohead.report.counting import HeldOutRows
from headtohead.report.method_summary import MethodSummary
from headtohead.report.parts import Figure
from headtohead.report.stored import StoredParts
from headtohead.report.summary import Summary
from headtohead.scoring.deciding import decide
from headtohead.scoring.rules import Decide
from headtohead.scoring.verdicts import DatasetCounts, Question, RunCounts, judge

PARTS = 4
SIZES = (1, 2, PARTS)
"""The sizes that are measured, each as so many parts of the training rows."""
FEWEST_ROWS, FEWEST_ANSWERS = 100, 20
TARGETS = (50, 60, 70, 80, 90, 95, 98, 99)
"""Accuracies to suggest, if they spare a fifth of the errors."""
WHOLLY_RIGHT = ("accuracy", "em")
"""The metrics that are the share of rows with a wholly right answer."""
FADING = 0.4
"""A gain may be only this share of the last one, as scores level off. Checked in `test_learning.py`."""


class LearningCurve(BaseModel):
    rows: list[int]
    scores: list[tuple[float, float, float]]
    """At each number of training rows: the mean, and its interval."""
    gain: tuple[float, float]
    """The least and the most to expect of four times the rows."""

    def advice(self, margin: float) -> str:
        low, high = self.gain
        if high < max(margin, 0.1):
            return f"Hardly: four times the labels would add at most {max(high, 0.1):.1f} points."
        answer = "Yes" if low >= margin else "Perhaps"
        return f"{answer}: four times the labels would add about {max(low, 0):.1f} to {high:.1f} points."

    def for_a_model_at(self, score: float) -> "LearningCurve":
        """Return the curve with its gain scaled for a better model, which has fewer errors left to lose."""
        own_score = self.scores[-1][0]
        share = min((100 - score) / max(100 - own_score, 1e-9), 1)
        return self.model_copy(update={"gain": (share * self.gain[0], share * self.gain[1])})


def learning_figure(summary: Summary, held_out: HeldOutRows, recommended: MethodSummary) -> Figure | None:
    """Say what more labels would do for the recommended method.

    A network takes too long to train again. For one, the best linear method is measured in its place.
    """
    dataset, experiment = recommended.dataset, summary.experiment
    quick = [
        one for one in summary.on(dataset) if one.results and experiment.recipe(one.method).has_learning_curve
    ]
    has_labels = summary.counts[dataset].task.has_labels
    if not (quick and has_labels) or held_out.data.card.splits["train"].rows < FEWEST_ROWS:
        return None
    measured = max(quick, key=lambda one: (one.method == recommended.method, one.main.mean))
    curve = _stored_curve(summary, held_out.workspace, measured)
    note = f"{measured.title}, with 95% intervals.{_first_round_note(measured)}"
    if measured.method != recommended.method:
        curve = curve.for_a_model_at(recommended.main.mean)
        note += (
            f" It stands in for {recommended.title}, which is too slow to train again for this chart. "
            f"The gain is for {recommended.title}, if its errors shrink by the same factor."
        )
    return figures.band(
        "Would more labels help?",
        curve.rows,
        curve.scores,
        ("training rows", cells.heading(measured.main.metric)),
        measured.sample,
        note,
        curve.advice(summary.margin),
    )


def _stored_curve(summary: Summary, workspace: Workspace, method: MethodSummary) -> LearningCurve:
    """Return the method's curve, which is measured again only when its results have changed."""
    data = summary.counts[method.dataset]
    seeds = data.rounds(data.runs[method.method])[0]
    results = {one.run.seed: one.result for one in method.outcomes if one.result and one.run.seed in seeds}
    path = workspace.state / "learning" / f"{method.dataset}.json"
    key = digest([FADING, *(result.fingerprint for result in results.values())])

    def measured() -> LearningCurve:
        specs = {
            seed: spec_for(workspace, "learning curve", one.trained.plan, method.dataset, "", path.parent)
            for seed, one in results.items()
        }
        return measure(data, method.method, specs, summary.experiment.methods[method.method].decide)

    return StoredParts(path, key).get("curve", LearningCurve, measured)


def measure(data: DatasetCounts, method: str, specs: dict[int, TrainingSpec], rule: Decide) -> LearningCurve:
    """Train each seed's run again on parts of its rows. Its own counts stand for the whole."""
    runs = {str(PARTS): {seed: data.runs[method][seed] for seed in specs}}
    for seed, spec in specs.items():
        records = [*spec.records("train"), *spec.records("dev")]
        drawn = np.array([drawn_number(b"learning %d:" % seed + group_key(one)) for one in records], float)
        for size in SIZES[:-1]:
            kept = list(compress(records, drawn <= np.quantile(drawn, size / PARTS)))
            counts = train_and_count(spec, kept, rule)
            runs.setdefault(str(size), {})[seed] = RunCounts(data.runs[method][seed].rows, counts)
    return curve_of(replace(data, runs=runs, deterministic=runs.keys()), len(records))


def train_and_count(spec: TrainingSpec, records: list[Record], rule: Decide) -> csr_array:
    """Return the counts on the test rows, of a linear model that has learnt these records."""
    from headtohead.baselines.linear import training as linear
    from headtohead.baselines.linear.embeddings import frozen_embedders

    embedders, labels, texts = frozen_embedders(spec), spec.data.labels, list(spec.texts("test"))
    learnt = linear.learn(spec, records, linear.embedded_layers(spec, records, embedders))
    held_gold = to_marks([labels_of(one) for one in compress(records, learnt.held)], labels)
    decision = decide(spec.task, rule, learnt.held_out_scores, held_gold, labels)
    scores = learnt.model.scores(texts, linear.embed(embedders, texts)[0])
    in_order = np.argsort(labels)
    gold, given = spec.marks("test")[:, in_order], decision.apply({"scores": scores})[:, in_order]
    return csr_array(np.hstack([gold & given, ~gold & given, gold & ~given]), dtype=float)


def curve_of(data: DatasetCounts, rows: int) -> LearningCurve:
    """Return the curve of runs that are named by their sizes.

    Four times the rows are expected, at most, to shrink the errors by the same factor as the last time.
    """
    found = judge({"": data}, [Question(str(SIZES[0]), str(PARTS), ("",))])
    scores = [found.estimates["", str(size)][data.task.metric()] for size in SIZES]
    last = found.verdicts[0].comparison
    assert last
    room = min((100 - scores[-1].mean) / max(100 - scores[0].mean, 1e-9), 1)
    return LearningCurve(
        rows=[rows * size // PARTS for size in SIZES],
        scores=[(one.mean, one.low, one.high) for one in scores],
        gain=(FADING * room * last.low, min(room * last.high, 100 - scores[-1].low)),
    )


def abstaining_figure(curve: Curve, method: MethodSummary) -> Figure:
    """Show how often `models/best` is right on its surest answers, as `predict --min-accuracy` sees it.

    The curve has each row once, from the method's first round. Where the tables give the share of right
    answers over all rounds, the advice repeats that figure.
    """
    _, rows, right = curve.every_row
    points = dict.fromkeys([*curve.points, curve.every_row])
    shown = [one for one in points if one.answered >= min(FEWEST_ANSWERS, rows)]
    _, answered, hits = np.array(shown).T
    # Jeffreys' interval.
    low, high = (100 * betaincinv(hits + 0.5, answered - hits + 0.5, tail) for tail in (0.025, 0.975))
    in_tables = (one.mean for metric, one in method.estimates.items() if metric in WHOLLY_RIGHT)
    accuracy = next(in_tables, 100 * right / rows)
    advice = f"Answering every row, {method.title} is wholly right on {accuracy:.1f}%."
    worthwhile = [target for target in TARGETS if 100 - target < 80 * (1 - right / rows)]
    shares = {target: curve.cut_for(target).answered / rows for target in worthwhile}
    if reached := [target for target in worthwhile if shares[target] >= 0.1]:
        # The lowest target that leaves a fifth of the rows to a person, or else the highest.
        target = next((one for one in reached if shares[one] < 0.8), reached[-1])
        share = shares[target]
        advice += f" With predict --min-accuracy {target}, models/best answers {share:.0%}"
        advice += " and leaves the rest to you."
    if curve.unfamiliar.usual_scores:
        advice += (
            " With any --min-accuracy, a text that is unlike all the classes gets no answer. "
            f"That costs {curve.unfamiliar.rows / rows:.1%} of the ordinary rows."
        )
    return figures.band(
        "When should a person decide?",
        100 * answered / rows,
        list(zip(100 * hits / answered, low, high, strict=True)),
        ("% of rows answered, the surest first", "% of answers right"),
        method.sample,
        f"On held-out rows, with 95% intervals.{_first_round_note(method)}",
        advice,
    )


def _first_round_note(method: MethodSummary) -> str:
    """Return a sentence for a chart that shows only the first of the method's rounds, if it has several."""
    if len(method.main.by_round) == 1:
        return ""
    first = "round" if method.folds else "seed"
    return f" The chart is of the first {first} alone, so it may end a little off the mean of all."
