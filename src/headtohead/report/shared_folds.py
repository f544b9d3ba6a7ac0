"""A paper's table gives no intervals, so the scores in a column must come from the same test rows.

A part of the folds lacks rare labels, so its macro F1 is lower than a whole round's, whatever the method.
"""

from collections.abc import Collection
from dataclasses import replace

from headtohead.report.summary import MethodSummary, Summary
from headtohead.verdicts import judge


def on_shared_folds(summary: Summary, dataset: str, names: Collection[str]) -> dict[str, MethodSummary]:
    """These methods by name. If one has no whole round, each is scored on the folds that all of them have."""
    methods = {one.method: one for one in summary.on(dataset) if one.method in names}
    if not any(one.partial for one in methods.values()):
        return methods
    data = summary.counts[dataset]
    runs = {name: data.runs[name] for name, one in methods.items() if one.results}
    if not (seeds := set.intersection(*map(set, runs.values()))):
        return methods
    shared = {name: {seed: own[seed] for seed in seeds} for name, own in runs.items()}
    scored = judge({dataset: replace(data, runs=shared)}, main=())
    return methods | {
        name: replace(
            methods[name],
            outcomes=[one for one in methods[name].outcomes if one.run.seed in seeds or not one.result],
            estimates=scored.estimates[dataset, name],
            unseen=scored.unseen.get((dataset, name)),
        )
        for name in runs
    }
