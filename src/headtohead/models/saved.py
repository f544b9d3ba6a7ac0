"""Whole lists of labels and raw outputs from a model folder, in fp32 on the CPU."""

from itertools import compress
from pathlib import Path

from headtohead.models.card import read_card
from headtohead.models.labelling import Labeller


class SavedModel(Labeller):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, read_card(folder), "cpu", "fp32")

    def labels(self, texts: list[str]) -> list[list[str]]:
        return [list(compress(self.card.labels, marks)) for marks in self.decision.apply(self.outputs(texts))]
