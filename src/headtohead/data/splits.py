"""Train, dev and test, 3:1:1."""

import hashlib
from collections.abc import Iterable

import pandas as pd

SPLITS = ("train", "dev", "test")


def shuffled(keys: Iterable[str], salt: object) -> list[str]:
    """The distinct keys in a seeded order. Unlike a random generator's, no library upgrade can change it."""
    return sorted(set(keys), key=lambda key: hashlib.sha256(f"{salt}:{key}".encode()).digest())


def assign(keys: "pd.Series[str]", seed: int) -> "pd.Series[str]":
    """The split of each row. Rows with the same key stay together, and the ratio counts keys."""
    order = shuffled(keys, seed)
    fifth = round(len(order) / 5)
    splits = ["test"] * fifth + ["dev"] * fifth + ["train"] * (len(order) - 2 * fifth)
    return keys.map(dict(zip(order, splits, strict=True)))
