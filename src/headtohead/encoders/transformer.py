"""Load a Transformers model from a folder, and put it on the fastest path that fits it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import nn
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging

from headtohead.console import warn
from headtohead.encoders.base import Encoder
from headtohead.encoders.packed import PackedEncoder, can_pack
from headtohead.encoders.padded import PaddedEncoder
from headtohead.errors import UserError


@contextmanager
def _loading(folder: Path) -> Iterator[None]:
    # Transformers would list every weight of the layers and pretraining heads that we leave out.
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError, SafetensorError) as error:
        raise UserError(f"The encoder in {folder} can't be loaded: {error}") from None


def load_tokenizer(folder: Path, lowercase: bool | None = None) -> Any:
    casing: dict[str, Any] = {} if lowercase is None else {"do_lower_case": lowercase}
    with _loading(folder):
        return AutoTokenizer.from_pretrained(folder, **casing)


def load_encoder(
    folder: Path, device: torch.device, *, layers: int | None = None, dropout: float | None = None
) -> Encoder:
    """The encoder, cut to its first `layers` layers. It stays on the CPU; `device` picks its path."""
    with _loading(folder):
        config = AutoConfig.from_pretrained(folder)
        if layers is not None and layers < config.num_hidden_layers:
            config.num_hidden_layers = layers
            if getattr(config, "layer_types", None):
                config.layer_types = config.layer_types[:layers]
        model, loaded = AutoModel.from_pretrained(
            folder, config=config, dtype=torch.float32, output_loading_info=True
        )
    if missing := sorted(key for key in loaded["missing_keys"] if not key.startswith("pooler.")):
        warn(f"{folder} lacks {len(missing)} weights, such as {missing[0]}. They start at random.")
    if dropout is not None:
        for module in model.modules():
            if isinstance(module, nn.Dropout):
                module.p = dropout
    # Packed texts change shape at every call, and MPS compiles a kernel for each new shape.
    if can_pack(config) and device.type != "mps":
        return PackedEncoder(model)
    tokenizer = load_tokenizer(folder)
    return PaddedEncoder(model, summary_last=tokenizer("a")["input_ids"][0] != tokenizer.cls_token_id)


def save(encoder: Encoder, tokenizer: Any, folder: Path) -> None:
    """Write a folder that plain `from_pretrained` loads."""
    encoder.eval().model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
