"""The CAIL2019 case-factor format: a line per document, which is a JSON array of `{sentence, labels}`."""

import json
from pathlib import Path

import pandas as pd

from headtohead.data.corpus import Corpus
from headtohead.errors import UserError


def read_labels(folder: Path) -> dict[str, str]:
    """Return each label's name by its code, in the order of the files."""
    codes, names = (
        (folder / name).read_text(encoding="utf-8-sig").split() for name in ("tags.txt", "selectedtags.txt")
    )
    return dict(zip(codes, names, strict=True))


def read_sentences(path: Path, labels: list[str]) -> pd.DataFrame:
    """Return a row for each sentence: `id`, `text`, `labels` as ordered, and its document as `group`."""
    rows = []
    with path.open(encoding="utf-8-sig") as lines:
        for document, line in enumerate(lines, start=1):
            if not line.strip():
                continue
            for place, sentence in enumerate(json.loads(line), start=1):
                if unknown := set(sentence["labels"]) - set(labels):
                    raise UserError(f"{path}, line {document}: {min(unknown)} is not in tags.txt.")
                marked = [label for label in labels if label in sentence["labels"]]
                rows.append((f"{document}-{place}", sentence["sentence"], marked, str(document)))
    return pd.DataFrame(rows, columns=["id", "text", "labels", "group"])


def read(documents: Path) -> Corpus:
    """Read a domain's documents, and the two label files beside them."""
    labels = read_labels(documents.parent)
    return Corpus(read_sentences(documents, list(labels)), labels=labels)


def read_paddlenlp(train: Path) -> Corpus:
    """Read PaddleNLP's split, whose dev file serves as the test split.

    A line is a text, a tab, and the labels' names with commas between them.
    """
    labels = train.with_name("label.txt").read_text(encoding="utf-8").split()

    def rows(path: Path) -> pd.DataFrame:
        with path.open(encoding="utf-8") as lines:
            parts = [line.rstrip("\n").rpartition("\t") for line in lines]
        found = [
            (f"{path.stem}-{number}", text, sorted(set(given.split(",")), key=labels.index))
            for number, (text, _, given) in enumerate(parts, start=1)
        ]
        return pd.DataFrame(found, columns=["id", "text", "labels"])

    return Corpus(rows(train), rows(train.with_name("dev.txt")), {label: label for label in labels})
