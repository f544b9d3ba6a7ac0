"""Choose the columns: as the options say, else by their names, else by their content."""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from headtohead.data.intake import names, spellings
from headtohead.data.intake.options import NONE, ReadOptions
from headtohead.data.intake.table import RawTable, Row, Unusable, cell_at
from headtohead.data.text import shown, some
from headtohead.errors import UserError

_LISTED_COLUMNS = 12
_TEXT_LEAD = 2
"""How many times more prose a column needs than any other, to be the text on that evidence alone."""
_RIVAL_SHARE = 0.1
"""The share of the text's prose from which another column is pointed out. A subject line has about this."""
_LABEL_VARIETY = 0.5
"""With this variety or less, a column's values repeat as labels do."""
_STRAY_SHARE = 0.2
"""The share of a 0/1 column's cells that may be mistakes, which reading the column will then name."""
_SAMPLE_CELLS = 100_000
_SAMPLE_ROWS = 2000
_GOLDEN_RATIO = 0.618034
_LETTER = re.compile(r"[^\W\d_]")
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}([ T].*)?")
_PAIR_ENDING = re.compile(r"_?\d$|_[ab]$|^(premise|hypothesis)$")
"""What sets apart the names of two texts that are labelled together, such as `text_a` and `text_b`."""
_SPLIT_NAMES = frozenset(("train", "training", "dev", "val", "valid", "validation", "test", "testing"))
_LABEL_NAMES = names.LABEL | names.LIKELY_LABEL


@dataclass(frozen=True)
class Columns:
    """The position of the column, or columns, that each role has."""

    text: list[int]
    """May be empty in a file that is only scored."""
    id: int | None
    group: int | None
    question: int | None
    label: int | list[int] | None
    """One column of labels or answers, or a list of 0/1 columns."""
    start: int | None
    """Where each answer starts in its context."""
    time: int | None

    def as_options(self, table: RawTable) -> dict[str, Any]:
        """Return the options that choose these columns again."""
        folded = [names.fold(name) for name in table.columns]
        times = Counter(folded)

        def spelled(column: int | None) -> str:
            if column is None:
                return NONE
            is_ambiguous = times[folded[column]] > 1 or folded[column] == NONE
            return str(column + 1) if is_ambiguous else table.columns[column]

        return {
            "text": ",".join(map(spelled, self.text)) or None,
            "label": list(map(spelled, self.label)) if isinstance(self.label, list) else spelled(self.label),
            "question": None if self.question is None else spelled(self.question),
            "id": spelled(self.id),
            "group": spelled(self.group),
            "time": None if self.time is None else spelled(self.time),
        }

    @property
    def label_columns(self) -> list[int]:
        if self.label is None:
            return []
        return self.label if isinstance(self.label, list) else [self.label]

    @property
    def used(self) -> set[int | None]:
        return {*self.text, self.id, self.group, self.question, self.start, self.time, *self.label_columns}


