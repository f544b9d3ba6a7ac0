"""The winner's score over time, where the rows are split by time.

Its dev rows are from the time that it learnt, and its test rows are later. So the first show what random
folds would report, and the second how the model ages.
"""

import math
from collections.abc import Sequence
from itertools import compress

from headtohead.data.records import Record
from headtohead.experiment.best import ByPeriod, Period
from headtohead.pipeline.best.picking import Entrant
from headtohead.scoring.ranges import even_ranges
from headtohead.scoring.task import Task
from headtohead.scoring.verdicts import MethodPredictions, estimate, resample

MOST_PERIODS = 4
"""On each side of the cut."""
FEWEST_ROWS = 50
"""The rows of a side are divided only into periods of about this size or more."""

Answered = tuple[Record, Record]
"""A row, and the prediction for it."""


def by_period(winner: Entrant) -> ByPeriod | None:
    """Score the winner in each period, and see whether it has fallen. Without times, there are no periods."""
    fold = winner.folds[0]
    if "time" not in fold.test[0]:
        return None
    earlier = list(zip(fold.dev, winner.dev_predictions[0], strict=True))
    later = list(zip(fold.test, fold.predictions, strict=True))
    margin = fold.workspace.experiment.params.margin
    return over_time(winner.task, fold.data.labels, earlier, later, margin)


def over_time(
    task: Task, labels: Sequence[str], earlier: Sequence[Answered], later: Sequence[Answered], margin: float
) -> ByPeriod:
    """Score held-out rows from before and after the cut. A fall of under `margin` points doesn't count."""

    def periods(rows: Sequence[Answered]) -> list[Period]:
        count = min(max(len(rows) // FEWEST_ROWS, 1), MOST_PERIODS)
        ranges = even_ranges([gold["time"] for gold, _ in rows], count)
        return [scored(task, labels, list(compress(rows, kept))) for kept in ranges]

    before, after, later_periods = scored(task, labels, earlier), scored(task, labels, later), periods(later)
    # A sudden change shows in the last period long before it shows in all the later rows together.
    fallen = [one for one in (after, later_periods[-1]) if _is_clearly_below(one, before, margin)]
    return ByPeriod(
        metric=task.metric_of_parts,
        earlier=before,
        later=after,
        periods=[*periods(earlier), *later_periods],
        fallen=fallen[0] if fallen else None,
    )


def scored(task: Task, labels: Sequence[str], rows: Sequence[Answered]) -> Period:
    """Return the period that these rows span, with the score of their predictions."""
    gold = [record for record, _ in rows]
    given = [prediction | {"id": record["id"]} for record, prediction in rows]
    (resampled,) = resample(task, gold, {"": MethodPredictions([given], deterministic=True)}, labels).values()
    found, times = estimate(resampled, task.metric_of_parts), [record["time"] for record in gold]
    return Period(
        first=min(times), last=max(times), rows=len(rows), score=found.mean, low=found.low, high=found.high
    )


def _is_clearly_below(period: Period, earlier: Period, margin: float) -> bool:
    """Tell whether the 95% interval of the fall lies above 0. The two are on different rows."""
    chance = math.hypot(period.high - period.score, earlier.score - earlier.low)
    return earlier.score - period.score > max(chance, margin)
