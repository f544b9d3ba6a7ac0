"""Load a Transformers model from a folder, and put it on the fastest path that fits it."""

import re
import string
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModel, AutoTokenizer, BertTokenizer
from transformers.utils import logging

from headtohead.errors import UserError
from headtohead.nn.encoders.base import Encoder
from headtohead.nn.encoders.packed import PackedEncoder, can_pack
from headtohead.nn.encoders.padded import PaddedEncoder
from headtohead.nn.encoders.spans import Places
from headtohead.nn.encoders.tokens import TEXTS_AT_A_TIME, Frame

RESAVE = "Save the model and its tokenizer there with `save_pretrained`."


@contextmanager
def _loading(folder: Path) -> Iterator[None]:
    """Load quietly, and turn the libraries' errors into ours."""
    # Transformers would list every weight of the layers and pretraining heads that we leave out.
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except (OSError, TypeError, ValueError, SafetensorError) as error:
        raise UserError(f"The encoder in {folder} can't be loaded: {error}") from None


class Subwords:
    """A Transformers tokenizer."""

    library = "tokenizers"

    def __init__(self, inner: Any) -> None:
        self.inner = inner
        ids, text_places = self._probe("a")
        before, after = ids[: text_places[0]], ids[text_places[-1] + 1 :]
        self.frame = Frame(before, after, inner.unk_token_id or 0, inner.mask_token_id)

    def _probe(self, *texts: str) -> tuple[list[int], list[int]]:
        """Return the ids of a text or a pair, special tokens included, and the places of all other tokens."""
        encoded = self.inner(*texts, return_special_tokens_mask=True)
        text_places = [at for at, special in enumerate(encoded["special_tokens_mask"]) if not special]
        return encoded["input_ids"], text_places

    def encode(self, texts: list[str]) -> list[list[int]]:
        # "[SEP]" in a user's text is text, not a separator.
        encoded = self.inner(texts, add_special_tokens=False, split_special_tokens=True, verbose=False)
        return encoded["input_ids"]

    @property
    def size(self) -> int:
        return len(self.inner)

    def decode(self, ids: Sequence[int]) -> str:
        return self.inner.decode(ids)

    def locate(self, texts: list[str]) -> Iterator[tuple[NDArray[np.int32], Places]]:
        """Yield each whole text's ids, with the characters that they stand for."""
        for start in range(0, len(texts), TEXTS_AT_A_TIME):
            found = self.inner(
                texts[start : start + TEXTS_AT_A_TIME],
                add_special_tokens=False,
                split_special_tokens=True,
                return_offsets_mapping=True,
                verbose=False,
            )
            if "offset_mapping" not in found:
                raise UserError(
                    "This encoder's tokenizer gives no character offsets. Choose another encoder."
                )
            for ids, places in zip(found["input_ids"], found["offset_mapping"], strict=True):
                yield np.array(ids, np.int32), np.array(places, np.int32).reshape(-1, 2)

    @cached_property
    def pair_frame(self) -> tuple[list[int], list[int], list[int]]:
        """The special tokens before, between and after two texts."""
        ids, text_places = self._probe("a", "a")
        length = len(self.encode(["a"])[0])
        first, second = text_places[:length], text_places[-length:]
        return ids[: first[0]], ids[first[-1] + 1 : second[0]], ids[second[-1] + 1 :]

    def check_knows(self, texts: Iterable[str]) -> None:
        """Refuse a vocabulary that is for another script or another case than the training texts have."""
        ids = list(chain.from_iterable(self.encode([text[:1000] for text in islice(texts, 1000)])))
        unknown = ids.count(self.inner.unk_token_id)
        if unknown > len(ids) / 2:
            raise UserError(
                f"{unknown / len(ids):.0%} of the training text's tokens are unknown to the encoder in "
                f"{self.inner.name_or_path}. Choose one for its language, or give it `lowercase: true`."
            )

    def save(self, folder: Path) -> None:
        self.inner.save_pretrained(folder)

    def export(self, folder: Path, name: str) -> None:
        """Write it as one file, which can be read without Transformers."""
        if not hasattr(self.inner, "backend_tokenizer"):
            raise UserError(
                f"This model's {type(self.inner).__name__} runs only within Transformers, so it can't "
                "be exported. Use `headtohead predict`."
            )
        self.inner.backend_tokenizer.save(str(folder / f"{name}.json"))


