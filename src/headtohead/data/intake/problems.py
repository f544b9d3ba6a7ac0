"""Name what will spoil a result, before any time goes into training."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

from headtohead.data.groups import near_copies
from headtohead.data.intake.dataset import OwnDataset
from headtohead.data.intake.options import NONE
from headtohead.data.intake.pool import LabelCounts, Pool, Problem, sharing
from headtohead.data.intake.reading import collector_paused
from headtohead.data.intake.table import counted
from headtohead.data.intake.tasks import intake_of
from headtohead.data.intake.tasks.base import TaskIntake
from headtohead.data.records import ASIDE, SPLITS, labels_of
from headtohead.data.text import shown
from headtohead.data.words import words_and_signs
from headtohead.errors import UserError

MAX_LENGTH = 512

_SMALL_SPLIT = 0.05
_STRAY_TIMES = 0.01
"""The share of the earliest rows, and of the latest, that may have a mistyped year."""
_EUROPEAN_LETTER = re.compile("[a-zà-ԯ]")
"""A Latin, Greek or Cyrillic letter."""
_GARBLED = re.compile(
    "|".join(
        [
            "\ufffd|锟斤拷",  # What a decoder leaves for lost bytes, and the same once read as GBK.
            "â€|[ÂÃÅÐÑ][\xa0-\xbf]|à[¤-º]",  # UTF-8 read as Windows-1252.
            "вЂ|[A-Za-z]Г[©Ё«®Ї±¶ј¤§]|(?:[РС][°±µ¶·ё»ѕЅїЂЃ‚ѓ‡€Џ]){2}",  # UTF-8 read as Windows-1251.
            "‚Ä[ìîòôúù]|[A-Za-z]√[©®†º∂§±]",  # UTF-8 read as Mac Roman.
            "[à-ÿ]{5}|[À-ÿ]{6}",  # Greek, Cyrillic, Hebrew or Arabic read as Windows-1252.
            "[a-z][³¹¿¾][a-zà-ÿ]",  # Polish or Slovak read as Windows-1252.
        ]
    )
)
_LOST_LETTERS = re.compile(r"(?:(?<!\S)\?+[.,!]? ){3}\?")
"""Four words of question marks, which is what a code page leaves of a script that it lacks."""
_LAST_CELL = re.compile(r"[,;\t|]([^,;\t|\n]+)\n")


def estimate_tokens(text: str) -> int:
    """Estimate how many tokens BERT makes of a text, with the two that it adds.

    A token holds up to eight letters of a Latin, Greek or Cyrillic word, and up to three characters of any
    other word or of a number.
    """
    tokens = 2
    for word in words_and_signs(text):
        token_length = 8 if _EUROPEAN_LETTER.match(word) else 3
        tokens += math.ceil(len(word) / token_length)
    return tokens


def refuse_unusable(dataset: OwnDataset) -> None:
    """Refuse a data set that can give no result at all. A `Problem` only weakens one."""
    path, task = dataset.parts[0].reading.path, intake_of(dataset.options.task)
    if empty := [split for split in SPLITS if not dataset.usable(split)]:
        cure = _how_to_fill_splits(dataset, task)
        raise UserError(f"{path}: no {task.usable_row_noun} falls in {' or '.join(empty)}. {cure}")
    labels = {name for record in dataset.records("train") for name in labels_of(record)}
    if len(labels) < task.fewest_labels:
        found = f"{shown(labels.pop())} is the only label" if labels else "no row has a label"
        raise UserError(f"{path}: {found} in training, so there is nothing to learn. Check --label.")


def _how_to_fill_splits(dataset: OwnDataset, task: TaskIntake) -> str:
    if not task.groups_by_text and dataset.options.group != NONE:
        return "Add rows, or check --group: whole groups go to a split."
    return "Add rows."


def label_counts(dataset: OwnDataset) -> LabelCounts:
    """Return, for each split, the number of rows with each label."""
    return {
        split: Counter(name for record in dataset.records(split) for name in labels_of(record))
        for split in (*SPLITS, ASIDE)
    }


@collector_paused()
def find_problems(
    dataset: OwnDataset,
    max_length: int = MAX_LENGTH,
    count_tokens: Callable[[str], int] = estimate_tokens,
    *,
    in_folds: bool = False,
) -> list[Problem]:
    """Return the data set's problems. `in_folds` says that it will be cross-validated instead of split."""
    task = intake_of(dataset.options.task)
    rows = Pool(dataset, task.text_key)
    counts = label_counts(dataset)
    found: list[Problem] = []
    if in_folds:
        # Every row is both learnt from and tested.
        totals = sum(counts.values(), Counter[str]())
        counts = dict.fromkeys(SPLITS, totals)
    else:
        found += _split_problems(rows, task, _how_to_fill_splits(dataset, task))
    found += _copy_problems(rows, task)
    found += _text_problems(rows, task)
    if rows.is_by_time:
        found += _time_problems(rows)
    found += task.problems(rows, counts)
    if task.cuts_long_texts:
        found += _length_problems(rows, max_length, count_tokens)
    return found


