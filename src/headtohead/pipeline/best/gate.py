"""The release gate: may today's pick take the place of the model in models/best?

It reads test rows, so it may hold a model back, but it never chooses among models.

No model is judged on a row that it learnt. A model that was trained again on all rows has learnt every one,
so what stands in for it is what it was picked by: for a row of its own file, the answer that its method gave
when that row was held out, and for a new row, the answer of its first fold's model. Today's pick is judged in
the same way, so that neither side has had more rows to learn from, unless its file had more.

Where the rows are split by time, that means two models which both learnt only rows before today's test rows.
"""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from headtohead.console import warn
from headtohead.data.groups import drawn_number, group_key, text_key
from headtohead.data.records import Record, labels_of
from headtohead.errors import HeadToHeadError
from headtohead.experiment.best import Best, ByPeriod, Previous
from headtohead.files import FORMAT, read_jsonl, write_jsonl
from headtohead.inference.card import Card, read_model_card
from headtohead.inference.model import load_for_prepared
from headtohead.pipeline.best import periods
from headtohead.pipeline.best.file_changes import file_changes, learnt_file
from headtohead.pipeline.best.picking import Entrant
from headtohead.scoring.verdicts import MethodPredictions, compare, estimate, resample, wording

SEEN = "seen.safetensors"
HELD_OUT = "held-out"
"""What only the gate needs of a model. It stays in models/history."""
GOLD = f"{HELD_OUT}/gold.jsonl"
ANSWERS = f"{HELD_OUT}/answers.jsonl"
STAND_IN = f"{HELD_OUT}/model"

LARGEST_FALL = 5.0
"""In points, of the held-out score from one file to the next. More is allowed where chance can explain it."""
FEWEST_NEW_ROWS = 20
"""So few rows can't show that their labels have gone wrong."""


def note_learnt(records: Iterable[Record], folder: Path) -> None:
    """Keep, for a later gate, the digests of the rows that the model in `folder` has learnt."""
    seen = {key for record in records for key in _keys(record)}
    save_file({"rows": np.array(sorted(seen), np.uint64)}, folder / SEEN, {"format": str(FORMAT)})


def unlearnt(records: Iterable[Record], folder: Path) -> list[Record]:
    """Return the records that the model in `folder` has not learnt, as far as `note_learnt` has noted."""
    seen = set(load_file(folder / SEEN)["rows"].tolist()) if (folder / SEEN).exists() else set()
    return [record for record in records if seen.isdisjoint(_keys(record))]


def note_answers(winner: Entrant, folder: Path) -> None:
    """Keep the held-out answers, in the form that the task gives them for that."""
    rows = [{"key": text_key(gold).hex(), **winner.task.to_keep(given)} for gold, given in _held_out(winner)]
    write_jsonl(folder / ANSWERS, rows)


def judge(new: Best, winner: Entrant, old: Best, folder: Path) -> None:
    """Fill in how `new` compares with the model `old` in `folder`, and why it is held back, if it is."""
    new.previous, new.not_compared, new.held = None, None, None
    if old.dataset != new.dataset:
        new.not_compared = f"it was for {old.dataset}"
        return
    new.gate_used_test_rows = True
    card = None
    try:
        card = read_model_card(folder)
        if card.task != winner.task.name:
            new.not_compared = "it was for another task"
            new.held = f"the file now asks for {winner.task.name}, and {old.name} is a {card.task} model"
            return
        model = folder / STAND_IN if (folder / STAND_IN).exists() else folder
        seen = set(load_file(model / SEEN)["rows"].tolist())
        # Release 0.1 didn't note the rows. It has one digest a row, or two, for four fifths of them.
        old = old.model_copy(update={"rows": old.rows or len(seen)})
        if new.by_period and not old.by_period:
            new.not_compared = "it was tested on rows from the time that it learnt, which flatters it"
        else:
            new.previous = _compared(winner, old, folder, model, seen)
        if not (new.previous or new.not_compared):
            new.not_compared = "it had learnt from all of today's test rows"
            new.held = f"{old.name} has learnt from all of today's test rows, so the two can't be compared"
    except (HeadToHeadError, OSError, SafetensorError) as error:
        warn(f"The previous best model can't be loaded. {error}")
        new.not_compared = "it can't be loaded"
    # A verdict on today's labels says little where they have gone wrong, so the file's changes come first.
    signs = file_changes(learnt_file(folder / GOLD, old, card), winner.folds[0].data)
    signs += _score_changes(new, winner, old, card, folder)
    if signs:
        new.held = f"the file has changed too much since {old.name} learnt it: {'; '.join(signs)}"
    elif (found := new.previous) and found.verdict == "worse":
        new.held = f"it is worse than {old.name} on {found.rows:,} test rows: {wording.gain(found)}"


def _score_changes(new: Best, winner: Entrant, old: Best, card: Card | None, folder: Path) -> list[str]:
    """Return the signs of wrong labels that show even if the two files have no text in common."""
    old_score = old.test_score if old.metric == new.metric else _score_in_its_day(winner, card, folder)
    if old_score is None:
        return []
    assert new.test_score is not None
    found, labels = new.previous, winner.folds[0].data.labels
    if found and found.verdict == "worse":
        return []  # That verdict is the plainer reason.
    signs = []
    # Where labels are garbled, both models score badly on them, and the verdict alone is `unclear`.
    if new.by_period and not (old.by_period and old.by_period.later.last >= new.by_period.later.last):
        # A lower score on later rows is no fault. Where the data has drifted, the new model is needed most.
        if old.by_period and card:
            signs += _new_rows_unforeseen(winner, old.by_period, card)
    elif old_score - new.test_score > max(LARGEST_FALL, _fall_by_chance(winner)):
        signs.append(f"{new.metric} has fallen from {old_score:.2f} to {new.test_score:.2f}")
    # Where they are swapped, the new model learns them as well as ever, and is `better` by far.
    knows_the_labels = card is not None and bool(labels) and set(labels) <= set(card.labels)
    if found and found.verdict == "better" and knows_the_labels and found.previous_score < old_score / 2:
        signs.append(
            f"{old.name} scored {old_score:.2f} in its day and {found.previous_score:.2f} on today's "
            "labels, as if they were swapped"
        )
    return signs


