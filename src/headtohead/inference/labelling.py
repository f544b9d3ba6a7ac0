"""Labels and scores from a linear model, a network, or a blend of the two."""

from collections.abc import Iterator
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from headtohead.baselines.linear.model import LinearModel, encoder_folder, mix
from headtohead.experiment.settings.recipes import KINDS
from headtohead.files import read_json
from headtohead.inference.card import NO_NUMBER, Card, damaged, reading, require_files
from headtohead.inference.items import Record
from headtohead.scoring.decision import Decision
from headtohead.scoring.tasks import get_task

if TYPE_CHECKING:
    from headtohead.inference.networks import Network
    from headtohead.nn.encoders.sentences import SentenceEncoder

Outputs = dict[str, NDArray[Any]]

LINEAR_TEXTS = 1024


class Labeller:
    def __init__(self, folder: Path, card: Card, device: str, precision: str) -> None:
        self.folder, self.card, self.one_label = folder, card, get_task(card.task).one_label
        self.linear: LinearModel | None = None
        self.network: Network | None = None
        self.sentences: list[SentenceEncoder] = []
        with reading(folder):
            self.decision, recipe = Decision.model_validate(card.decision), card.recipe
            for by_label in (self.decision.thresholds, self.decision.favour):
                if by_label is not None and len(by_label) != len(card.labels):
                    raise damaged(folder, "its thresholds don't match its labels")
            saves = KINDS[recipe["model"]].saves
            if "linear" in saves:
                require_files(folder, "linear.safetensors", "terms.json")
                self.linear = LinearModel.load(folder)
                names = map(encoder_folder, range(self.linear.encoders))
                self.sentences = [_sentence_encoder(folder, name, device) for name in names]
            if "network" in saves:
                from headtohead.inference import networks

                if self.linear:
                    require_files(folder, "blend.json")
                    blend = read_json(folder / "blend.json")
                    self.weights, recipe = blend["weights"], blend["recipe"]
                self.network = networks.Network(folder, card, recipe, self.decision.beam, device, precision)
            if self.outputs([""])["scores"].shape[1] != len(card.labels):
                raise damaged(folder, "its weights don't match its labels")

    def __call__(self, records: list[Record]) -> Iterator[Record]:
        """Yield predictions in order. A batch is computed when its first text is due, and not before."""
        ready: dict[int, tuple[NDArray[Any], NDArray[Any]]] = {}
        batches = self._batches([record["text"] for record in records])
        for row in range(len(records)):
            if row not in ready:
                rows, outputs = next(batches)
                decided = zip(self.decision.apply(outputs), outputs["scores"], strict=True)
                ready.update(zip(rows, decided, strict=True))
            yield self._prediction(*ready.pop(row))

    def outputs(self, texts: list[str]) -> Outputs:
        """Return `scores` [texts, labels], and what else the decision reads."""
        batches, parts = zip(*self._batches(texts), strict=True)
        order = np.argsort(np.concatenate(batches))
        return {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}

    def _batches(self, texts: list[str]) -> Iterator[tuple[list[int], Outputs]]:
        """Yield batches of rows with their outputs, in the order of each batch's earliest row."""
        for rows, outputs in self.network.batches(texts) if self.network else _in_turn(len(texts)):
            if self.linear:
                some = [texts[row] for row in rows]
                layers = [layer for encoder in self.sentences for layer in encoder(some)]
                scores = self.linear.scores(some, layers)
                if self.network:
                    scores = mix(outputs["scores"], scores, self.weights, self.one_label)
                outputs = {"scores": scores}
            if not np.isfinite(outputs["scores"]).all():
                raise damaged(self.folder, NO_NUMBER)
            yield rows, outputs

    def _prediction(self, marks: NDArray[Any], scores: NDArray[Any]) -> Record:
        labels = list(compress(self.card.labels, marks))
        scores = self.card.calibration.apply(scores) if self.card.calibration else scores
        answer: Record = get_task(self.card.task).prediction(labels)
        # By way of text, which gives the fewest digits that still tell the 32-bit number.
        short_scores = [float(str(score)) for score in scores]
        return answer | {"scores": dict(zip(self.card.labels, short_scores, strict=True))}


def _sentence_encoder(folder: Path, name: str, device: str) -> "SentenceEncoder":
    """Load one of a model's encoders. PyTorch is imported only here, as a model of words needs none."""
    from headtohead.nn.encoders.sentences import SentenceEncoder

    require_files(folder, f"{name}.json", f"{name}/config.json")
    return SentenceEncoder(folder / name, device, **read_json(folder / f"{name}.json"))


def _in_turn(count: int) -> Iterator[tuple[list[int], Outputs]]:
    """Yield batches of consecutive rows with no outputs yet, for a model that has no network."""
    for start in range(0, count, LINEAR_TEXTS):
        yield list(range(start, min(start + LINEAR_TEXTS, count))), {}
