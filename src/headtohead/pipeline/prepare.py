"""The prepare stage: raw files to records, in one split or in folds."""

import re
from pkgutil import resolve_name

import numpy as np
import pandas as pd

from headtohead.console import say
from headtohead.data import splits
from headtohead.data.corpus import Corpus
from headtohead.data.prepared import DatasetCard, write_folds, write_splits
from headtohead.data.records import SPLITS, Record
from headtohead.data.sources import SOURCES
from headtohead.errors import UserError
from headtohead.experiment.settings.params import Dataset, OwnFile
from headtohead.experiment.workspace import Workspace
from headtohead.files import read_json, replacing_folder, write_json
from headtohead.pipeline.dealing import deal_folds
from headtohead.pipeline.prepare_own import prepare_own


def prepare(workspace: Workspace, name: str) -> None:
    settings = workspace.experiment.params.datasets[name]
    if isinstance(settings, OwnFile):
        prepare_own(workspace, name, settings)
        return
    source, raw = SOURCES[settings.source], workspace.raw(name)
    not_run = read_json(raw / "download.json")["not_run"]
    card = DatasetCard(
        about=source.about,
        task=source.task,
        sample=source.sample,
        settings=settings.model_dump(),
        not_run=not_run,
        folds=settings.folds,
    )
    with replacing_folder(workspace.prepared(name)) as folder:
        if not_run:
            write_json(folder / "dataset.json", card.model_dump())
            return
        corpus: Corpus = resolve_name(source.loader)(raw / source.documents)
        rows = _kept(corpus.rows, settings)
        test = None if corpus.test is None else _kept(corpus.test, settings)
        found = sorted(set(pd.concat([rows, test]).get("label", ())))
        card.labels, card.notes = corpus.labels or {one: one for one in found}, corpus.notes
        if settings.folds:
            records, units = _records(rows), _units(rows, settings)
            write_folds(folder, card, records, deal_folds(workspace, name, records, units))
        else:
            parts = _split(rows, test, settings)
            if empty := [split for split, part in parts.items() if part.empty]:
                raise UserError(
                    f"{name} has too few rows to fill its {empty[0]} split. Raise `max_documents`."
                )
            write_splits(folder, card, {split: _records(part) for split, part in parts.items()})
    say("\n".join([f"{name}: {card.sizes}", *card.notes]))


def _kept(rows: pd.DataFrame, settings: Dataset) -> pd.DataFrame:
    """Return the documents that the settings keep, with their texts cleaned if they ask for that."""
    documents_of_rows = rows["group" if "group" in rows else "id"].tolist()
    rows = rows.loc[splits.draw_units(documents_of_rows, settings.max_documents)]
    return rows.assign(text=rows["text"].map(clean)) if settings.clean and "text" in rows else rows


def clean(text: str) -> str:
    """Remove the line breaks that IMDb writes as `<br />`, and Yelp as a backslash and an n."""
    return " ".join(re.sub(r"<br\s*/?>|\\n", " ", text).split())


def _units(rows: pd.DataFrame, settings: Dataset) -> list[str]:
    """Return each row's unit. Rows of one unit stay in one split or fold."""
    if settings.split_by == "sentence":
        return rows["id"].tolist()
    return rows["group" if "group" in rows else "text"].tolist()


def _split(rows: pd.DataFrame, test: pd.DataFrame | None, settings: Dataset) -> dict[str, pd.DataFrame]:
    """Divide the rows 3:1:1 or, if the data has its own test split, hold out a tenth of them as dev."""
    if test is None:
        assigned = np.array(splits.split_exactly(_units(rows, settings), settings.split_seed))
        return {split: rows[assigned == split] for split in SPLITS}
    units = rows["text" if "text" in rows else "group"].tolist()
    is_dev = np.array(splits.hold_out(units, settings.split_seed, len(rows) // 10), dtype=bool)
    return {"train": rows[~is_dev], "dev": rows[is_dev], "test": test}


def _records(rows: pd.DataFrame) -> list[Record]:
    return [dict(zip(rows.columns, row, strict=True)) for row in rows.itertuples(index=False)]
