"""The results as text, for the end of `dvc repro` and of a flow."""

from collections.abc import Iterator

from rich.cells import cell_len, set_cell_size

from headtohead.report.summary import MADE_UP, MethodSummary, Pairing, Summary
from headtohead.report.tracking.status import Status, Verdict
from headtohead.scoring.verdicts.wording import ONE_SEED

MAIN_METRICS = 3
"""So many of a task's metrics are printed, so that the table fits 80 columns."""


def overview(summary: Summary) -> Iterator[str]:
    """Yield paragraphs: a table and the verdicts for each data set, and then why any run has no result."""
    for dataset in summary.datasets:
        methods = summary.on(dataset)
        if any(method.results for method in methods):
            yield "\n".join(_table(dataset, methods))
            pairings = [one for one in summary.pairings if one.dataset == dataset and one.comparison]
            if pairings:
                yield "\n".join(map(_finding, pairings))
    if across := [one for one in summary.across if one.comparison]:
        yield "\n".join(map(_finding, across))
    yield from _reasons(summary)


def status(summary: Summary, warnings: list[str]) -> Status:
    verdicts = [
        Verdict(
            dataset=one.dataset,
            candidate=one.titles[1],
            baseline=one.titles[0],
            metric=found.metric,
            difference=found.difference,
            low=found.low,
            high=found.high,
            verdict=found.label,
            role=one.role,
            finding=one.finding,
        )
        for one in summary.verdicts
        if (found := one.comparison)
    ]
    # A made-up score needs no word about its encoder.
    notes = [
        MADE_UP if method.sample else f"{method.title} on {method.dataset}: {method.encoder_note}."
        for method in summary.methods.values()
        if method.results and (method.sample or method.encoder_note)
    ]
    if any(one.comparison and one.comparison.items_only for one in summary.pairings):
        notes.append(ONE_SEED)
    notes += filter(None, [summary.correction])
    undone = [reason.replace("\n ", ".", 1) for reason in _reasons(summary)]
    return Status(warnings=warnings, verdicts=verdicts, notes=[*dict.fromkeys(notes), *undone])


def _finding(pairing: Pairing) -> str:
    return f"- {pairing.role.capitalize()}: {pairing.finding}"


def _table(dataset: str, methods: list[MethodSummary]) -> Iterator[str]:
    metrics = next(list(method.estimates) for method in methods if method.estimates)[:MAIN_METRICS]
    several = any(method.spread(metrics[0]) is not None for method in methods)
    runs, unit = ("runs", "rounds of folds") if methods[0].folds else ("seeds", "seeds")
    heading = f"{dataset}: test scores"
    yield f"{heading}, mean ± standard deviation over {unit}" if several else heading
    if methods[0].sample:
        yield MADE_UP
    rows = [["method", runs, *metrics, ""]]
    for method in methods:
        notes = "; ".join(filter(None, (method.shortfall, method.encoder_note)))
        rows.append([method.title, str(len(method.results)), *(_cell(method, one) for one in metrics), notes])
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (set_cell_size(cell, width) for cell, width in zip(row, widths, strict=True))
        yield f"  {'  '.join(cells)}".rstrip()


def _cell(method: MethodSummary, metric: str) -> str:
    if not method.results:
        return "-"
    spread = method.spread(metric)
    return f"{method.estimates[metric].mean:5.2f}" + ("" if spread is None else f" ± {spread:.2f}")


def _reasons(summary: Summary) -> Iterator[str]:
    runs: dict[tuple[str, str], list[str]] = {}
    for method in summary.methods.values():
        for one in method.outcomes:
            if not one.result:
                runs.setdefault((one.status, one.reason), []).append(one.name)
    for (status, reason), names in runs.items():
        named = ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more runs"
        yield f"{status.capitalize()}: {named}\n  {reason}"
