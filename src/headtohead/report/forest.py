"""The forest plot's geometry. The page draws it, so that each interval stays beside its sentence."""

from dataclasses import dataclass

from matplotlib.ticker import MaxNLocator

from headtohead.report.summary import Pairing, Summary

MARGIN = 7.0
"""Percent of the width at each side, for the outer ticks' numbers."""


@dataclass(frozen=True)
class Forest:
    """One data set's comparisons, on one axis that always takes in 0."""

    dataset: str
    sample: bool
    pairings: list[Pairing]
    ticks: list[float]

    @property
    def metric(self) -> str | None:
        """None if no pair could be judged."""
        return next((one.comparison.metric for one in self.pairings if one.comparison), None)

    def x(self, points: float) -> str:
        share = (points - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return f"{MARGIN + share * (100 - 2 * MARGIN):.2f}%"


def forests(summary: Summary) -> list[Forest]:
    return [
        Forest(dataset, summary.on(dataset)[0].sample, pairings, _ticks(pairings))
        for dataset in summary.datasets
        if (pairings := [one for one in summary.pairings if one.dataset == dataset])
    ]


def _ticks(pairings: list[Pairing]) -> list[float]:
    comparisons = [one.comparison for one in pairings if one.comparison]
    low = min([0.0, *(one.low for one in comparisons)])
    high = max([0.0, *(one.high for one in comparisons)])
    # Some room on both sides of 0, so that it reads as the dividing line and not as the plot's edge.
    room = (high - low) / 20 or 1
    ticks = MaxNLocator(nbins=6, steps=[1, 2, 5, 10]).tick_values(min(low, -room), max(high, room))
    return [round(float(tick), 10) + 0.0 for tick in ticks]