class Chooser:
    """Gives each role its column, and refuses where the choice is unclear. The task says which it needs.

    `answer_names` is given for a file that is only scored, and so needs no texts. It holds the sets of
    names that the column of answers may have, the likeliest first.
    """

    def __init__(
        self,
        table: RawTable,
        rows: Sequence[Row],
        options: ReadOptions,
        answer_names: Sequence[Collection[str]] = (),
    ) -> None:
        if not rows:
            raise UserError(f"{table.path} has no rows of data. It needs a row for each text.")
        self.table = table
        self.rows = rows
        self.options = options
        self.is_scored = bool(answer_names)
        self._answer_names = answer_names
        self._folded = [names.fold(name) for name in table.columns]
        self._roles: dict[int, str] = {}

    def given_columns(self) -> Columns:
        """Take the columns that the options name, and those that are found alike for every task."""
        text = self._given_list("text")
        label = self._given_labels()
        question = self._given("question")
        id_ = self._given("id")
        group = self._given("group")
        time = self._given("time")
        if self.options.id is None:
            id_ = self._take(self._guess_id(), "id")
        if self.options.group is None:
            group = self.take_first(names.GROUP, "group")
        if self.is_scored and label is None:
            label = self._scored_answers()
        return Columns(text, id_, group, question, label, start=None, time=time)

    def rivals(self, columns: Columns) -> list[str]:
        """If the texts' column is a guess, return the names of the free columns that hold prose too."""
        if self.options.text:
            return []
        other_roles = _LABEL_NAMES | names.GROUP | names.ANSWER | names.ID
        free = [column for column in self._free() if self._folded[column] not in other_roles]
        least_prose = self._profiles[columns.text[0]].prose * _RIVAL_SHARE
        return [self.table.columns[column] for column in free if self._profiles[column].prose > least_prose]

    def find(self, name: str, role: str) -> int:
        """Return the column that the user means by a name or a number."""
        folded = names.fold(name)
        found = [column for column, other in enumerate(self._folded) if other == folded]
        if len(found) > 1:
            found = [column for column in found if self.table.columns[column] == name] or found
        if len(found) > 1:
            raise self._unclear(found, role)
        if found:
            return found[0]
        if folded.isdecimal() and len(folded) < 9 and 1 <= int(folded) <= len(self._folded):
            return int(folded) - 1
        near = difflib.get_close_matches(folded, self._folded, n=1)
        hint = f" Did you mean {self._listed([self._folded.index(near[0])])}?" if near else ""
        raise self._error(f"there is no column {shown(name)} for --{role}.{hint} {self._all_listed()}")

    @cached_property
    def _profiles(self) -> list["Profile"]:
        return _profile_columns(self.rows, len(self._folded))

    def _free(self) -> list[int]:
        return [column for column in range(len(self._folded)) if column not in self._roles]

    def called(self, among: Collection[str]) -> list[int]:
        """Return the columns that have one of these names."""
        return [column for column, name in enumerate(self._folded) if name in among]

    def named(self, among: Collection[str]) -> list[int]:
        """Return the free columns that have one of these names. The group may take a second role."""
        return [column for column in self.called(among) if self._roles.get(column) in (None, "group")]

    def take_first(self, among: Collection[str], role: str) -> int | None:
        """Give the role to the first column that has one of these names, if there is any."""
        return self._take(next(iter(self.named(among)), None), role)

    def _take(self, column: int | None, role: str) -> int | None:
        """Give the column the role, and return it."""
        if column is not None:
            earlier = self._roles.setdefault(column, role)
            if earlier != role and "group" not in (earlier, role):
                raise self._error(f"--{earlier} and --{role} are both {self._listed([column])}. Change one.")
        return column

    def take_only(self, among: Collection[str], role: str) -> int:
        """Give the role to the one column that has one of these names."""
        found = self.named(among)
        if len(found) != 1:
            raise self._unclear(found, role)
        self._take(found[0], role)
        return found[0]

    def _given(self, role: str) -> int | None:
        name = getattr(self.options, role)
        if name in (None, NONE):
            return None
        return self._take(self.find(name, role), role)

    def _given_list(self, role: str) -> list[int]:
        given = getattr(self.options, role) or []
        if isinstance(given, str):
            is_one_name = names.fold(given) in self._folded
            given = [given] if is_one_name else given.split(",")
        columns = list(dict.fromkeys(self.find(name, role) for name in given))
        for column in columns:
            self._take(column, role)
        return columns

    def _given_labels(self) -> int | list[int] | None:
        if self.options.label in (None, NONE):
            return None
        columns = self._given_list("label")
        if len(columns) == 1 and isinstance(self.options.label, str):
            return columns[0]
        return columns

    def _scored_answers(self) -> int | None:
        """Return the one column with the likeliest name, or else the only free one."""
        found = self._free()
        for among in self._answer_names:
            if named := self.named(among):
                found = named
                break
        return self._take(found[0], "label") if len(found) == 1 else None

    def _guess_id(self) -> int | None:
        """Return a column named like an id, or else a first column such as `ticket_id` that never repeats."""
        if found := self.named(names.ID):
            plainly_named = [column for column in found if self._folded[column] == "id"]
            return (plainly_named or found)[0]
        if 0 in self._free() and self._folded[0].endswith("_id") and self._folded[0] not in names.GROUP:
            first_cells = [cell_at(cells, 0) for _, cells in self.rows]
            ids = {cell.strip() for cell in first_cells if isinstance(cell, str)} - {""}
            if len(ids) == len(self.rows):
                return 0
        return None

    def guess_text(self, likeliest: Collection[str] = ()) -> list[int]:
        """Take the column of texts, by its name or else by its content. A scored file may have none."""
        try:
            for among in (likeliest, names.TEXT):
                if self.named(among):
                    return [self.take_only(among, "text")]
            return [self._take_wordiest()]
        except UserError:
            if self.is_scored:
                return []
            raise

    def _take_wordiest(self) -> int:
        free = [column for column in self._free() if self._folded[column] not in _LABEL_NAMES]
        prose = {column: self._profiles[column].prose for column in free}
        most_prose = max(prose.values(), default=0)
        wordiest = [column for column in free if prose[column] * _TEXT_LEAD > most_prose]
        likely = self.named(names.LIKELY_TEXT)
        found = [column for column in wordiest if column in likely] or wordiest or likely
        # One of a pair, such as `text_a`, is not the text while the other is there too.
        stems = {column: _PAIR_ENDING.sub("", self._folded[column]) for column in free if prose[column]}
        if len(found) == 1 and stems.get(found[0]):
            found = [column for column, stem in stems.items() if stem == stems[found[0]]]
        if len(found) != 1:
            raise self._unclear(found, "text", " --text A,B reads several as one." if found else "")
        self._take(found[0], "text")
        return found[0]

    def guess_label(self, takes_all_marks: Callable[[Sequence[Row], list[int]], bool]) -> int | list[int]:
        """Return the column of labels, or the 0/1 columns. The task says whether it can take all of those."""
        if self.named(names.LABEL):
            return self.take_only(names.LABEL, "label")
        marks = [column for column in self._free() if self._profiles[column].is_marks]
        likely = [column for column in self.named(names.LIKELY_LABEL) if self._profiles[column].is_filled]
        if len(likely) == 1 and len(marks) < 2:
            return likely[0]
        found = sorted({*likely, *marks}) if likely else self._label_like(marks)
        if len(found) == 1:
            return found[0]
        # A 0/1 column such as `sentiment` is more likely the whole label than one label among flags.
        if found and found == marks and (not likely or takes_all_marks(self.rows, marks)):
            return marks
        if len(marks) > 1:
            hint = " For 0/1 columns, list them: --label A,B."
        elif found:
            hint = ""
        elif len(self._folded) == 1:
            hint = (
                " If each class has a file of its own, make one table of them, with a `text` column and a "
                f"`label` column. --label {NONE} reads texts alone."
            )
        else:
            hint = f" --label {NONE} reads texts alone."
        raise self._unclear(found, "label", hint)

    def _label_like(self, marks: list[int]) -> list[int]:
        """Return the free columns whose content is most like labels."""
        profiles = self._profiles
        found = [column for column in self._free() if profiles[column].could_be_labels]
        if len(found) == 1:
            never_repeats = profiles[found[0]].variety == 1 and len(self.rows) >= 20
            return [] if never_repeats else found
        varied = [column for column in found if column in marks or self._varies(column)]
        repeating = [at for at in varied if at in marks or profiles[at].variety <= _LABEL_VARIETY]
        return repeating or [column for column in varied if profiles[column].variety < 1]

    def _varies(self, column: int) -> bool:
        return len({str(cell_at(cells, column)) for _, cells in self.rows}) > 1

    def require_only_label(self, label: int) -> None:
        """Refuse if another column could be the label too, since a name doesn't show who filled it in."""
        found = {label}
        for column in self._free():
            profile = self._profiles[column]
            is_named = self._folded[column] in _LABEL_NAMES and profile.is_filled
            repeats = profile.could_be_labels and profile.distinct > 1 and profile.variety <= _LABEL_VARIETY
            if is_named or repeats:
                found.add(column)
        if len(found) > 1:
            why = " The export holds what was imported as well as what the annotators chose."
            raise self._unclear(sorted(found), "label", why)

    def _listed(self, columns: Sequence[int]) -> str:
        described = [self._described(column) for column in columns[:_LISTED_COLUMNS]]
        return some([*described, *columns[_LISTED_COLUMNS:]], _LISTED_COLUMNS)

    def _described(self, column: int) -> str:
        name, number = self.table.columns[column], column + 1
        if name == str(number):
            _, first_cells = self.rows[0]
            return f"{name} (such as {shown(str(cell_at(first_cells, column)))})"
        if self._folded.count(self._folded[column]) > 1:
            return f"{shown(name)} (number {number})"
        return shown(name)

    def _all_listed(self) -> str:
        return f"The columns are {self._listed(range(len(self._folded)))}."

    def _unclear(self, found: Sequence[int], role: str, hint: str = "") -> UserError:
        if found:
            fault = f"the {role} could be in any of {self._listed(found)}."
        else:
            fault = f"no column looks like the {role}. {self._all_listed()}"
        return self._error(f"{fault} Choose with --{role}.{hint}")

    def _error(self, message: str) -> UserError:
        first_number, _ = self.rows[0]
        return self.table.error(self.table.layout.get("header") or first_number, message)


