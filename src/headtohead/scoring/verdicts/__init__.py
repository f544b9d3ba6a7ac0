"""Intervals over test items and runs, and the verdicts that follow from them.

`judge` takes a whole experiment as counts. For one test set's predictions, `resample` does the heavy
work once for all the methods, and `compare` and `estimate` are cheap.
"""

from headtohead.scoring.verdicts.counts import DatasetCounts, RunCounts, groups_of
from headtohead.scoring.verdicts.intervals import MARGIN, Comparison, Estimate, compare, estimate
from headtohead.scoring.verdicts.judging import Judged, Judgement, Question, Role, Unseen, explore, judge
from headtohead.scoring.verdicts.resampling import MethodPredictions, Resampled, resample
from headtohead.scoring.verdicts.wording import describe, describe_correction

__all__ = [
    "MARGIN",
    "Comparison",
    "DatasetCounts",
    "Estimate",
    "Judged",
    "Judgement",
    "MethodPredictions",
    "Question",
    "Resampled",
    "Role",
    "RunCounts",
    "Unseen",
    "compare",
    "describe",
    "describe_correction",
    "estimate",
    "explore",
    "groups_of",
    "judge",
    "resample",
]
