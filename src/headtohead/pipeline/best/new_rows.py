"""Tell a month whose labels went wrong from one whose subjects are new, where the rows are split by time.

The tested model scores badly on both. But the rows of a new subject agree with the texts that are most like
them, which are each other, and rows with garbled or swapped labels don't.
"""

import random
from collections.abc import Collection, Sequence

import numpy as np

from headtohead.baselines.linear.features import Terms
from headtohead.data.groups import text_key
from headtohead.data.records import Record, labels_of
from headtohead.experiment.best import ByPeriod
from headtohead.pipeline.best import periods
from headtohead.pipeline.best.picking import Entrant

FEWEST_ROWS = 20
"""Fewer new rows than this can't show that their labels have gone wrong."""
SAMPLED_ROWS = 5000
ASKING_ROWS = 500
"""So many rows of each side look for their nearest neighbour, among `SAMPLED_ROWS` of each side."""
MOST_TERMS = 100_000


def new_rows(winner: Entrant, old: ByPeriod, old_texts: Collection[str]) -> list[periods.Answered]:
    """Return the test rows that the old model's file lacked, each with the winner's prediction.

    Their times alone wouldn't do, since one mistyped year in the old file would be later than all of them.
    """
    fold = winner.folds[0]
    return [
        (gold, given)
        for gold, given in zip(fold.test, fold.predictions, strict=True)
        if gold["time"] > old.later.last or text_key(gold).hex() not in old_texts
    ]


def signs_of_wrong_labels(
    winner: Entrant,
    rows: Sequence[periods.Answered],
    old: ByPeriod,
    old_labels: Collection[str],
    least_fall: float,
) -> list[str]:
    """Return a sign if the new rows score nearer to chance than to the old ones, and not for being new.

    A row with a new label is left out, since no model could have foreseen that.
    """
    task, fold = winner.task, winner.folds[0]
    rows = [(gold, given) for gold, given in rows if set(labels_of(gold)) <= set(old_labels)]
    if len(rows) < FEWEST_ROWS:
        return []
    order = np.random.default_rng(0).permutation(len(rows))
    shuffled = [(gold, rows[other][1]) for (gold, _), other in zip(rows, order, strict=True)]
    today, before = periods.scored(task, fold.data.labels, rows), old.later.score
    chance = periods.scored(task, fold.data.labels, shuffled).score
    if today.high >= min((before + chance) / 2, before - least_fall):
        return []
    earlier = [*fold.data.records("train"), *fold.dev]
    if task.has_labels and _agree_with_their_neighbours([gold for gold, _ in rows], earlier):
        return []
    return [
        f"{old.metric} has fallen from {before:.2f} to {today.score:.2f} on the {today.rows:,} new rows of "
        f"{today.dates}, where guessing gives {chance:.2f}, as if their labels were wrong"
    ]


def _agree_with_their_neighbours(new: Sequence[Record], earlier: Sequence[Record]) -> bool:
    """Tell whether the new rows share their nearest text's labels about as often as the earlier rows do.

    That is, nearer to as often as to what shuffled labels would give.
    """
    draw = random.Random(0)
    new, earlier = _distinct_sample(new, draw), _distinct_sample(earlier, draw)
    rows = [*new, *earlier]
    answers = [frozenset(labels_of(row)) for row in rows]
    _, vectors = Terms.learn("runs", [row["text"] for row in rows], MOST_TERMS)

    def agreements(first: int, count: int) -> tuple[float, float]:
        """Return how often these rows agree with their neighbours, and how often they would by chance."""
        asking = np.arange(first, first + min(count, ASKING_ROWS))
        likeness = (vectors[asking] @ vectors.T).toarray()
        likeness[np.arange(len(asking)), asking] = -1
        own, nearest = [answers[row] for row in asking], [answers[row] for row in likeness.argmax(axis=1)]
        found = np.mean([one == other for one, other in zip(own, nearest, strict=True)])
        return float(found), float(np.mean([nearest.count(one) / len(nearest) for one in own]))

    (of_new, by_chance), (of_earlier, _) = agreements(0, len(new)), agreements(len(new), len(earlier))
    return of_earlier > by_chance and of_new > (of_earlier + by_chance) / 2


def _distinct_sample(records: Sequence[Record], draw: random.Random) -> list[Record]:
    distinct = list({text_key(record): record for record in records}.values())
    return draw.sample(distinct, min(len(distinct), SAMPLED_ROWS))
