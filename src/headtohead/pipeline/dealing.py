"""Deal a data set's folds, and remember them in the workspace, so that a new row moves no old one."""

from collections.abc import Hashable, Sequence

from headtohead.data.folds import ROUNDS, Place, deal, split_of
from headtohead.data.groups import COPIES, group_key, text_key
from headtohead.data.records import SPLITS, Record, labels_of
from headtohead.errors import UserError
from headtohead.experiment.workspace import Workspace
from headtohead.files import digest, read_json, write_json


def deal_folds(
    workspace: Workspace, name: str, records: Sequence[Record], units: Sequence[Hashable]
) -> list[Place]:
    """Return each record's place in the folds.

    A row that was dealt before is known again by its group, or else by its text, wherever it now stands.
    """
    settings, ledger = workspace.experiment.params.datasets[name], workspace.folds(name)
    assert settings.folds
    dealing = settings.model_dump(include={"folds", "split_seed", "split_by"})
    before = read_json(ledger) if ledger.exists() else {}
    known: dict[str, Place] = before["places"] if before.get("dealing") == dealing else {}
    keys = [_key(record, by_group=dealing.get("split_by") != "sentence") for record in records]
    earlier = {number: known[key] for number, key in enumerate(keys) if key in known}
    places = deal(units, list(map(labels_of, records)), settings.folds, settings.split_seed, earlier)
    _require_rows(name, set(places), settings.folds)
    write_json(ledger, {"dealing": dealing, "places": known | dict(zip(keys, places, strict=True))})
    return places


def _key(record: Record, *, by_group: bool) -> str:
    """Return what a row is remembered by. It is a digest, so the ledger can be committed without the data."""
    if not by_group:
        return digest(record["id"])
    if str(record.get("group")).startswith(COPIES):  # That group's name changes with its first row.
        return digest(text_key(record).hex())
    return digest(group_key(record).hex())


def _require_rows(name: str, places: set[Place], folds: int) -> None:
    for seed in range(1, ROUNDS * folds + 1):
        if missing := set(SPLITS) - {split_of(place, seed, folds) for place in places}:
            raise UserError(
                f"{name} has too few different texts or groups for {folds} folds: one would have no "
                f"{min(missing)} rows. Bring more, or use one split, with `--folds 1`."
            )
