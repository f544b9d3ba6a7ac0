"""A closer look at one data set: every score, each pair's differences, and how the training went."""

from collections.abc import Iterator
from dataclasses import dataclass

from headtohead.data.prepared import DatasetCard, label_titles
from headtohead.experiment.best import Best, readable_best
from headtohead.experiment.settings.training import question_room
from headtohead.experiment.workspace import Workspace
from headtohead.inference.confidence import read_curve
from headtohead.report import cells, figures
from headtohead.report.advice import Advice
from headtohead.report.counting import HeldOutRows
from headtohead.report.curves import dev_curve, loss_curve
from headtohead.report.examples import GivenAnswers, Wins
from headtohead.report.labels import confusions_table, label_table, weakest_table
from headtohead.report.learning import abstaining_figure, learning_figure
from headtohead.report.method_summary import MethodSummary, titles_by_note
from headtohead.report.pairing import Pairing
from headtohead.report.parts import Figure, Table
from headtohead.report.periods import periods_figure
from headtohead.report.review import Suspect, suspects
from headtohead.report.slices import slice_tables
from headtohead.report.summary import Summary
from headtohead.report.tables import scores_table
from headtohead.scoring.tasks import get_task


@dataclass(frozen=True)
class PairDetails:
    """Where two methods differ: by label, and on single rows."""

    pairing: Pairing
    labels: Table | None
    wins: list[Wins]


@dataclass(frozen=True)
class Details:
    """The section of the report on one data set."""

    dataset: str
    card: DatasetCard
    weaknesses: list[Table]
    """The weakest labels of the model to use, and those that it confuses."""
    slices: list[Table]
    suspects: list[Suspect]
    plans: list[Figure]
    """Whether it holds up on later rows, whether more labels would help, and when a person should decide."""
    scores: Table
    pairs: list[PairDetails]
    curves: list[Figure]
    remarks: list[str]
    settings: dict[str, str]
    """What each method's first run chose on held-out rows, by the method's title."""

    @property
    def tables(self) -> list[Table]:
        return [
            *self.weaknesses,
            *self.slices,
            self.scores,
            *(pair.labels for pair in self.pairs if pair.labels),
        ]


def details(workspace: Workspace, summary: Summary, advice: Advice, best: Best | None) -> Details:
    use, dataset = advice.use, advice.use.dataset
    card, done = summary.cards[dataset], [method for method in summary.on(dataset) if method.results]
    ours = advice.rival if advice.rival and summary.experiment.is_outside(use.method) else use
    held_out = None if summary.precomputed else HeldOutRows(workspace, dataset)
    answers = GivenAnswers(held_out, done) if held_out else None
    pairs = []
    for pairing in summary.pairings:
        if pairing.dataset == dataset and pairing.comparison and (answers or card.labels):
            old, new = summary.sides(pairing)
            wins = [answers.wins(new, old), answers.wins(old, new)] if answers else []
            pairs.append(PairDetails(pairing, label_table(card, old, new) if card.labels else None, wins))
    weaknesses = []
    if card.labels:
        weaknesses = [weakest_table(card, use), confusions_table(card, summary.counts[dataset], use)]
    return Details(
        dataset=dataset,
        card=card,
        weaknesses=[table for table in weaknesses if table.rows],
        slices=list(slice_tables(summary, held_out.records, use, advice.rival)) if held_out else [],
        suspects=suspects(held_out, ours) if held_out else [],
        plans=list(_plans(summary, held_out, ours, best)) if held_out else [],
        scores=scores_table(f"scores-{dataset}", f"Every score on {dataset}", summary.on(dataset)),
        pairs=pairs,
        curves=_curves(done),
        remarks=_remarks(card, done),
        settings={cells.full_title(one): chosen for one in done if (chosen := _chosen_settings(one))},
    )


def _plans(
    summary: Summary, held_out: HeldOutRows, recommended: MethodSummary, best: Best | None
) -> Iterator[Figure]:
    """Yield the figures that end in advice, but only for the data set that a model is picked for."""
    if not best or best.dataset != recommended.dataset:
        return
    latest = best
    if best.passed_over:
        latest = readable_best(held_out.workspace.model("history") / best.passed_over.name) or best
    if latest.by_period and latest.method and latest.fingerprint == best.picked:
        yield periods_figure(latest.by_period, summary.experiment.title(latest.method), recommended.sample)
    if figure := learning_figure(summary, held_out, recommended):
        yield figure
    picked = next((one for one in summary.ranked(best.dataset) if one.method == best.method), None)
    if picked and not best.passed_over and (curve := read_curve(held_out.workspace.model("best"))):
        yield abstaining_figure(curve, picked)


