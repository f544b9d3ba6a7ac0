"""Choose the columns: as the options say, else by their names, else by their content."""

import difflib
from collections.abc import Collection, Sequence
from functools import cached_property

from headtohead.errors import UserError
from headtohead.intake import names
from headtohead.intake.items import Columns
from headtohead.intake.options import NONE, ReadOptions
from headtohead.intake.profiles import Profile, profile_columns
from headtohead.intake.table import Row, Table, cell_at, shown, some

_LISTED = 12
_TEXT_LEAD = 2
"""How many times more prose a column needs than any other, to be the text on that evidence alone."""
_RIVAL_SHARE = 0.1
"""A subject line has about this much of its body's prose, and a model may have learnt from either."""


class Chooser:
    def __init__(self, table: Table, rows: Sequence[Row], options: ReadOptions) -> None:
        self._table, self._rows, self._options = table, rows, options
        self._folded = [names.fold(name) for name in table.columns]
        self._taken: dict[int, str] = {}

    def choose(self) -> Columns:
        options = self._options
        text, question, id_, group = (self._given(role) for role in ("text", "question", "id", "group"))
        label = self._given_labels()
        is_qa = options.task == "qa" or (
            options.task is None and (question is not None or self._looks_like_qa(text))
        )
        if options.id is None:
            id_ = self._take(self._id(), "id")
        if options.group is None:
            group = self._take(next(iter(self._named(names.GROUP)), None), "group")
        start = None
        if is_qa:
            question = self._one(names.QUESTION, "question") if question is None else question
            if options.label is None:
                label = self._one(names.ANSWER, "label")
            start = self._take(next(iter(self._named(names.START)), None), "start")
            if text is None and self._named(names.CONTEXT):
                text = self._one(names.CONTEXT, "text")
        elif question is not None:
            raise UserError(f"--question is for the task qa, not {options.task}. Leave out one of the two.")
        if text is None:
            text = self._text()
            self._take(text, "text")
        if options.label is None and not is_qa:
            label = self._label()
        return Columns(text, id_, group, question, label, start)

    def rivals(self, text: int) -> list[int]:
        """Once the columns are chosen, the others that might have been meant as the text."""
        no_texts = names.LABEL | names.LIKELY_LABEL | names.GROUP | names.ANSWER | names.ID
        free = [column for column in self._free() if self._folded[column] not in no_texts]
        return [at for at in free if self._profiles[at].prose > self._profiles[text].prose * _RIVAL_SHARE]

    @cached_property
    def _profiles(self) -> list[Profile]:
        return profile_columns(self._rows, len(self._folded))

    def _free(self) -> list[int]:
        return [column for column in range(len(self._folded)) if column not in self._taken]

    def _named(self, among: Collection[str]) -> list[int]:
        """Being the group bars a column from no other role that its name gives it."""
        named = (column for column, name in enumerate(self._folded) if name in among)
        return [column for column in named if self._taken.get(column, "group") == "group"]

    def _take(self, column: int | None, role: str) -> int | None:
        if column is not None:
            other = self._taken.setdefault(column, role)
            if other != role and "group" not in (other, role):
                raise self._error(f"--{other} and --{role} are both {self._list([column])}. Change one.")
        return column

    def _given(self, role: str) -> int | None:
        name = getattr(self._options, role)
        return None if name in (None, NONE) else self._take(self._find(name, role), role)

    def _given_labels(self) -> int | list[int] | None:
        given = self._options.label
        if isinstance(given, str) and "," in given and names.fold(given) not in self._folded:
            given = given.split(",")
        if not isinstance(given, list):
            return self._given("label")
        columns = list(dict.fromkeys(self._find(name, "label") for name in given))
        for column in columns:
            self._take(column, "label")
        return columns

    def _find(self, name: str, role: str) -> int:
        folded = names.fold(name)
        found = [column for column, other in enumerate(self._folded) if other == folded]
        if len(found) > 1:
            found = [column for column in found if self._table.columns[column] == name] or found
        if len(found) > 1:
            raise self._unclear(found, role)
        if not found and folded.isdecimal() and len(folded) < 9 and 1 <= int(folded) <= len(self._folded):
            return int(folded) - 1
        if not found:
            near = difflib.get_close_matches(folded, self._folded, n=1)
            hint = f" Did you mean {self._list([self._folded.index(near[0])])}?" if near else ""
            raise self._error(f"there is no column {shown(name)} for --{role}.{hint} {self._all()}")
        return found[0]

    def _one(self, among: Collection[str], role: str) -> int:
        if len(found := self._named(among)) != 1:
            raise self._unclear(found, role)
        self._take(found[0], role)
        return found[0]

    def _looks_like_qa(self, text: int | None) -> bool:
        has_context = text is not None or self._named(names.CONTEXT | names.TEXT)
        if self._options.label is None:
            return bool(has_context and self._named(names.QUESTION) and self._named(names.ANSWER))
        has_answers = self._options.label == NONE or any(
            self._folded[at] in names.ANSWER for at in self._taken
        )
        return bool(has_answers and self._named(names.CONTEXT) and self._named(names.QUESTION))

    def _id(self) -> int | None:
        if found := self._named(names.ID):
            return min(found, key=lambda column: self._folded[column] != "id")
        if 0 in self._free() and self._folded[0].endswith("_id") and self._folded[0] not in names.GROUP:
            ids = {cell.strip() for _, cells in self._rows if isinstance(cell := cell_at(cells, 0), str)}
            return 0 if len(ids - {""}) == len(self._rows) else None
        return None

    def _text(self) -> int:
        if self._named(names.TEXT):
            return self._one(names.TEXT, "text")
        free = [at for at in self._free() if self._folded[at] not in names.LABEL | names.LIKELY_LABEL]
        prose = {column: self._profiles[column].prose for column in free}
        most = max(prose.values(), default=0)
        close = [column for column in free if most and prose[column] * _TEXT_LEAD > most]
        likely = self._named(names.LIKELY_TEXT)
        found = [column for column in close if column in likely] or close or likely
        if len(found) != 1:
            raise self._unclear(found, "text")
        return found[0]

    def _label(self) -> int | list[int]:
        if self._named(names.LABEL):
            return self._one(names.LABEL, "label")
        profiles = self._profiles
        marks = [column for column in self._free() if profiles[column].marks]
        likely = [column for column in self._named(names.LIKELY_LABEL) if profiles[column].filled]
        if len(likely) == 1 and len(marks) < 2:
            return likely[0]
        found = [column for column in self._free() if profiles[column].could_be_labels]
        if likely:
            found = sorted({*likely, *marks})
        elif len(found) > 1:
            varied = [
                at for at in found if at in marks or len({str(cell_at(r[1], at)) for r in self._rows}) > 1
            ]
            repeating = [at for at in varied if at in marks or profiles[at].variety <= 0.5]
            found = repeating or [at for at in varied if profiles[at].variety < 1]
        elif found and profiles[found[0]].variety == 1 and len(self._rows) >= 20:
            found = []
        if len(found) > 1 and found == marks:
            return marks
        if len(found) != 1:
            several = " For 0/1 columns, list them: --label A,B." if len(marks) > 1 else ""
            raise self._unclear(
                found, "label", several or ("" if found else f" --label {NONE} reads texts alone.")
            )
        return found[0]

    def _list(self, columns: Sequence[int]) -> str:
        def described(column: int) -> str:
            name = self._table.columns[column]
            if name == str(column + 1):
                return f"{name} (such as {shown(str(cell_at(self._rows[0][1], column)))})"
            return shown(name) + (
                f" (number {column + 1})" if self._folded.count(self._folded[column]) > 1 else ""
            )

        return some([*map(described, columns[:_LISTED]), *columns[_LISTED:]], _LISTED)

    def _all(self) -> str:
        return f"The columns are {self._list(range(len(self._folded)))}."

    def _unclear(self, found: Sequence[int], role: str, more: str = "") -> UserError:
        if found:
            return self._error(
                f"the {role} could be in any of {self._list(found)}. Choose with --{role}.{more}"
            )
        return self._error(f"no column looks like the {role}. {self._all()} Choose with --{role}.{more}")

    def _error(self, message: str) -> UserError:
        return self._table.error(self._table.layout.get("header") or self._rows[0][0], message)
