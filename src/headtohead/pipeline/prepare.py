"""The prepare stage: raw files to train, dev and test records."""

from pathlib import Path

import pandas as pd

from headtohead.console import say
from headtohead.data import cail, cmrc, documents, splits
from headtohead.data.corpus import Corpus
from headtohead.data.prepared import DatasetCard, SplitCounts
from headtohead.data.sources import SOURCES
from headtohead.errors import UserError
from headtohead.files import (
    digest,
    read_json,
    read_jsonl,
    replacing_folder,
    sha256_of,
    write_json,
    write_jsonl,
)
from headtohead.pipeline.prepare_own import prepare_own
from headtohead.settings.params import Dataset, OwnFile
from headtohead.workspace import Workspace

READERS = {
    "cail": cail.read,
    "paddlenlp": cail.read_paddlenlp,
    "sample": documents.read_sample,
    "imdb": documents.read_imdb,
    "limit": documents.read_limit,
    "yelp": documents.read_yelp,
    "yelp-5k": documents.read_yelp_5k,
    "amazon": documents.read_amazon,
    "cmrc": cmrc.read,
    "records": lambda path: Corpus(pd.DataFrame(read_jsonl(path))),
}


def prepare(workspace: Workspace, name: str) -> None:
    settings = workspace.experiment.params.datasets[name]
    if isinstance(settings, OwnFile):
        return prepare_own(workspace, name, settings)
    source, raw = SOURCES[settings.source], workspace.raw(name)
    not_run = read_json(raw / "download.json")["not_run"]
    card = DatasetCard(
        about=source.about,
        task=source.task,
        sample=source.sample,
        settings=settings.model_dump(),
        not_run=not_run,
    )
    with replacing_folder(workspace.prepared(name)) as folder:
        if not not_run:
            corpus = READERS[source.layout](raw / source.documents)
            parts = _split(corpus, settings)
            if empty := [split for split, part in parts.items() if part.empty]:
                raise UserError(
                    f"{name} has too few rows to fill its {empty[0]} split. Raise `max_documents`."
                )
            found = sorted(set(pd.concat(parts.values()).get("label", ())))
            card.labels, card.notes = corpus.labels or {one: one for one in found}, corpus.notes
            for split, part in parts.items():
                card.splits[split] = _write(part, list(card.labels), folder / f"{split}.jsonl")
            card.digest = digest([list(card.labels), *(sha256_of(path) for path in sorted(folder.iterdir()))])
            say(f"{name}: " + ", ".join(f"{counts.rows:,} {split}" for split, counts in card.splits.items()))
            for note in card.notes:
                say(note)
        write_json(folder / "dataset.json", card.model_dump())


def _split(corpus: Corpus, settings: Dataset) -> dict[str, pd.DataFrame]:
    def kept(rows: pd.DataFrame) -> pd.DataFrame:
        rows = splits.draw(rows, settings.max_documents, by="group" if "group" in rows else "id")
        return (
            rows.assign(text=rows["text"].map(documents.clean)) if settings.clean and "text" in rows else rows
        )

    rows = kept(corpus.rows)
    if corpus.test is not None:
        dev = splits.hold_out(
            rows, settings.split_seed, len(rows) // 10, "text" if "text" in rows else "group"
        )
        return {"train": rows[~dev], "dev": rows[dev], "test": kept(corpus.test)}
    by = "id" if settings.split_by == "sentence" else "group" if "group" in rows else "text"
    assigned = splits.assign(rows[by], settings.split_seed)
    return {split: rows[assigned == split] for split in splits.SPLITS}


def _write(rows: pd.DataFrame, labels: list[str], path: Path) -> SplitCounts:
    write_jsonl(path, (dict(zip(rows.columns, row, strict=True)) for row in rows.itertuples(index=False)))
    given = rows["labels"].explode() if "labels" in rows else rows.get("label", pd.Series())
    counts = dict(zip(labels, given.value_counts().reindex(labels, fill_value=0), strict=True))
    return SplitCounts(
        rows=len(rows), groups=rows["group" if "group" in rows else "id"].nunique(), labels=counts
    )
