"""Which text each id stood for when a file of answers was first read.

An id alone doesn't say what was answered. Row numbers move when a row is deleted, and so do the ids of many
exports. So answers that come without their texts are tied to the texts that their ids had at first.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from headtohead.data.groups import text_key
from headtohead.data.records import Record
from headtohead.files import digest, read_json, write_json


class Ties(BaseModel):
    """It holds only digests, so it can be committed without the data."""

    answers: str = ""
    """Of the answers that were tied. Empty if there are none yet."""
    texts: dict[str, str] = {}
    """Each row's text, by its id."""

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate(read_json(path)) if path.exists() else cls()

    def write(self, path: Path) -> None:
        write_json(path, self.model_dump())

    def rows_have_moved(self, rows: Sequence[Record]) -> bool:
        """Tell whether an id has passed from one row to another, as opposed to a row being edited."""
        now = _texts_by_id(rows)
        texts_then, texts_now = set(self.texts.values()), set(now.values())
        changed = (id_ for id_ in now.keys() & self.texts.keys() if now[id_] != self.texts[id_])
        return any(now[id_] in texts_then or self.texts[id_] in texts_now for id_ in changed)

    def renewed(self, answers: str, rows: Sequence[Record]) -> "Ties":
        """Return the ties for these answers and rows. New answers are tied afresh."""
        if answers != self.answers:
            return Ties(answers=answers, texts=_texts_by_id(rows))
        if self.rows_have_moved(rows):
            return self
        # A row may have been given its label since, and its answer was there all along.
        return Ties(answers=answers, texts=_texts_by_id(rows) | self.texts)

    def as_answered(self, rows: Sequence[Record], ids: Sequence[str]) -> list[Record]:
        """Give each row the one of the answers' `ids` that was tied to its text, or else an empty id."""
        id_of_text = {self.texts.get(digest(id_)): id_ for id_ in ids}
        renamed = []
        for row in rows:
            text = text_key(row).hex()
            # Copies of a text keep their own answers while they keep their ids.
            is_in_place = self.texts.get(digest(row["id"])) == text
            renamed.append(row if is_in_place else row | {"id": id_of_text.get(text, "")})
        return renamed


def _texts_by_id(rows: Sequence[Record]) -> dict[str, str]:
    return {digest(row["id"]): text_key(row).hex() for row in rows}