def load_tokenizer(folder: Path, lowercase: bool | None = None) -> Subwords:
    casing: dict[str, Any] = {} if lowercase is None else {"do_lower_case": lowercase}
    with _loading(folder):
        inner = AutoTokenizer.from_pretrained(folder, trust_remote_code=False, **casing)
        # Many Chinese ALBERTs and RoBERTas come with BERT's vocabulary, which their own classes pass over.
        if _is_empty(inner) and (folder / "vocab.txt").exists():
            inner = BertTokenizer.from_pretrained(folder, **casing)
    if _is_empty(inner):
        raise UserError(f"The encoder in {folder} lacks its vocabulary, such as tokenizer.json. {RESAVE}")
    tokenizer = Subwords(inner)
    upper, lower = tokenizer.encode([string.ascii_uppercase, string.ascii_lowercase])
    knows_latin = lower != [inner.unk_token_id]
    ignores_case = upper == lower
    if lowercase is not None and knows_latin and lowercase != ignores_case:
        raise UserError(
            f"The tokenizer in {folder} {'always keeps' if lowercase else 'never keeps'} capitals, "
            "so `lowercase` would do nothing. Remove it from the encoder in methods.yaml."
        )
    return tokenizer


def _is_empty(tokenizer: Any) -> bool:
    """Tell whether it has only special tokens and a blank, as when Transformers finds no vocabulary."""
    return len(tokenizer) < 200 and set(tokenizer.get_vocab()) <= {*tokenizer.all_special_tokens, "▁"}


def set_dropout(config: Any, dropout: float | None) -> None:
    """Set every dropout rate in the config, since not every model keeps its rates in modules."""
    if dropout is None:
        return
    rates = config.to_dict().items()
    keys = [key for key, rate in rates if re.search("dropout|pdrop", key) and type(rate) in (int, float)]
    if not keys:
        raise UserError(f"A {config.model_type} encoder has no dropout. Remove `dropout` from its training.")
    config.update(dict.fromkeys(keys, dropout))


def load_encoder(
    folder: Path,
    device: torch.device,
    *,
    layers: int | None = None,
    dropout: float | None = None,
    tokenizer_in: Path | None = None,
) -> Encoder:
    """Load an encoder, cut to its first `layers` layers. It stays on the CPU; `device` picks its path."""
    with _loading(folder):
        # Unless it is told, Transformers asks on standard input whether to run a model's own code.
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if layers is not None and layers < config.num_hidden_layers:
            config.num_hidden_layers = layers
            if getattr(config, "layer_types", None):
                config.layer_types = config.layer_types[:layers]
        set_dropout(config, dropout)
        model, loaded = AutoModel.from_pretrained(
            folder,
            config=config,
            dtype=torch.float32,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
            trust_remote_code=False,
        )
    # Many checkpoints have no pooler. A head that would start from it then starts afresh, and is trained.
    missing = sorted(key for key in loaded["missing_keys"] if not key.startswith("pooler."))
    if loaded["mismatched_keys"] or len(missing) > len(model.state_dict()) / 2:
        raise UserError(
            f"The weights in {folder} are not those of a {config.model_type} model with its config.json. "
            "Correct that file: for many Chinese checkpoints, `model_type` should be bert."
        )
    if missing:
        raise UserError(
            f"The encoder in {folder} lacks {len(missing)} of its weights, such as {missing[0]}, which would "
            "be random. Download or save the whole model again, or choose another encoder."
        )
    summary_last = False
    if not can_pack(config):
        tokenizer = load_tokenizer(tokenizer_in or folder)
        summary_last = tokenizer.inner.cls_token_id not in tokenizer.frame.before
    return on_its_path(model, device, summary_last=summary_last)


def on_its_path(model: Any, device: torch.device, *, summary_last: bool = False) -> Encoder:
    """Wrap a model so that it runs on packed texts where it can, and on padded ones otherwise."""
    # Packed texts change shape at every call, and MPS compiles a kernel for each new shape.
    if can_pack(model.config) and device.type != "mps":
        return PackedEncoder(model)
    return PaddedEncoder(model, summary_last=summary_last)
