"""The axes of the pictures of intervals. The page draws them, so that each stays beside its words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from matplotlib.ticker import MaxNLocator

from headtohead.report.claims import Finding
from headtohead.report.method_summary import MethodSummary
from headtohead.report.pairing import Pairing

MARGIN = 7.0
"""Percent of the width at each side, for the outer ticks' numbers."""


@dataclass(frozen=True)
class Axis:
    ticks: list[float]

    @classmethod
    def of_scores(cls, methods: Iterable[MethodSummary]) -> Self:
        bounds = [bound for one in methods for bound in (one.main.low, one.main.high)]
        return cls._over(max(min(bounds) - 0.1, 0), min(max(bounds) + 0.1, 100))

    @classmethod
    def of_differences(cls, pairings: Iterable[Pairing]) -> Self:
        found = (one.comparison for one in pairings if one.comparison)
        return cls._around_zero(bound for one in found for bound in (one.low, one.high))

    @classmethod
    def of_findings(cls, findings: Sequence[Finding]) -> Self:
        ours = (bound for one in findings if one.ours for bound in (one.ours.low, one.ours.high))
        return cls._around_zero([*ours, *(one.published for one in findings)])

    @classmethod
    def _around_zero(cls, gains: Iterable[float]) -> Self:
        bounds = [0, *gains]
        # Some room on both sides of 0, so that it reads as the dividing line and not as the plot's edge.
        room = (max(bounds) - min(bounds)) / 20 or 1
        return cls._over(min(*bounds, -room), max(*bounds, room))

    @classmethod
    def _over(cls, low: float, high: float) -> Self:
        ticks = MaxNLocator(nbins=6, steps=[1, 2, 5, 10]).tick_values(low, high)
        return cls([round(float(tick), 10) + 0.0 for tick in ticks])

    def x(self, points: float) -> str:
        share = (points - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return f"{MARGIN + share * (100 - 2 * MARGIN):.2f}%"
