"""The ladder's methods, and the encoders and sizes for a user's data and hardware."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from headtohead.comparing.options import Options
from headtohead.comparing.speed import Speed
from headtohead.data.prepared import Record
from headtohead.scoring.tasks import get_task

Language = Literal["Chinese", "English", "other"]


class Ladder(NamedTuple):
    cheap: list[str]
    """The methods of the first rung. The last of them is the one that the main question is about."""
    tuned: str
    """The network of the second rung."""


LINEAR = "linear"
TOPICS_ENCODER = "sentences-topics"
"""English is read by this second encoder too: E5 is the better at tone, and MiniLM at intents."""
FOR_LABELS = Ladder([LINEAR, "frozen-blend"], "finetuned")
LADDERS = {"multilabel": FOR_LABELS, "classify": FOR_LABELS, "qa": Ladder([LINEAR], "reader")}
PAPERS = {
    "multilabel": ["bert-thre", "bert-thre-blend"],
    "classify": ["single-task", "single-task-blend"],
    "qa": ["reader"],
}
"""The papers' methods for each task. Their encoders and sizes are chosen too, in case they are added."""

MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
FOR_EMBEDDING: dict[Language, str] = {
    "Chinese": "sentences-zh",
    "English": "sentences-en",
    "other": "sentences-any",
}
ON_A_GPU: dict[Language, str] = {"Chinese": "bert", "English": "bert-en", "other": MULTILINGUAL}
ON_A_CPU: dict[Language, tuple[str, int | None]] = {
    "Chinese": ("bert", 4),
    # A whole small encoder, at under 40% of the work of four base-size layers.
    "English": ("sentence-transformers/all-MiniLM-L6-v2", None),
    "other": (MULTILINGUAL, 4),
}
"""An encoder for the papers' networks, and how many of its layers."""

FOLDS, SEEDS = 5, 3
MANY_ROWS = 50_000
"""From here on one split tests 10,000 rows, which tells a point apart, and one epoch has steps enough."""
ROWS_FOR_ONE_ROUND = 10_000
"""From here on the luck of the dealing is small, so the cheap methods get no second round of folds."""
STEPS = 600
"""Fine-tuning needs some hundreds of steps however few the rows, so a small file gets more epochs."""
FEWEST_EPOCHS, MOST_EPOCHS = 3, 10
ONE_PASS = {"epochs": 1, "learning_rate": 2e-4, "dropout": 0.0}
"""On a CPU, the English encoder scores as well after this as after the profile's three epochs.

No row is seen twice, so there is little for dropout to prevent.
"""
ROWS_FOR_ONE_PASS = 1200
"""Fewer training rows give one pass too few steps, and their three epochs are soon over."""
ROOMY = 15e9
"""Bytes of GPU memory in which a base-size encoder trains on 16 texts of 512 tokens."""
SAMPLED = 1000

T = TypeVar("T")


@dataclass(frozen=True)
class Choices:
    """What suits the user's data and hardware, where the options leave it open."""

    profile: str
    frozen_encoder: str
    """The encoder of the ladder's methods."""
    reads_more_encoders: bool
    """Whether a method keeps its `more_encoders`, which know only English."""
    encoder: str
    """The encoder of the papers' networks, of which they keep `layers`, or with None all."""
    layers: int | None
    training: dict[str, float]
    """Keys of the training block of the papers' networks."""
    finetuning: dict[str, float]
    """Keys of the training block of `finetuned`."""


def choose(train: Sequence[Record], task: str, options: Options, speed: Speed | None) -> Choices:
    """Choose encoders and sizes for these training rows. Without a `speed`, a CPU is assumed."""
    language = language_of(text_of(record)[:1000] for record in spread(train))
    on_gpu = speed is not None and speed.device == "cuda"
    encoder, layers = (ON_A_GPU[language], None) if on_gpu else ON_A_CPU[language]
    if options.encoder:
        encoder = options.encoder[0]
        layers = None if on_gpu else 4
    layers = options.layers or layers
    has_passages = "context" in get_task(task).fields
    is_deep = layers > 6 if layers else on_gpu
    is_long = has_passages or (speed is not None and speed.memory >= ROOMY)
    has_english_encoders = language == "English" and not options.encoder
    is_one_pass = has_english_encoders and len(train) >= ROWS_FOR_ONE_PASS and not (on_gpu or options.epochs)
    return Choices(
        profile="paper" if on_gpu else "laptop",
        frozen_encoder=encoder if options.encoder else FOR_EMBEDDING[language],
        reads_more_encoders=has_english_encoders,
        encoder=encoder,
        layers=layers,
        training={
            "max_length": options.max_length or (512 if is_long else 256),
            "epochs": options.epochs or _epochs(len(train), has_passages=has_passages, on_gpu=on_gpu),
            # A deep encoder is unsteady at the rate that a shallow one needs.
            "learning_rate": 4e-5 if is_deep else 1e-4,
            # A new head on few rows needs a higher rate than the papers give it on many.
            "head_learning_rate": 1e-3,
        },
        finetuning=ONE_PASS if is_one_pass else {},
    )


def _epochs(rows: int, *, has_passages: bool, on_gpu: bool) -> int:
    """Return the epochs that make about `STEPS` steps, within bounds."""
    if rows >= MANY_ROWS:
        return 1
    batch, fewest = 16, FEWEST_EPOCHS
    if has_passages:
        # A passage is worth many sentences, and comes in batches of half the size.
        batch = 8
        fewest = 2 if on_gpu else 1
    return min(max(math.ceil(STEPS * batch / rows), fewest), MOST_EPOCHS)


def spread(items: Sequence[T]) -> Sequence[T]:
    """Return about a thousand of the items, evenly spaced."""
    return items[:: max(len(items) // SAMPLED, 1)]


def text_of(record: Record) -> str:
    return record["text"] if "text" in record else f"{record['question']} {record['context']}"


_HAN = re.compile("[\u3400-\u9fff]")
_KANA_OR_HANGUL = re.compile("[\u3040-\u30ff\uac00-\ud7af]")
_WORD = re.compile(r"[^\W\d_\u3400-\u9fff]+")
# Frequent in English, and no frequent word of another language in Latin letters.
_ENGLISH = re.compile(
    "the|and|with|that|this|you|your|it|not|my|are|be|from|have|has|can|what|how|when|why|they|she|his"
    "|at|or|there|were|would|does|doesn|don|please"
)
ENGLISH_SHARE = 0.06
"""These words are about a fifth of English prose, and a tenth of terse titles and tickets."""


def language_of(texts: Iterable[str]) -> Language:
    """Tell Chinese and English from all other languages, which is all that the choice of an encoder needs."""
    text = " ".join(texts).lower()
    han, words = len(_HAN.findall(text)), _WORD.findall(text)
    # Chinese prose is full of Latin names and codes, and a Chinese word is about two characters.
    if han > 2 * len(words):
        return "Chinese" if len(_KANA_OR_HANGUL.findall(text)) < han / 20 else "other"
    foreign = han / 2 + len([word for word in words if not word.isascii()])
    english = len([word for word in words if _ENGLISH.fullmatch(word)])
    return "English" if english > ENGLISH_SHARE * len(words) and foreign < len(words) / 30 else "other"
