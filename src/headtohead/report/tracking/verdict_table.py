"""The top of a verdict's page: both methods' scores on each data set, and what a paper claims of the two."""

from collections.abc import Iterator, Sequence

from headtohead.papers.registry import PAPERS
from headtohead.report import cells
from headtohead.report.claims import Finding
from headtohead.report.exports import escape_markdown
from headtohead.report.method_summary import MethodSummary
from headtohead.report.pairing import Pairing
from headtohead.report.shared_folds import on_shared_folds
from headtohead.report.summary import Summary
from headtohead.report.tracking.overview import MAIN_METRICS
from headtohead.scoring.task import LABEL_F1
from headtohead.scoring.verdicts import Question


def verdict_table(summary: Summary, pairing: Pairing) -> str:
    """Return the table as Markdown. It has no title and no notes, so that it fits a phone's first screen."""
    metrics = _metrics(summary, pairing)
    rows = [["Data set", "Method", *map(cells.heading, metrics)]]
    for dataset in pairing.datasets:
        methods = on_shared_folds(summary, dataset, (pairing.baseline, pairing.candidate))
        for side in (methods[pairing.baseline], methods[pairing.candidate]):
            scores = _scores(side)
            rows.append([dataset, side.title, *(f"{scores[metric]:.2f}" for metric in metrics)])
    header, *body = ([escape_markdown(text) for text in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))


def claims_on(pairing: Pairing, findings: Sequence[Finding]) -> Iterator[str]:
    """Yield a line for each tested claim on the verdict's methods and data. Its metric may be another."""
    for one in findings:
        key = Question(one.claim.baseline, one.claim.candidate, one.datasets).key
        if one.ours and key == pairing.question.key:
            yield f"The paper's claim for {one.pair} is **{one.answer_in_full}**. {one.gains}."


def _scores(side: MethodSummary) -> dict[str, float]:
    """Return the method's mean in each metric, the main one first, and then in each label's F1."""
    scores = {metric: estimate.mean for metric, estimate in side.estimates.items()}
    for label, score in side.per_label.items():
        scores.setdefault(LABEL_F1 + label, score.f1)
    return scores


def _metrics(summary: Summary, pairing: Pairing) -> list[str]:
    """Return the metrics by which a paper compares this pair, or else the task's first few.

    The verdict's own metric is always among them.
    """
    assert pairing.comparison
    side = summary.sides(pairing)[0]
    in_the_paper = [
        metric
        for paper in PAPERS.values()
        if pairing.datasets[0] in paper.datasets_in(summary.experiment)
        for claim in paper.claims
        if {claim.baseline, claim.candidate} == {pairing.baseline, pairing.candidate}
        for metric in claim.table.metrics
        if metric in _scores(side)
    ]
    first_few = list(side.estimates)[:MAIN_METRICS]
    return list(dict.fromkeys([*(in_the_paper or first_few), pairing.comparison.metric]))
