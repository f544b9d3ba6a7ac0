"""Read the paper's data sets. Archives are read as streams and never unpacked."""

import csv
import io
import json
import re
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from headtohead.data.corpus import Corpus
from headtohead.data.json_values import read_values
from headtohead.data.splits import draw_units, hold_out
from headtohead.errors import UserError
from headtohead.files import read_jsonl

PAPER_ROWS = 25_000
"""IMDb's training file, to which the paper samples Amazon and Yelp down."""
AMAZON_CLASSES = 20
YELP_5K_TEST = 1_000
STARS = {"very negative": "1", "negative": "2", "neutral": "3", "positive": "4", "very positive": "5"}


def _table(rows: Iterable[tuple[str, str, str]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=["id", "text", "label"])


def _sampled_down(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.loc[draw_units(rows["id"].tolist(), PAPER_ROWS)]


def _members(archive: Path, pattern: str) -> Iterator[tuple[re.Match[str], str]]:
    """Yield the name's match and the text of each file in the archive whose name fits the pattern."""
    with tarfile.open(archive, "r|gz") as members:
        for member in members:
            if member.isfile() and (name := re.fullmatch(pattern, member.name)):
                content = members.extractfile(member)
                assert content
                yield name, content.read().decode()


def read_sample(path: Path) -> Corpus:
    """Read the made-up reviews."""
    reviews = enumerate(read_jsonl(path), start=1)
    return Corpus(_table((str(number), review["text"], review["label"]) for number, review in reviews))


def read_imdb(archive: Path) -> Corpus:
    """Read the labelled reviews, whose paths give their split and their label."""
    reviews = []
    for name, text in _members(archive, r"aclImdb/(train|test)/(pos|neg)/(\d+)_\d+\.txt"):
        split, label, number = name.groups()
        reviews.append((f"{split}-{label}-{number}", text, label))
    rows = _table(sorted(reviews))
    test = rows["id"].str.startswith("test")
    return Corpus(rows[~test], rows[test])


def read_limit(train: Path) -> Corpus:
    """Read LiMiT's training file, and the test file beside it."""

    def rows(path: Path) -> pd.DataFrame:
        listed = json.loads(path.read_bytes()).items()
        return _table((f"{path.stem}-{key}", row["sentence"], row["motion"]) for key, row in listed)

    return Corpus(rows(train), rows(train.with_name("test.json")))


def read_yelp(archive: Path) -> Corpus:
    """Read Yelp Review Full, and sample each split down to the paper's size."""
    parts = {}
    for name, content in _members(archive, r".*/(train|test)\.csv"):
        lines = enumerate(csv.reader(io.StringIO(content, newline="")), start=1)
        split = name[1]
        rows = _table((f"{split}-{n}", text, stars) for n, (stars, text) in lines)
        parts[split] = _sampled_down(rows)
    return Corpus(parts["train"], parts["test"])


def read_yelp_5k(path: Path) -> Corpus:
    """Read the small copy of Yelp, which starts each text with a prompt and spells the stars out."""
    listed = enumerate(json.loads(path.read_bytes()), start=1)
    rows = _table(
        (str(n), one["sentence"].removeprefix("Text: ").strip(), STARS[one["label"]]) for n, one in listed
    )
    test = np.array(hold_out(rows["text"].tolist(), "test", YELP_5K_TEST), dtype=bool)
    return Corpus(rows[~test], rows[test])


def read_amazon(path: Path) -> Corpus:
    """Read the English reviews of the 20 most frequent categories. The paper doesn't name its own 20."""
    rows = _table(_english_reviews(path))
    if len(rows) < 20:
        raise UserError(
            f"{path} has {len(rows)} reviews whose language is 'en'. Use the English training file."
        )
    frequent = rows["label"].value_counts().sort_index().nlargest(AMAZON_CLASSES).index
    if len(frequent) < 2:
        raise UserError(f"{path} has one `product_category`, so there is nothing to tell apart.")
    test_file = path.with_name("dataset_en_test.json")
    test = _table(_english_reviews(test_file))
    test = test[test["label"].isin(frequent)]
    if test.empty:
        raise UserError(f"{test_file} has no English review of the training file's categories.")
    return Corpus(_sampled_down(rows[rows["label"].isin(frequent)]), test)


def _english_reviews(path: Path) -> Iterator[tuple[str, str, str]]:
    for number, (line, review) in enumerate(read_values(path), start=1):
        for key in ("language", "review_body", "product_category"):
            if not (isinstance(review, dict) and isinstance(review.get(key), str)):
                raise UserError(f"{path}, line {line}: a review needs `{key}`, as text. Add it.")
            if re.search("[\ud800-\udfff]", review[key]):
                raise UserError(f"{path}, line {line}: `{key}` holds half of a surrogate pair. Remove it.")
        assert isinstance(review, dict)
        if not review["product_category"].strip():
            raise UserError(f"{path}, line {line}: `product_category` is empty. Fill it in.")
        if review["language"].strip().lower() == "en":
            split = path.stem.rpartition("_")[2]
            yield f"{split}-{number}", review["review_body"], review["product_category"]
