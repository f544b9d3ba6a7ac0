"""Name what will spoil a result, before any time goes into training."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from headtohead.data.groups import near_copies
from headtohead.data.intake import entities, names
from headtohead.data.intake.giveaways import find_giveaways
from headtohead.data.intake.options import LABEL_TASKS, NONE
from headtohead.data.intake.reading import collector_paused
from headtohead.data.intake.splitting import OwnDataset
from headtohead.data.intake.table import HEAD_ROWS, counted
from headtohead.data.records import ASIDE, SPLITS, labels_of
from headtohead.data.text import shown, some
from headtohead.data.words import words_and_signs
from headtohead.errors import UserError

MAX_LENGTH = 512
RARE_BELOW = 5
"""With fewer test rows than this, one mistake moves a label's F1 by ten points or more."""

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


@dataclass(frozen=True)
class Problem:
    kind: str
    message: str

    def __str__(self) -> str:
        return f"{self.kind.capitalize()}. {self.message}"


class Pool:
    """The rows of a data set's files, end to end, for comparing them and for saying where each is."""

    def __init__(self, dataset: OwnDataset) -> None:
        self.parts = dataset.parts
        self.records = [record for part in self.parts for record in part.reading.records]
        self.splits = [split for part in self.parts for split in part.splits]
        self.keys = [key for part in self.parts for key in part.keys]
        self.is_qa = dataset.options.task == "qa"
        self.is_by_time = bool(dataset.options.time)
        self.texts: list[str] = [record["context" if self.is_qa else "text"] for record in self.records]

    def place(self, at: int) -> str:
        """Say where the user finds the row at this position, as in "test.csv line 4"."""
        for part in self.parts:
            if at < len(part.splits):
                break
            at -= len(part.splits)
        reading = part.reading
        # A line of CAIL is a whole document, and a SQuAD file is often one line.
        if reading.kind in ("CAIL", "SQuAD"):
            place = f"id {shown(reading.records[at]['id'])}"
        else:
            place = f"{reading.unit} {reading.numbers[at]}"
        if len(self.parts) == 1:
            return place
        file_names = [other.reading.path.name for other in self.parts]
        is_name_unique = file_names.count(reading.path.name) == 1
        return f"{reading.path.name if is_name_unique else reading.path} {place}"

    def places(self, rows: Sequence[int]) -> str:
        """Say where the first five rows are, and count the rest."""
        return some([*map(self.place, rows[:5]), *rows[5:]])

    def clashes(self, sets: Iterable[list[int]], value: Callable[[int], Hashable]) -> tuple[int, str]:
        """Count the sets of rows that disagree on a value, and say where the first few pairs are."""
        pairs = []
        for first, *others in sets:
            differing = next((at for at in others if value(at) != value(first)), None)
            if differing is not None:
                pairs.append((first, differing))
        return len(pairs), "; ".join(f"{self.place(one)} and {self.place(other)}" for one, other in pairs[:3])


def sharing(keys: Sequence[Hashable]) -> list[list[int]]:
    """Return the sets of two or more positions that have the same key. None counts as no key."""
    times = Counter(keys)
    sets: defaultdict[Hashable, list[int]] = defaultdict(list)
    for at, key in enumerate(keys):
        if key is not None and times[key] > 1:
            sets[key].append(at)
    return list(sets.values())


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
    path, task = dataset.parts[0].reading.path, dataset.options.task
    if empty := [split for split in SPLITS if not dataset.usable(split)]:
        what = "question with an answer" if task == "qa" else "row"
        raise UserError(f"{path}: no {what} falls in {' or '.join(empty)}. {_how_to_fill_splits(dataset)}")
    labels = {name for record in dataset.records("train") for name in labels_of(record)}
    fewest_labels = 2 if task == "classify" else 1
    if task in LABEL_TASKS and len(labels) < fewest_labels:
        found = f"{shown(labels.pop())} is the only label" if labels else "no row has a label"
        raise UserError(f"{path}: {found} in training, so there is nothing to learn. Check --label.")


def _how_to_fill_splits(dataset: OwnDataset) -> str:
    if dataset.options.task != "qa" and dataset.options.group != NONE:
        return "Add rows, or check --group: whole groups go to a split."
    return "Add rows."


def label_counts(dataset: OwnDataset) -> dict[str, Counter[str]]:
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
    rows = Pool(dataset)
    counts = label_counts(dataset)
    found: list[Problem] = []
    if in_folds:
        # Every row is both learnt from and tested.
        totals = sum(counts.values(), Counter[str]())
        counts = dict.fromkeys(SPLITS, totals)
    else:
        found += _split_problems(rows, _how_to_fill_splits(dataset))
    found += _copy_problems(rows)
    found += _text_problems(rows)
    if rows.is_by_time:
        found += _time_problems(rows)
    if rows.is_qa:
        found += _answer_problems(rows)
    elif dataset.options.task in LABEL_TASKS:
        found += _giveaway_problems(rows)
        found += _label_problems(rows, counts)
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


