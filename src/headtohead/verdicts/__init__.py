"""Intervals over test items and seeds, and the verdicts that follow from them.

`resample` does the heavy work, once for all the methods on a data set. `compare` and `estimate` are cheap.
"""

from headtohead.verdicts.intervals import Comparison, Estimate, compare, estimate
from headtohead.verdicts.resampling import Method, Resampled, resample
from headtohead.verdicts.wording import describe, describe_correction

__all__ = [
    "Comparison",
    "Estimate",
    "Method",
    "Resampled",
    "compare",
    "describe",
    "describe_correction",
    "estimate",
    "resample",
]
