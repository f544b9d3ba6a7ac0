"""The encoder and the rows that every contender gets."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import BertConfig, BertModel
from transformers.trainer_pt_utils import get_length_grouped_indices

from headtohead.console import warn
from headtohead.data import download
from headtohead.data.sources import SOURCES
from headtohead.errors import Unavailable, UserError
from headtohead.experiment.settings.methods import EncoderSource
from headtohead.nn.encoders.fetch import fetch
from headtohead.nn.encoders.tokens import Tokenized
from headtohead.nn.encoders.transformer import load_tokenizer
from headtohead.papers.case_factors import loaders as cail

ENCODER = "google-bert/bert-base-chinese"
VOCABULARY = 21_128
SHORT_LIMIT, LONG_LIMIT = 256, 512
LABELS = 20
DRAWS = 2000


@dataclass(frozen=True)
class Workload:
    """Rows in the order that length grouping gives. A contender that doesn't group shuffles them."""

    texts: Tokenized
    batch_size: int
    corpus: Tokenized
    """The data set that the rows come from."""

    @property
    def marks(self) -> np.ndarray[Any, Any]:
        return np.random.default_rng(0).random((len(self.texts), LABELS)) < 0.04


def get_encoder(source: str | None, layers: int, scratch: Path) -> tuple[Path, Any, str]:
    """Return an encoder's folder, its tokenizer and a description.

    The weights are random if no source is given, or if the default encoder can't be fetched.
    """
    if source is not None:
        fetched = fetch(EncoderSource(source=source), scratch, scratch / "encoder", None)
        if not fetched.not_run:
            folder = scratch / fetched.folder
            return folder, load_tokenizer(folder), source
        if source != ENCODER:
            raise UserError(fetched.not_run)
        warn(f"{fetched.not_run} Using random weights of the same shape.")
    BertModel(BertConfig(vocab_size=VOCABULARY, num_hidden_layers=layers)).save_pretrained(scratch / "random")
    return scratch / "random", None, f"random weights in the shape of {ENCODER}"


def get_sentences(tokenizer: Any, scratch: Path) -> tuple[Tokenized, str]:
    source = SOURCES["cail2019-small/loan"]
    try:
        for file in source.files:
            download.fetch(file, scratch, attempts=1, timeout=10)
    except Unavailable as reason:
        warn(f"{reason} Using made-up rows of similar lengths.")
        # Log-normal with the loan sentences' mean and spread.
        lengths = np.random.default_rng(0).lognormal(4.01, 0.79, 5000).clip(3, SHORT_LIMIT).astype(int)
        known = min(2000, tokenizer.size) if tokenizer else 2000
        ids = np.random.default_rng(0).integers(1, known, lengths.sum())
        return Tokenized.of(np.split(ids, lengths.cumsum()[:-1])), "made-up rows"
    texts = cail.read_sentences(scratch / source.documents, list(cail.read_labels(scratch)))["text"]
    if tokenizer is not None:
        return Tokenized.from_texts(texts, tokenizer, SHORT_LIMIT), "CAIL2019 loan sentences"
    rows = [[1 + ord(character) % (VOCABULARY - 1) for character in text[:SHORT_LIMIT]] for text in texts]
    return Tokenized.of(rows), "CAIL2019 loan sentences, a token a character"


def short_sentences(sentences: Tokenized, batch_size: int, steps: int) -> Workload:
    """Return a few of the batches that the Trainer's length grouping makes of the whole data set.

    Grouping a few rows alone would pad far more than a real epoch does, and flatter us. So of many draws
    we take the one that is nearest to the whole epoch, in real tokens and in padded tokens per batch.
    """
    lengths = sentences.lengths
    order = get_length_grouped_indices(
        lengths.tolist(), batch_size, generator=torch.Generator().manual_seed(0)
    )
    batches = np.array(order[: len(order) // batch_size * batch_size]).reshape(-1, batch_size)
    sizes = np.stack([lengths[batches].sum(axis=1), lengths[batches].max(axis=1) * batch_size], axis=1)
    random = np.random.default_rng(0)
    draws = [random.choice(len(batches), steps, replace=steps > len(batches)) for _ in range(DRAWS)]
    typical = min(draws, key=lambda draw: np.abs(sizes[draw].mean(axis=0) / sizes.mean(axis=0) - 1).max())
    return Workload(Tokenized.of([sentences[row] for row in batches[typical].flat]), batch_size, sentences)


def long_passages(sentences: Tokenized, batch_size: int, steps: int) -> Workload:
    """Running text in pieces of exactly 512 tokens. There is no padding for us to save."""
    passages = np.resize(sentences.ids, (batch_size * steps, LONG_LIMIT))
    return Workload(Tokenized.of(list(passages)), batch_size, sentences)
