"""The files that scripts and DVC read."""

import json
from collections.abc import Iterator, Sequence
from math import isfinite
from pathlib import Path
from typing import Any

from headtohead.report.cells import full_title
from headtohead.report.curves import dev_curve, loss_curve
from headtohead.report.exports import Value, csv_text
from headtohead.report.method_summary import MethodSummary
from headtohead.report.pairing import Pairing
from headtohead.report.summary import Summary

TEMPLATES = Path(__file__).parent / "templates"
DIGITS = 4


def score_files(summary: Summary, against_rivals: Sequence[Pairing]) -> dict[str, str]:
    """Return each file's text, by its path in `reports/`. `against_rivals` are the page's own verdicts."""
    done = [method for method in summary.methods.values() if method.results]
    return {
        "scores.csv": _scores(done),
        "rounds.csv": _rounds(summary, done),
        "verdicts.csv": _verdicts([*summary.verdicts, *against_rivals]),
        "metrics.json": _json(_metrics(done)),
        "plots/scores.json": _json([_bar(method) for method in done]),
        "plots/dev.json": _json(list(_points(done, "dev"))),
        "plots/loss.json": _json(list(_points(done, "loss"))),
        # DVC's own templates draw only one line for a file, and cut off the note on a stand-in encoder.
        **{f"plots/{path.name}": path.read_text(encoding="utf-8") for path in TEMPLATES.glob("*.vl.json")},
    }


def _scores(methods: list[MethodSummary]) -> str:
    rows = (
        (method.dataset, method.method, one.run.seed, metric, value)
        for method in methods
        for one in method.outcomes
        if one.result
        for metric, value in one.result.scores.items()
    )
    return csv_text(("dataset", "method", "seed", "metric", "value"), rows)


def _rounds(summary: Summary, methods: list[MethodSummary]) -> str:
    """Return each round's scores, with its folds pooled. Their means are the scores that the page shows."""
    rows: list[list[Value]] = []
    for method in methods:
        data = summary.counts[method.dataset]
        for place, seeds in enumerate(data.rounds(data.runs[method.method])):
            number = (seeds[0] - 1) // (method.folds or 1) + 1
            for metric, estimate in method.estimates.items():
                rows.append(
                    [method.dataset, method.method, number, len(seeds), metric, estimate.by_round[place]]
                )
    return csv_text(("dataset", "method", "round", "runs", "metric", "value"), rows)


def _verdicts(pairings: Sequence[Pairing]) -> str:
    header = (
        *("dataset", "baseline", "candidate", "metric", "difference", "low", "high", "verdict"),
        *("role", "items_only", "baseline_failed", "rows", "confidence"),
    )
    rows: list[list[Value]] = []
    for pairing in pairings:
        if found := pairing.comparison:
            question = [pairing.dataset, pairing.baseline, pairing.candidate, found.metric]
            numbers = [found.difference, found.low, found.high]
            flags = [json.dumps(found.items_only), json.dumps(found.baseline_failed > 0)]
            rows.append(
                [*question, *numbers, found.verdict, pairing.role, *flags, found.items, found.confidence]
            )
    return csv_text(header, rows)


def _metrics(methods: list[MethodSummary]) -> dict[str, Any]:
    """Return each method's main metric and no other number, as `dvc metrics show` gives each a column."""
    content: dict[str, Any] = {}
    for method in methods:
        main = method.main
        entry = {main.metric: round(main.mean, DIGITS)}
        if method.shortfall:
            entry["seeds_done"] = main.seeds
        place = content.setdefault("made-up", {}) if method.sample else content
        place.setdefault(method.dataset, {})[method.method] = entry
    return content


def _bar(method: MethodSummary) -> dict[str, Any]:
    main = method.main
    return {"dataset": _dataset(method), "method": full_title(method), "score": round(main.mean, DIGITS)}


def _points(methods: list[MethodSummary], kind: str) -> Iterator[dict[str, Any]]:
    curve = {"dev": dev_curve, "loss": loss_curve}[kind]
    for method in methods:
        names = {"dataset": _dataset(method), "method": full_title(method)}
        for one in method.outcomes:
            if one.result and one.result.trained.record:
                for epoch, value in zip(*curve(one.result.trained.record), strict=True):
                    if isfinite(value):
                        yield names | {
                            "run": one.name,
                            "epoch": round(epoch, DIGITS),
                            kind: round(value, DIGITS),
                        }


def _dataset(method: MethodSummary) -> str:
    return f"made-up {method.dataset}" if method.sample else method.dataset


def _json(content: object) -> str:
    return json.dumps(content, ensure_ascii=False, indent=1) + "\n"
