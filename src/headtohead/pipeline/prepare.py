"""The prepare stage: raw files to train, dev and test records."""

from pathlib import Path

import pandas as pd

from headtohead.console import say
from headtohead.data import cail, splits
from headtohead.data.prepared import DatasetCard, SplitCounts
from headtohead.data.sources import SOURCES
from headtohead.files import digest, read_json, replacing_folder, sha256_of, write_json, write_jsonl
from headtohead.settings.params import Dataset
from headtohead.workspace import Workspace


def prepare(workspace: Workspace, name: str) -> None:
    settings = workspace.experiment.params.datasets[name]
    source, raw = SOURCES[settings.source], workspace.raw(name)
    not_run = read_json(raw / "download.json")["not_run"]
    card = DatasetCard(
        about=source.about, sample=source.sample, settings=settings.model_dump(), not_run=not_run
    )
    with replacing_folder(workspace.prepared(name)) as folder:
        if not not_run:
            card.labels = cail.read_labels(raw)
            rows = cail.read_sentences(raw / source.documents, list(card.labels))
            for split, part in _split(rows, settings).items():
                card.splits[split] = _write(part, list(card.labels), folder / f"{split}.jsonl")
            card.digest = digest([list(card.labels), *(sha256_of(path) for path in sorted(folder.iterdir()))])
            say(f"{name}: " + ", ".join(f"{counts.rows:,} {split}" for split, counts in card.splits.items()))
        write_json(folder / "dataset.json", card.model_dump())


def _split(rows: pd.DataFrame, settings: Dataset) -> dict[str, pd.DataFrame]:
    kept = splits.shuffled(rows["group"], "kept")[: settings.max_documents]
    rows = rows[rows["group"].isin(kept)]
    assigned = splits.assign(rows["group" if settings.split_by == "document" else "id"], settings.split_seed)
    return {split: rows[assigned == split] for split in splits.SPLITS}


def _write(rows: pd.DataFrame, labels: list[str], path: Path) -> SplitCounts:
    write_jsonl(path, (dict(zip(rows.columns, row, strict=True)) for row in rows.itertuples(index=False)))
    counts = rows["labels"].explode().value_counts().reindex(labels, fill_value=0)
    return SplitCounts(
        rows=len(rows), groups=rows["group"].nunique(), labels=dict(zip(labels, counts, strict=True))
    )
