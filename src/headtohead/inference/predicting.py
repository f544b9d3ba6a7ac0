"""Turn the outputs of a loaded model, of whatever kind, into predictions."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headtohead.experiment.saved import NO_NUMBER, Outputs, SavedModel, batches_of, damaged
from headtohead.inference.card import Card, reading
from headtohead.inference.items import Record
from headtohead.scoring.decision import Decision
from headtohead.scoring.tasks import get_task


class FolderPredictor:
    """The model in a folder, as a function from records to their predictions."""

    def __init__(self, folder: Path, card: Card, device: str, precision: str) -> None:
        self.folder, self.card, self.task = folder, card, get_task(card.task)
        with reading(folder):
            self.decision = Decision.model_validate(card.decision)
            for by_label in (self.decision.thresholds, self.decision.favour):
                if by_label is not None and len(by_label) != len(card.labels):
                    raise damaged(folder, "its thresholds don't match its labels")
            self.loaded = card.kind.load(self._saved(device, precision))
            # Damaged weights are then found now, and not at the first real text.
            next(self([dict.fromkeys(self.task.fields, "a")]))

    def __call__(self, records: list[Record]) -> Iterator[Record]:
        """Yield predictions in order. A batch is computed when its first record is due, and not before."""
        ready: dict[int, Record] = {}
        batches = batches_of(self.loaded, records)
        for row in range(len(records)):
            if row not in ready:
                rows, outputs = next(batches)
                predictions = self._predictions([records[one] for one in rows], outputs)
                ready.update(zip(rows, predictions, strict=True))
            yield ready.pop(row)

    def _saved(self, device: str, precision: str) -> SavedModel:
        card = self.card
        return SavedModel(
            folder=self.folder,
            task=card.task,
            labels=card.labels,
            label_shares=card.label_shares,
            max_length=card.max_length,
            keep=card.keep,
            stride=card.stride,
            batch_size=card.batch_size,
            beam=self.decision.beam,
            scored_in=card.precision,
            device=device,
            precision=precision,
        )

    def _predictions(self, records: list[Record], outputs: Outputs) -> list[Record]:
        if not self.task.has_labels:
            return self.task.predictions(records, outputs)
        if not np.isfinite(outputs["scores"]).all():
            raise damaged(self.folder, NO_NUMBER)
        if outputs["scores"].shape[1] != len(self.card.labels):
            raise damaged(self.folder, "its weights don't match its labels")
        answers = self.task.decided(records, outputs, self.decision, self.card.labels)
        rows = zip(answers, outputs["scores"], strict=True)
        return [answer | {"scores": self._by_label(scores)} for answer, scores in rows]

    def _by_label(self, scores: NDArray[Any]) -> dict[str, float]:
        scores = self.card.calibration.apply(scores) if self.card.calibration else scores
        # By way of text, which gives the fewest digits that still tell the 32-bit number.
        return {label: float(str(score)) for label, score in zip(self.card.labels, scores, strict=True)}
