"""A row of any data set, as a dict: its `id`, its texts, its answer, and perhaps its `group` and `time`."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from headtohead.data.text import shown, some
from headtohead.errors import UserError

Record = dict[str, Any]
SPLITS = ("train", "dev", "test")
ASIDE = "aside"
"""Where a split by time puts the rows that no run may learn or be tested on. Only a refit learns them."""


def labels_of(record: Record) -> Sequence[str]:
    """Return a record's labels, whether it has one, several or none."""
    if record.get("label") is not None:
        return (record["label"],)
    return record.get("labels") or ()


def day_of(time: str) -> str:
    """Return the date of a record's `time`, which is in UTC and in ISO form."""
    return time.partition("T")[0]


def match(gold: Sequence[Record], predictions: Sequence[Record], source: object) -> list[Record]:
    """Return the predictions in the order of the gold records. `source` names them in an error."""
    gold_ids = [record["id"] for record in gold]
    if [record["id"] for record in predictions] == gold_ids:
        return list(predictions)
    by_id = {record["id"]: record for record in predictions}
    wanted = set(gold_ids)
    if by_id.keys() == wanted and len(by_id) == len(predictions):
        return [by_id[id_] for id_ in gold_ids]
    times = Counter(record["id"] for record in predictions)
    faults = {
        "Missing": [id_ for id_ in gold_ids if id_ not in by_id],
        "Extra": [id_ for id_ in by_id if id_ not in wanted],
        "Repeated": [id_ for id_, count in times.items() if count > 1],
    }
    named = " ".join(f"{fault} ids: {some(list(map(shown, ids)))}." for fault, ids in faults.items() if ids)
    raise UserError(f"{source} doesn't match the gold records. {named} Give one prediction for each gold id.")
