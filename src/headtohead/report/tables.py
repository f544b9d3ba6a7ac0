"""The tables that every workspace has, whatever its studies."""

from headtohead.report import cells
from headtohead.report.method_summary import MethodSummary
from headtohead.report.pairing import Pairing
from headtohead.report.parts import Cell, Column, Table
from headtohead.report.questions import LINEAR
from headtohead.report.summary import Summary
from headtohead.report.terms import AGAINST_RIVAL
from headtohead.scoring.tasks import get_task


def scores_table(name: str, title: str, methods: list[MethodSummary]) -> Table:
    """Return a table of methods on one data set, with every metric of their task."""
    estimated = (list(method.estimates) for method in methods if method.estimates)
    main, *others = next(estimated, get_task(methods[0].task).metrics)
    timed = any(method.seconds for method in methods)
    columns = [
        Column("Method", numeric=False),
        Column("Runs" if methods[0].folds else "Seeds"),
        *map(Column, (cells.heading(main), "95% low", "95% high", *map(cells.heading, others))),
        *([cells.time_column()] if timed else []),
        cells.PARAMETERS,
    ]

    def row(method: MethodSummary) -> list[Cell]:
        if not method.results:
            return [cells.name(method), cells.status(method.shortfall, len(columns) - 1)]
        done, estimate = len(method.results), method.estimates[main]
        items_only = cells.ITEMS_ONLY if estimate.items_only else ""
        note = "; ".join(filter(None, (method.shortfall, items_only)))
        return [
            cells.name(method),
            Cell(str(done), "number", done, note=note),
            cells.score(method, main),
            *(cells.points(bound, sample=method.sample) for bound in (estimate.low, estimate.high)),
            *(cells.score(method, metric) for metric in others),
            *([cells.time(method)] if timed else []),
            cells.parameters(method),
        ]

    interval = f"Low and high bound {cells.heading(main)}, over test rows and runs, with no correction."
    return Table(
        name,
        title,
        columns,
        [row(method) for method in methods],
        [cells.spread_note(methods), interval, *cells.unseen_notes(methods), *cells.tuning_notes(methods)],
    )


def uncovered_tables(summary: Summary, covered: set[tuple[str, str]]) -> list[Table]:
    """Return a table for each data set, of the methods that no study shows, and `linear` beside them."""
    tables = []
    for dataset in summary.datasets:
        left = {one.method for one in summary.on(dataset) if (dataset, one.method) not in covered}
        if left:
            methods = [one for one in summary.on(dataset) if one.method in left | {LINEAR}]
            tables.append(scores_table(f"other-{dataset}", f"Other methods on {dataset}", methods))
    return tables


def verdicts_table(summary: Summary, against_rivals: list[Pairing]) -> Table:
    """Return a table of the verdicts that were asked for, and of those that the first screen adds."""
    heads = ("Data set", "Candidate", "Baseline", "Metric", "Role")
    rows = []
    for pairing in [*summary.verdicts, *against_rivals]:
        if comparison := pairing.comparison:
            baseline, candidate, *_ = summary.sides(pairing)
            names = (cells.full_title(candidate), cells.full_title(baseline), comparison.metric, pairing.role)
            rows.append(
                [
                    Cell(pairing.dataset, note="made-up" if baseline.sample else ""),
                    *map(Cell, names),
                    *cells.verdict(comparison, sample=baseline.sample),
                    Cell(f"{comparison.confidence:.4g}", "number", comparison.confidence),
                ]
            )
    columns = [*(Column(title, numeric=False) for title in heads), *cells.VERDICT, Column("Level (%)")]
    rival_notes = [AGAINST_RIVAL] if against_rivals else []
    notes = [summary.correction, *rival_notes]
    main = [one for one in summary.verdicts if one.role == "main"]
    exploratory = [one for one in summary.verdicts if one.role != "main"]
    by_role = [
        _printed_verdicts(summary, "verdicts", "Main verdicts", main, [summary.correction_of("main")]),
        _printed_verdicts(
            summary,
            "verdicts-exploratory",
            "Exploratory verdicts",
            [*exploratory, *against_rivals],
            [summary.correction_of("exploratory"), *rival_notes],
        ),
    ]
    return Table("verdicts", "Verdicts", columns, rows, notes, in_print=[one for one in by_role if one.rows])


def _printed_verdicts(
    summary: Summary, name: str, title: str, pairings: list[Pairing], notes: list[str]
) -> Table:
    """Return verdicts in a table that is narrow enough for print, with what they share in its notes."""
    rows = []
    datasets_by_metric: dict[str, list[str]] = {}
    for pairing in pairings:
        if comparison := pairing.comparison:
            baseline, candidate, *_ = summary.sides(pairing)
            datasets_by_metric.setdefault(cells.heading(comparison.metric), []).extend(pairing.datasets)
            rows.append(
                [
                    Cell(pairing.dataset),
                    *(Cell(side.title, note=cells.notes_on(side)) for side in (candidate, baseline)),
                    *cells.verdict(comparison, sample=baseline.sample),
                    Cell(f"{comparison.confidence:.4g}", "number", comparison.confidence),
                ]
            )
    metrics = "; ".join(
        f"{metric} on {', '.join(dict.fromkeys(datasets))}" for metric, datasets in datasets_by_metric.items()
    )
    labels = [Column(heading, numeric=False) for heading in ("Data set", "Candidate", "Baseline")]
    columns = [*labels, *cells.VERDICT, Column("Level (%)")]
    return Table(name, title, columns, rows, [f"Differences are in points of {metrics}.", *notes])


def unfinished_table(summary: Summary) -> Table:
    """Return a table of the runs with no result. Those of a method that share a reason share a row."""
    seeds: dict[tuple[str, str, str, str], list[str]] = {}
    for method in summary.methods.values():
        for one in method.outcomes:
            if not one.result:
                key = (method.dataset, method.title, one.status, one.reason)
                seeds.setdefault(key, []).append(str(one.run.seed))
    columns = [Column(title, numeric=False) for title in ("Data set", "Method", "Seeds", "Status", "Reason")]
    rows = [
        [Cell(dataset), Cell(title), Cell(", ".join(numbers)), cells.status(status, 1), Cell(reason)]
        for (dataset, title, status, reason), numbers in seeds.items()
    ]
    return Table("unfinished", "Runs with no result", columns, rows)