def _time_problems(rows: Pool) -> Iterator[Problem]:
    """Name the rows that lie further beyond nearly all the others than those span, and over a year."""
    times = {
        at: datetime.fromisoformat(one["time"]) for at, one in enumerate(rows.records) if one.get("time")
    }
    in_order = sorted(times.values())
    if not in_order:
        return
    left_out = math.ceil(len(in_order) * _STRAY_TIMES)
    usual = in_order[left_out:-left_out] or in_order
    first, last = usual[0], usual[-1]
    gap = max(last - first, timedelta(days=366))
    if strays := [at for at, time in times.items() if first - time > gap or time - last > gap]:
        yield Problem(
            "stray dates",
            f"{counted(len(strays), 'row')} far from the others, which are from {first:%Y-%m-%d} to "
            f"{last:%Y-%m-%d}: {rows.places(strays)}. Check the year.",
        )


def _split_problems(rows: Pool, task: TaskIntake, cure: str) -> Iterator[Problem]:
    sizes = Counter(rows.splits)
    is_drawn = len(rows.parts) == 1
    empty = [split for split in SPLITS if not sizes[split]]
    small = [split for split in SPLITS if sizes[split] < _SMALL_SPLIT * len(rows.splits)]
    if empty:
        yield Problem("empty split", f"No row falls in {' or '.join(empty)}. {cure}")
    elif small and is_drawn:
        yield Problem(
            "small split", f"Under {_SMALL_SPLIT:.0%} of the rows fall in {' and '.join(small)}. {cure}"
        )
    if not is_drawn:
        groups = sharing([record.get("group") for record in rows.records])
        count, where = rows.clashes(groups, lambda at: rows.splits[at])
        if count:
            what = counted(count, task.group_noun)
            yield Problem(
                "shared groups", f"{what} in more than one split, as at {where}. Keep each in one file."
            )


def _copy_problems(rows: Pool, task: TaskIntake) -> Iterator[Problem]:
    def not_blank(sets: list[list[int]]) -> list[list[int]]:
        return [same for same in sets if rows.texts[same[0]].strip()]

    exact_copies = not_blank(sharing(rows.keys))
    # Only ready-made splits and named groups can part near copies, so they are sought only then.
    may_be_parted = len(rows.parts) > 1 or rows.parts[0].reading.options.group != NONE
    copies = not_blank(near_copies(rows.texts)) if may_be_parted and not task.groups_by_text else exact_copies
    if rows.is_by_time:  # A text that comes again later flatters nothing, as it will in use too.
        earlier = ([at for at in same if rows.splits[at] in ("train", "dev")] for same in copies)
        copies = list(filter(None, earlier))
    count, where = rows.clashes(copies, lambda at: rows.splits[at])
    if count:
        yield Problem(
            "same text across splits",
            f"{counted(count, 'text')} on both sides of a split, whole or nearly, as at {where}. "
            "Duplicates flatter the scores. Keep one of each.",
        )

    count, where = rows.clashes(exact_copies, lambda at: frozenset(task.answers_of(rows.records[at])))
    if count:
        yield Problem(
            "conflicting labels",
            f"{counted(count, 'text')} labelled in more than one way, as at {where}. Make them agree.",
        )


def _text_problems(rows: Pool, task: TaskIntake) -> Iterator[Problem]:
    empty, garbled = [], []
    for at, record in enumerate(rows.records):
        parts = task.texts_of(record)
        if not all(part.strip() for part in parts):
            empty.append(at)
        if any(map(_is_garbled, (*parts, *labels_of(record)))):
            garbled.append(at)
    if empty:
        yield Problem(
            "empty texts",
            f"{counted(len(empty), 'row')}: {rows.places(empty)}. Fill them in, or remove them.",
        )
    if garbled:
        yield Problem(
            "garbled texts",
            f"{counted(len(garbled), 'row')} with signs of a wrong encoding: {rows.places(garbled)}. "
            "Check --encoding, or export them again.",
        )
    if merged := _merged_rows(rows):
        yield Problem(
            "merged rows",
            f"A text seems to hold other rows, labels and all: {rows.places(merged)}. "
            "Close the quote that opens there, or pass --no-quotes.",
        )


def _is_garbled(text: str) -> bool:
    if "???" in text and _LOST_LETTERS.search(text):
        return True
    return not text.isascii() and bool(_GARBLED.search(text))


def _merged_rows(rows: Pool) -> list[int]:
    """Return the texts in which a line ends with a delimiter and a label, as after a stray quote."""
    if not rows.parts[0].reading.options.quotes:
        return []
    labels = {name for record in rows.records for name in labels_of(record)}
    return [
        at for at, text in enumerate(rows.texts) if "\n" in text and labels & set(_LAST_CELL.findall(text))
    ]


def _length_problems(rows: Pool, max_length: int, count_tokens: Callable[[str], int]) -> Iterator[Problem]:
    is_estimate = count_tokens is estimate_tokens
    # Short texts needn't be counted. A character is at most 4 bytes, and so at most 4 tokens of a real
    # tokenizer. In the estimate it is one at most.
    most_tokens_a_character = 1 if is_estimate else 4
    safe_length = (max_length - 2) // most_tokens_a_character
    cut = [
        at
        for at, text in enumerate(rows.texts)
        if len(text) > safe_length and count_tokens(text) > max_length
    ]
    if cut:
        about = "About " if is_estimate else ""
        yield Problem(
            "long texts",
            f"{about}{len(cut):,} of {len(rows.texts):,} will be cut at {max_length} "
            f"tokens: {rows.places(cut)}. Put what matters first, or divide them.",
        )
