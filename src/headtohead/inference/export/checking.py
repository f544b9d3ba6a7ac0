"""Give the export and the original the same texts, and compare their answers and their speed."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from headtohead.errors import HeadToHeadError
from headtohead.inference.card import Card
from headtohead.inference.items import Record
from headtohead.inference.model import Predictor
from headtohead.nn.graphs import ExportedTokenizer
from headtohead.scoring.tasks import get_task

TOLERANCE = 1e-3
"""The most that a score may differ. Rounding gives about a hundredth of it, and a wrong graph far more."""
CLOSE_CALLS = 1
"""Answers that may differ while their scores agree, as when a score lies on its threshold."""
TIMINGS = 3


@dataclass(frozen=True)
class Agreement:
    items: int
    same_answers: int
    largest_difference: float


def made_up_texts(tokenizer: ExportedTokenizer, lengths: Iterable[int]) -> list[str]:
    """Return a text of about each length in tokens, drawn from the vocabulary."""
    random = np.random.default_rng(0)
    return [tokenizer.decode(random.integers(tokenizer.size, size=n).tolist()) for n in lengths]


def probes(tokenizer: ExportedTokenizer, card: Card) -> list[list[Record]]:
    """Return batches of several shapes: an empty text, a short one, very unequal ones, many short ones."""
    limit = card.max_length
    shapes = ([0], [5], [1, limit // 2, limit + 9], [2 + row % 23 for row in range(32)])
    texts = made_up_texts(tokenizer, [length for shape in shapes for length in shape])
    # Where a model reads two texts, the second goes through them backwards, so that their lengths differ.
    fields = get_task(card.task).fields
    records = (dict(zip(fields, pair, strict=False)) for pair in zip(texts, reversed(texts), strict=True))
    return [[next(records) for _ in shape] for shape in shapes]


def agreement(original: Predictor, exported: Predictor, batches: list[list[Record]]) -> Agreement:
    pairs = [pair for batch in batches for pair in zip(original(batch), exported(batch), strict=True)]
    same = len([one for one, other in pairs if _answer(one) == _answer(other)])
    difference = float(np.abs([_scores(one) - _scores(other) for one, other in pairs]).max())
    is_close = difference <= TOLERANCE  # False for NaN too.
    if not is_close or len(pairs) - same > CLOSE_CALLS:
        raise HeadToHeadError(
            f"The ONNX model doesn't match PyTorch: {len(pairs) - same} of {len(pairs)} answers differ, and "
            f"scores by up to {difference:.2g}. Nothing was written. Use `headtohead predict` for this model."
        )
    return Agreement(len(pairs), same, difference)


def speeds(predictors: dict[str, Predictor], records: list[Record]) -> dict[str, float]:
    """Return each one's items a second, tokenizing included. They take turns, to share any busy moment."""
    times: dict[str, list[float]] = {name: [] for name in predictors}
    for _ in range(TIMINGS):
        for name, predictor in predictors.items():
            times[name].append(_seconds(predictor, records))
    return {name: len(records) / min(seconds) for name, seconds in times.items()}


def _seconds(predictor: Predictor, records: list[Record]) -> float:
    started = time.perf_counter()
    list(predictor(records))
    return time.perf_counter() - started


def _answer(prediction: Record) -> Record:
    return {key: value for key, value in prediction.items() if key not in ("id", "score", "scores")}


def _scores(prediction: Record) -> np.typing.NDArray[np.float64]:
    return np.array(list(prediction["scores"].values()) if "scores" in prediction else [prediction["score"]])
