"""Scores that are set side by side must come from the same test rows, as one fold is easier than another."""

from collections.abc import Collection
from dataclasses import replace

from headtohead.report.bootstrap import label_scores
from headtohead.report.method_summary import MethodSummary
from headtohead.report.summary import Summary
from headtohead.scoring.verdicts import judge


def rankings(summary: Summary, dataset: str) -> list[list[MethodSummary]]:
    """Rank the methods that have a whole round. If some have none, also rank all on their shared folds."""
    ranked = summary.ranked(dataset)
    whole = [one for one in ranked if not one.partial]
    if len(whole) == len(ranked):
        return [whole]
    shared = on_shared_folds(summary, dataset, [one.method for one in ranked]).values()
    on_shared = sorted(shared, key=lambda one: -one.main.mean)
    return [whole, on_shared] if whole else [on_shared]


def on_shared_folds(summary: Summary, dataset: str, names: Collection[str]) -> dict[str, MethodSummary]:
    """Return these methods by name. If one has no whole round, all are scored on the folds they share."""
    methods = {one.method: one for one in summary.on(dataset) if one.method in names}
    if not any(one.partial for one in methods.values()):
        return methods
    data = summary.counts[dataset]
    runs = {name: data.runs[name] for name, one in methods.items() if one.results}
    seeds = set.intersection(*map(set, runs.values()))
    if not seeds:
        return methods
    shared = {name: {seed: own[seed] for seed in seeds} for name, own in runs.items()}
    counts, labels = replace(data, runs=shared), sorted(summary.cards[dataset].labels)
    scored = judge({dataset: counts}, main=())
    return methods | {
        name: replace(
            methods[name],
            outcomes=[one for one in methods[name].outcomes if one.run.seed in seeds or not one.result],
            estimates=scored.estimates[dataset, name],
            per_label=label_scores(counts, name, labels),
            unseen=scored.unseen.get((dataset, name)),
        )
        for name in runs
    }
