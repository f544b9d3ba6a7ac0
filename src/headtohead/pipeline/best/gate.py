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
from headtohead.data.records import Record
from headtohead.errors import HeadToHeadError
from headtohead.experiment.best import Best, Previous
from headtohead.files import FORMAT, read_jsonl, write_jsonl
from headtohead.inference.card import Card, read_model_card
from headtohead.inference.model import load_for_prepared
from headtohead.pipeline.best.file_changes import file_changes, learnt_file
from headtohead.pipeline.best.new_rows import new_rows, signs_of_wrong_labels
from headtohead.pipeline.best.picking import Entrant
from headtohead.scoring.verdicts import MethodPredictions, compare, estimate, resample, wording

SEEN = "seen.safetensors"
"""The digests of the rows that a model has learnt."""
HELD_OUT = "held-out"
"""The folder for what only the gate needs of a model. It stays in models/history.

It holds the right answers of the model's file, its method's held-out answers, and its first fold's model.
"""
GOLD = f"{HELD_OUT}/gold.jsonl"
ANSWERS = f"{HELD_OUT}/answers.jsonl"
STAND_IN = f"{HELD_OUT}/model"

OTHER_TASK = "it was for another task"
ALL_LEARNT = "it had learnt from all of today's test rows"
"""Of the reasons why two models are not compared, these two also hold the new one back."""

LARGEST_FALL = 5.0
"""The points by which the held-out score may fall between two files, or more if chance explains it."""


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
    """Fill in how today's pick `new` compares with the installed model `old`, which lies in `folder`.

    That sets `new.previous` to the verdict, or `new.not_compared` to why there is none. It then sets
    `new.held` to the reason for holding the new model back, or to None if it may be installed.
    """
    new.previous, new.not_compared = None, None
    if old.dataset != new.dataset:
        new.not_compared, new.held = f"it was for {old.dataset}", None
        return
    new.gate_used_test_rows = True
    card = None
    try:
        card = read_model_card(folder)
        if card.task != winner.task.name:
            new.not_compared = OTHER_TASK
        else:
            seen = set(load_file(_stand_in(folder) / SEEN)["rows"].tolist())
            # Release 0.1 didn't note the number of rows, so the number of digests stands in for it. A model
            # of that release learnt four fifths of the rows, and has one or two digests for each.
            old = old.model_copy(update={"rows": old.rows or len(seen)})
            if new.by_period and not old.by_period:
                new.not_compared = "it was tested on rows from the time that it learnt, which flatters it"
            else:
                new.previous = _compared(winner, old, folder, seen)
                new.not_compared = None if new.previous else ALL_LEARNT
    except (HeadToHeadError, OSError, SafetensorError) as error:
        warn(f"The previous best model can't be loaded. {error}")
        new.not_compared = "it can't be loaded"
    new.held = _reason_to_hold(new, winner, old, card, folder)


def _reason_to_hold(new: Best, winner: Entrant, old: Best, card: Card | None, folder: Path) -> str | None:
    """Return the first reason to hold the new model back, or None if there is none.

    `card` is the old model's, or None if that can't be read.
    """
    if card and new.not_compared == OTHER_TASK:
        return f"the file now asks for {winner.task.name}, and {old.name} is a {card.task} model"
    # A verdict on today's labels says little where they have gone wrong, so the file's changes come first.
    signs = file_changes(learnt_file(folder / GOLD, old, card), winner.folds[0].data)
    signs += _score_changes(new, winner, old, card, folder)
    if signs:
        return f"the file has changed too much since {old.name} learnt it: {'; '.join(signs)}"
    if new.not_compared == ALL_LEARNT:
        return f"{old.name} has learnt from all of today's test rows, so the two can't be compared"
    found = new.previous
    if found and found.verdict == "worse":
        return wording.against_previous(found.verdict, str(old.name), found.rows, found)
    return None


def _stand_in(folder: Path) -> Path:
    """Return the folder of the model that answers new rows for the one in `folder`.

    That is the model itself, unless it was trained again on all rows.
    """
    return folder / STAND_IN if (folder / STAND_IN).exists() else folder


def _score_changes(new: Best, winner: Entrant, old: Best, card: Card | None, folder: Path) -> list[str]:
    """Return the signs of wrong labels that show even if the two files have no text in common."""
    old_score = old.test_score if old.metric == new.metric else _score_in_its_day(winner, card, folder)
    if old_score is None:
        return []
    found, labels = new.previous, winner.folds[0].data.labels
    if found and found.verdict == "worse":
        return []  # That verdict is the plainer reason.
    signs = _falls(new, winner, old, old_score, card, folder)
    # Where labels are swapped, the new model learns them as well as ever, and is `better` by far.
    knows_the_labels = card is not None and bool(labels) and set(labels) <= set(card.labels)
    if found and found.verdict == "better" and knows_the_labels and found.previous_score < old_score / 2:
        signs.append(
            f"{old.name} scored {old_score:.2f} in its day and {found.previous_score:.2f} on today's "
            "labels, as if they were swapped"
        )
    return signs


def _falls(
    new: Best, winner: Entrant, old: Best, old_score: float, card: Card | None, folder: Path
) -> list[str]:
    """Return a sign if the score has fallen as it does when labels are garbled.

    Both models score badly on such labels, so the verdict alone would be `unclear`. Where the rows are split
    by time, a lower score on later rows is no fault, as the new model is needed most after a drift.
    """
    assert new.test_score is not None
    if new.by_period:
        if not (old.by_period and card):
            return []
        old_texts = {key for key, _ in learnt_file(folder / GOLD, old, card).answers}
        if rows := new_rows(winner, old.by_period, old_texts):
            return signs_of_wrong_labels(winner, rows, old.by_period, card.labels, LARGEST_FALL)
    if old_score - new.test_score > max(LARGEST_FALL, _fall_by_chance(winner)):
        return [f"{new.metric} has fallen from {old_score:.2f} to {new.test_score:.2f}"]
    return []


def _fall_by_chance(winner: Entrant) -> float:
    """Return the points that chance can explain, if the old score was about as uncertain as the new one."""
    gold, given = map(list, zip(*_held_out(winner), strict=True))
    sides = {"new": MethodPredictions([given], deterministic=True)}
    score = estimate(resample(winner.task, gold, sides, winner.folds[0].data.labels)["new"])
    return math.sqrt(2) * (score.high - score.mean)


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


def _compared(winner: Entrant, old: Best, folder: Path, seen: set[int]) -> Previous | None:
    """Compare the winner with the old model on those of today's test rows that can judge both.

    Return None if there are no such rows. `seen` has the digests of the rows that the old model's stand-in
    learnt. The interval is over test rows alone, since these are two given models, not two methods.
    """
    assert old.run and old.method and old.fingerprint
    task, tested = winner.task, list(_held_out(winner))
    keys = [text_key(gold).hex() for gold, _ in tested]
    # The old model's answers: those that were kept from its own file, and its stand-in's for new rows.
    known = {row["key"]: row for row in read_jsonl(folder / ANSWERS)} if (folder / ANSWERS).exists() else {}
    unknown = {key: gold for key, (gold, _) in zip(keys, tested, strict=True) if key not in known}
    if fresh := {key: gold for key, gold in unknown.items() if seen.isdisjoint(_keys(gold))}:
        known |= zip(fresh, load_for_prepared(_stand_in(folder)).predict(fresh.values()), strict=True)
    rows = [
        (gold, task.from_kept(known[key], gold) | {"id": gold["id"]}, given)
        for key, (gold, given) in zip(keys, tested, strict=True)
        if key in known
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
