"""The small table at the top of a verdict's page: both methods' scores on each data set."""

from headtohead.papers.registry import PAPERS
from headtohead.report import cells
from headtohead.report.exports import escape_markdown
from headtohead.report.shared_folds import on_shared_folds
from headtohead.report.summary import Pairing, Summary
from headtohead.report.tracking.overview import MAIN_METRICS


def verdict_table(summary: Summary, pairing: Pairing) -> str:
    """Return the table as Markdown. It has no title and no notes, so that it fits a phone's first screen."""
    metrics = _metrics(summary, pairing)
    rows = [["Data set", "Method", *map(cells.heading, metrics)]]
    for dataset in pairing.datasets:
        methods = on_shared_folds(summary, dataset, (pairing.baseline, pairing.candidate))
        for side in (methods[pairing.baseline], methods[pairing.candidate]):
            rows.append([dataset, side.title, *(f"{side.estimates[metric].mean:.2f}" for metric in metrics)])
    header, *body = ([escape_markdown(text) for text in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))


def _metrics(summary: Summary, pairing: Pairing) -> list[str]:
    """Return the metrics by which a paper compares this pair, or else the task's first few.

    The verdict's own metric is always among them.
    """
    assert pairing.comparison
    scored = list(summary.sides(pairing)[0].estimates)
    in_the_paper = [
        metric
        for paper in PAPERS.values()
        if pairing.datasets[0] in paper.datasets_in(summary.experiment)
        for claim in paper.claims
        if {claim.baseline, claim.candidate} == {pairing.baseline, pairing.candidate}
        for metric in claim.table.metrics
        if metric in scored
    ]
    return list(dict.fromkeys([*(in_the_paper or scored[:MAIN_METRICS]), pairing.comparison.metric]))