def _curves(methods: list[MethodSummary]) -> list[Figure]:
    dataset, sample, metric = methods[0].dataset, methods[0].sample, methods[0].main.metric
    trained = [method for method in methods if method.records[0].dev_scores]
    if not trained:
        return []
    records = {_series_name(method, trained): method.records for method in trained}
    dev = {name: list(map(dev_curve, seeds)) for name, seeds in records.items()}
    dev_note = "A line for each run."
    if get_task(methods[0].task).has_thresholds:
        dev_note = "A line for each run, before any threshold search."
    charts = [figures.lines(f"Dev score: {dataset}", dev, cells.heading(metric), sample, dev_note)]
    # Some stored runs have no losses.
    loss = {name: [loss_curve(one) for one in seeds if one.losses] for name, seeds in records.items()}
    if loss := {name: curves for name, curves in loss.items() if curves}:
        note = "Methods have different losses: compare the shapes, not the heights."
        charts.append(figures.lines(f"Training loss: {dataset}", loss, "loss", sample, note, log=True))
    return charts


def _series_name(method: MethodSummary, among: list[MethodSummary]) -> str:
    """Return the method's title, after its name if another method has the same title."""
    is_shared = any(other.title == method.title for other in among if other is not method)
    return f"{method.method}: {cells.full_title(method)}" if is_shared else cells.full_title(method)


def _remarks(card: DatasetCard, methods: list[MethodSummary]) -> list[str]:
    """Return remarks on what bears on the scores. Methods with the same remark share a line."""
    titles = titles_by_note(methods, lambda method: _remarks_on(card, method))
    remarks = [*card.notes, *(f"{', '.join(names)}: {remark}." for remark, names in titles.items())]
    tested = {label for method in methods for label, score in method.per_label.items() if score.support}
    if unseen := [title for label, title in label_titles(card).items() if label not in tested]:
        remarks.append(
            f"These labels have no test example, and count 0 in macro scores: {', '.join(unseen)}."
        )
    return remarks


def _chosen_settings(method: MethodSummary) -> str:
    """List what the method's first run chose for itself, such as the weights of a linear model's parts."""
    settings = []
    for key, value in method.records[0].chosen.items():
        # Evidence with a weight of 0 is no part of the model.
        if value and key != "epoch":
            settings.append(f"{key} {round(value, 6) if isinstance(value, float) else value}")
    return ", ".join(settings)


def _remarks_on(card: DatasetCard, method: MethodSummary) -> Iterator[str]:
    # These follow from the data and the settings, so the first seed speaks for all.
    result, titles = method.results[0], label_titles(card)
    trained = result.trained
    if encoder := trained.plan.base.encoder:
        layers = "over word vectors" if encoder.network else f"with {encoder.layers} layers"
        yield f"the encoder is {trained.encoder_source}, {layers}"
    for other in trained.other_encoders.values():
        yield f"the frozen encoder {other.source} is read too, with {other.layers} layers"
    if unsearched := [titles[label] for label in result.decision.unsearched]:
        yield f"these labels have no dev example, and keep the threshold of 0.5: {', '.join(unsearched)}"
    if remark := trained.plan.recipe.for_task(method.task).remark:
        yield remark
        return
    cut = method.records[0].texts_cut
    training = trained.training
    if training and any(cut.values()):
        counts = (
            f"{cut[name]:,} of {split.rows:,} in {name}" for name, split in card.splits.items() if name in cut
        )
        kept = "head" if training.keep == "head" else "head and tail"
        if "question" in get_task(method.task).fields:
            yield f"questions were cut at {question_room(training.max_length)} tokens, {', '.join(counts)}"
        else:
            where = ", ".join(counts)
            yield f"texts were cut at {training.max_length} tokens, {where}; their {kept} was kept"
    machines = dict.fromkeys(record.hardware for record in method.records)
    if method.seconds or method.parameters:
        yield f"trained on {' and '.join(machines)}"