def _fall_by_chance(winner: Entrant) -> float:
    """Return the points that chance can explain, if the old score was about as uncertain as the new one."""
    gold, given = map(list, zip(*_held_out(winner), strict=True))
    sides = {"new": MethodPredictions([given], deterministic=True)}
    score = estimate(resample(winner.task, gold, sides, winner.folds[0].data.labels)["new"])
    return math.sqrt(2) * (score.high - score.mean)


def _new_rows_unforeseen(winner: Entrant, old: ByPeriod, card: Card) -> list[str]:
    """Return a sign if the rows that are later than the old file score nearer to chance than to its rows.

    Drift wears a model down by degrees, and labels that went wrong in an export do so at once. A row with a
    new label is left out, since no model could have foreseen that.
    """
    task, labels = winner.task, winner.folds[0].data.labels
    rows = [
        (gold, given)
        for gold, given in _held_out(winner)
        if gold["time"] > old.later.last and set(labels_of(gold)) <= set(card.labels)
    ]
    if len(rows) < FEWEST_NEW_ROWS:
        return []
    order = np.random.default_rng(0).permutation(len(rows))
    shuffled = [(gold, rows[other][1]) for (gold, _), other in zip(rows, order, strict=True)]
    today, before = periods.scored(task, labels, rows), old.later.score
    chance = periods.scored(task, labels, shuffled).score
    if today.high >= min((before + chance) / 2, before - LARGEST_FALL):
        return []
    return [
        f"{old.metric} has fallen from {before:.2f} to {today.score:.2f} on the {today.rows:,} new rows of "
        f"{today.dates}, where guessing gives {chance:.2f}, as if their labels were wrong"
    ]


def _score_in_its_day(winner: Entrant, card: Card | None, folder: Path) -> float | None:
    """Score the old model's held-out answers by today's metric, if what was kept of them allows that."""
    task = winner.task
    if not (card and task.has_labels and (folder / GOLD).exists() and (folder / ANSWERS).exists()):
        return None
    if task.focus and task.focus.label not in card.labels:
        return None
    gold = {row["key"]: {"labels": row["gold"]} for row in read_jsonl(folder / GOLD)}
    given = list(read_jsonl(folder / ANSWERS))
    task = (task.usual or task).judged_by(task.metric(), card.labels)
    counts = task.count([gold[row["key"]] for row in given], given, card.labels)
    return task.scores_of(counts.sum(axis=0))[task.metric()]


def _compared(winner: Entrant, old: Best, folder: Path, model: Path, seen: set[int]) -> Previous | None:
    """Compare the winner with the old model on those of today's test rows that can judge both.

    Return None if there are no such rows. `model` is the folder of the model that answers new rows, and
    `seen` has the digests of what it learnt. The interval is over test rows alone, since these are two given
    models, not two methods.
    """
    assert old.run and old.method and old.fingerprint
    task, tested = winner.task, list(_held_out(winner))
    known = {row["key"]: row for row in read_jsonl(folder / ANSWERS)} if (folder / ANSWERS).exists() else {}
    unknown = {key: gold for gold, _ in tested if (key := text_key(gold).hex()) not in known}
    if fresh := {key: gold for key, gold in unknown.items() if seen.isdisjoint(_keys(gold))}:
        known |= zip(fresh, load_for_prepared(model).predict(fresh.values()), strict=True)
    rows = [
        (gold, winner.task.from_kept(known[key], gold) | {"id": gold["id"]}, given)
        for gold, given in tested
        if (key := text_key(gold).hex()) in known
    ]
    if not rows:
        return None
    gold, before, after = map(list, zip(*rows, strict=True))
    sides = {
        "old": MethodPredictions([before], deterministic=True),
        "new": MethodPredictions([after], deterministic=True),
    }
    # The old model may still give a label that the file has dropped.
    labels = list(dict.fromkeys([*winner.folds[0].data.labels, *task.labels_in(before)]))
    scored = resample(task, gold, sides, labels)
    found = compare(scored["old"], scored["new"])
    return Previous(
        name=old.name,
        run=old.run,
        method=old.method,
        fingerprint=old.fingerprint,
        metric=found.metric,
        previous_score=found.baseline_mean,
        score=found.candidate_mean,
        difference=found.difference,
        low=found.low,
        high=found.high,
        verdict=found.verdict,
        rows=len(rows),
        rows_left_out=len(tested) - len(rows),
    )


def _held_out(winner: Entrant) -> Iterator[tuple[Record, Record]]:
    """Yield each test row with the winner's prediction for it."""
    for fold in winner.folds:
        yield from zip(fold.test, fold.predictions, strict=True)


def _keys(record: Record) -> Iterator[int]:
    """Return the two digests by which a row is known: that of its text, and that of its group."""
    return map(drawn_number, (text_key(record), group_key(record)))