@dataclass(frozen=True)
class Profile:
    """What a sample of a column's cells says about its role."""

    is_filled: bool
    prose: float
    """Bytes per row, counting each phrase once. Labels score low, as they repeat."""
    distinct: int
    """How many different values there are, counting each label of a list."""
    variety: float
    """Distinct values over all values. It is 1 if nothing repeats."""
    is_marks: bool
    """Whether the cells are 0 and 1, yes and no, or the like."""
    could_be_labels: bool


def _profile_columns(rows: Sequence[Row], width: int) -> list[Profile]:
    size = max(min(_SAMPLE_ROWS, _SAMPLE_CELLS // max(width, 1)), 20)
    if len(rows) > size:
        # The sample is spread over the file, which may be sorted. Steps of the golden ratio fall in
        # with no pattern of rows.
        picks = {int(step * _GOLDEN_RATIO % 1 * len(rows)) for step in range(size)}
        rows = [rows[at] for at in sorted(picks)]
    return [_profile([cell_at(cells, column) for _, cells in rows]) for column in range(width)]


def _profile(cells: Sequence[object]) -> Profile:
    strings = [cell.strip() for cell in cells if isinstance(cell, str) and not isinstance(cell, Unusable)]
    texts = [text for text in strings if text]
    lists = [cell for cell in cells if isinstance(cell, list)]
    distinct_texts = set(texts)
    values = [part for text in texts for part in spellings.rough_labels(text[:1000])]
    values += [item for items in lists for item in items if isinstance(item, str)]
    names_splits = len(distinct_texts) > 1 and all(text.lower() in _SPLIT_NAMES for text in distinct_texts)
    holds_dates = bool(texts) and all(map(_DATE.fullmatch, distinct_texts))
    phrases = (
        set() if holds_dates else {part for text in distinct_texts for part in spellings.rough_labels(text)}
    )
    prose_bytes = sum(len(phrase.encode(errors="replace")) for phrase in phrases if _LETTER.search(phrase))
    distinct = len(set(values))
    return Profile(
        is_filled=bool(texts or lists),
        prose=prose_bytes / len(cells),
        distinct=distinct,
        variety=distinct / len(values) if values else 1,
        is_marks=not lists and _are_marks(texts),
        could_be_labels=bool(values) and not names_splits and not holds_dates,
    )


def _are_marks(texts: Sequence[str]) -> bool:
    """Return whether the cells are marks, but for a few mistakes. A number that recurs is a third class."""
    strays = Counter(text for text in texts if spellings.mark(text) is None)
    has_third_class = any(text.isdecimal() and count > 1 for text, count in strays.items())
    return bool(texts) and strays.total() <= _STRAY_SHARE * len(texts) and not has_third_class
