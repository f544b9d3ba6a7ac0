"""Scores label by label: where a method is weak, and where two differ."""

from scipy.sparse import vstack

from headtohead.data.prepared import DatasetCard, label_titles
from headtohead.report import cells
from headtohead.report.method_summary import MethodSummary
from headtohead.report.parts import Cell, Column, Table
from headtohead.scoring.verdicts import DatasetCounts

CONFUSIONS = 10


def mean_f1(method: MethodSummary, label: str) -> float:
    return method.per_label[label].f1


def label_table(card: DatasetCard, baseline: MethodSummary, candidate: MethodSummary) -> Table:
    """Return each label's F1 under both methods, the largest gain first."""
    titles, sample = label_titles(card), card.sample
    gains = {label: round(mean_f1(candidate, label) - mean_f1(baseline, label), 10) for label in titles}
    widest = max(map(abs, gains.values()), default=0) or 1
    rows = [
        [
            Cell(titles[label]),
            cells.count(candidate.per_label[label].support),
            *(cells.points(mean_f1(side, label), sample=sample) for side in (baseline, candidate)),
            cells.gain(gains[label], sample=sample, bar=gains[label] / widest),
        ]
        for label in sorted(gains, key=lambda label: -gains[label])
    ]
    columns = [
        Column("Label", numeric=False),
        *map(Column, ("In test", "Baseline", "Candidate", "Difference")),
    ]
    sides = f"{cells.full_title(candidate)} against {cells.full_title(baseline)}"
    return Table(
        f"labels-{baseline.dataset}-{candidate.method}-vs-{baseline.method}",
        f"F1 per label on {baseline.dataset}: {sides}",
        columns,
        rows,
        ["Means over the runs. These differences have no interval, and a rare label's is mostly noise."],
    )


def weakest_table(card: DatasetCard, method: MethodSummary) -> Table:
    """Return the scores of each label that was tested, the weakest first."""
    titles = label_titles(card)
    tested = [(label, score) for label, score in method.per_label.items() if score.support]
    rows = [
        [
            Cell(titles[label]),
            cells.count(score.support),
            *(cells.points(value, sample=card.sample) for value in (score.f1, score.precision, score.recall)),
        ]
        for label, score in sorted(tested, key=lambda one: (one[1].f1, -one[1].support))
    ]
    columns = [Column("Label", numeric=False), *map(Column, ("Rows", "F1", "Precision", "Recall"))]
    title = f"The labels of {cells.full_title(method)}, the weakest first"
    return Table(
        f"weakest-{method.dataset}", title, columns, rows, ["A rare label's scores are mostly noise."]
    )


def confusions_table(card: DatasetCard, data: DatasetCounts, method: MethodSummary) -> Table:
    """Return the commonest confusions. One is a row on which a label was missed, and another given."""
    titles, runs = label_titles(card), data.runs[method.method]
    labels, rounds = sorted(titles), data.rounds(runs)
    counts = vstack([runs[seed].counts for seeds in rounds for seed in seeds], "csc", dtype=float)
    width = len(labels)
    wrongly_given, missed = counts[:, width : 2 * width], counts[:, 2 * width :]
    pairs = (missed.T @ wrongly_given).tocoo() / len(rounds)
    confusions = [
        (times, labels[row], labels[column])
        for times, row, column in zip(pairs.data, *pairs.coords, strict=True)
    ]
    confusions.sort(key=lambda one: (-one[0], one[1], one[2]))
    rows = []
    for times, label, taken_for in confusions[:CONFUSIONS]:
        share = times / method.per_label[label].support
        numbers = [Cell(f"{round(times, 1):,g}", "number", times), Cell(f"{share:.0%}", "number", share)]
        rows.append([Cell(titles[label]), Cell(titles[taken_for]), *numbers])
    columns = [
        Column("Label", numeric=False),
        Column("Taken for", numeric=False),
        *map(Column, ("Rows", "Share")),
    ]
    note = "The share is of the label's rows. Both are means over the runs that tested each row."
    title = f"What {method.title} confuses most"
    return Table(f"confusions-{method.dataset}", title, columns, rows, [note], made_up=card.sample)