def _split_problems(rows: Pool, cure: str) -> Iterator[Problem]:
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
            what = counted(count, "passage" if rows.is_qa else "group")
            yield Problem(
                "shared groups", f"{what} in more than one split, as at {where}. Keep each in one file."
            )


def _copy_problems(rows: Pool) -> Iterator[Problem]:
    def not_blank(sets: list[list[int]]) -> list[list[int]]:
        return [same for same in sets if rows.texts[same[0]].strip()]

    exact_copies = not_blank(sharing(rows.keys))
    # Only ready-made splits and named groups can part near copies, so they are sought only then.
    may_be_parted = len(rows.parts) > 1 or rows.parts[0].reading.options.group != NONE
    copies = not_blank(near_copies(rows.texts)) if may_be_parted and not rows.is_qa else exact_copies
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

    def gold(at: int) -> frozenset[str]:
        record = rows.records[at]
        if rows.is_qa:
            return frozenset(answer["text"] for answer in record["answers"])
        return frozenset(labels_of(record))

    count, where = rows.clashes(exact_copies, gold)
    if count:
        yield Problem(
            "conflicting labels",
            f"{counted(count, 'text')} labelled in more than one way, as at {where}. Make them agree.",
        )


def _text_problems(rows: Pool) -> Iterator[Problem]:
    empty, garbled = [], []
    for at, (text, record) in enumerate(zip(rows.texts, rows.records, strict=True)):
        parts = [text, record["question"]] if rows.is_qa else [text]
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


def _giveaway_problems(rows: Pool) -> Iterator[Problem]:
    giveaways = find_giveaways(rows.texts, [labels_of(record) for record in rows.records])
    if giveaways:
        examples = [
            f"phrases such as {shown(one.phrase)} ({rows.place(one.row)}) mark {one.share:.0%} of the rows "
            f"of {shown(one.label)}"
            for one in giveaways
        ]
        yield Problem(
            "label given away",
            f"A signature or a tag gives the label away: {some(examples, 3)}. A model will read "
            "those instead of the message. Remove them, unless new texts will have them too.",
        )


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


def _label_problems(rows: Pool, counts: dict[str, Counter[str]]) -> Iterator[Problem]:
    labels = sorted(set().union(*counts.values()))
    if not labels:
        yield Problem("no label", "No row has a label. Check --label.")
    # One label that some rows have and others lack is a task of yes or no.
    if len(labels) == 1 and all(map(labels_of, rows.records)):
        yield Problem("one label", f"{shown(labels[0])} is the only label. Check --label.")
    if entities.are_tags(" ".join(labels_of(record)) for record in rows.records[:HEAD_ROWS]):
        yield Problem(
            "entity tags",
            f"The labels, such as {some(list(map(shown, labels)), 3)}, are tags. {entities.WAY_FORWARD}",
        )
    if unseen := [shown(name) for name in labels if not counts["train"][name]]:
        if rows.is_by_time:
            why = "came too late for the tested models, which lowers the scores. The final model learns all."
        else:
            why = "can't be learnt. Add training rows, or correct them."
        yield Problem("labels missing from training", f"{some(unseen)} {why}")
    rare = sorted((counts["test"][name], name) for name in labels if counts["test"][name] < RARE_BELOW)
    if rare:
        yield Problem(
            "rare labels",
            f"{counted(len(rare), 'label')} with under {RARE_BELOW} test rows, too few to score: "
            f"{some([f'{shown(name)} ({count})' for count, name in rare])}. Add rows, or merge labels.",
        )
    if alike := sharing([names.fold_label(label) for label in labels]):
        sets = some([" and ".join(shown(labels[at]) for at in same[:3]) for same in alike])
        yield Problem(
            "similar labels", f"These count as different labels: {sets}. If they are one, spell them alike."
        )


def _answer_problems(rows: Pool) -> Iterator[Problem]:
    answers = [record["answers"] for record in rows.records]
    if lacking := [at for at, given in enumerate(answers) if not given]:
        yield Problem(
            "no answer",
            f"{counted(len(lacking), 'question')}: {rows.places(lacking)}. They are left out of every run.",
        )
    if lost := [at for at, given in enumerate(answers) if any(one["start"] is None for one in given)]:
        yield Problem(
            "answers not in the context",
            f"{counted(len(lost), 'question')}: {rows.places(lost)}. Copy each answer from its context.",
        )
