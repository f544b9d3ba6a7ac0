"""Load a plain BERT for prediction, without Transformers.

Importing Transformers is over half of the work of predicting one row in a new process. `PackedEncoder` has
its own forward pass, so all that it needs is the weights under their usual names. Anything out of the
ordinary, a damaged file included, is left to Transformers, which loads it or says what is wrong with it.
"""

import json
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from tokenizers import Tokenizer
from tokenizers.models import WordPiece
from tokenizers.normalizers import BertNormalizer
from tokenizers.pre_tokenizers import BertPreTokenizer
from torch import nn

from headtohead.nn.encoders.packed import PackedEncoder, can_pack
from headtohead.nn.encoders.tokens import Frame

SPECIAL_TOKENS = {"cls_token": "[CLS]", "sep_token": "[SEP]", "unk_token": "[UNK]"}


def load_plain_bert(
    folder: Path, layers: int, lowercase: bool | None
) -> tuple["WordPieces", PackedEncoder] | None:
    """Return the tokenizer and the first `layers` layers of the encoder, or None if it is no plain BERT."""
    try:
        config = SimpleNamespace(**_read(folder / "config.json"))
        settings = _read(folder / "tokenizer_config.json")
        if not (_is_plain_model(config) and _is_plain_tokenizer(settings, folder)):
            return None
        saved = _read(folder / "tokenizer.json")
        if not all(token["special"] for token in saved["added_tokens"]):
            return None
        tokenizer = WordPieces(saved["model"]["vocab"], settings, lowercase)
        model = _empty_model(config, min(layers, config.num_hidden_layers))
        weights = _weights_in(folder)
        model.load_state_dict({name: weights[name].float() for name in model.state_dict()}, assign=True)
        return tokenizer, PackedEncoder(model)
    except (AttributeError, KeyError, OSError, RuntimeError, SafetensorError, TypeError, ValueError):
        return None


def _read(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes())


def _is_plain_model(config: SimpleNamespace) -> bool:
    return config.model_type == "bert" and config.hidden_act == "gelu" and can_pack(config)


def _is_plain_tokenizer(settings: dict[str, Any], folder: Path) -> bool:
    """Say whether it is BERT's tokenizer, with its usual special tokens and no words added."""
    return (
        settings.get("tokenizer_class") in (None, "BertTokenizer", "BertTokenizerFast")
        and all(settings.get(key, token) == token for key, token in SPECIAL_TOKENS.items())
        and all(token["special"] for token in settings.get("added_tokens_decoder", {}).values())
        and not (folder / "added_tokens.json").exists()
    )


class WordPieces:
    """BERT's tokenizer. Like Transformers, it takes only the vocabulary from tokenizer.json."""

    def __init__(self, vocabulary: dict[str, int], settings: dict[str, Any], lowercase: bool | None) -> None:
        self.frame = Frame([vocabulary["[CLS]"]], [vocabulary["[SEP]"]], vocabulary["[UNK]"])
        self.inner = Tokenizer(WordPiece(vocabulary, unk_token="[UNK]"))
        self.inner.normalizer = BertNormalizer(
            handle_chinese_chars=settings.get("tokenize_chinese_chars", True),
            strip_accents=settings.get("strip_accents"),
            lowercase=settings.get("do_lower_case", True) if lowercase is None else lowercase,
        )
        self.inner.pre_tokenizer = BertPreTokenizer()

    def encode(self, texts: list[str]) -> list[list[int]]:
        return [encoded.ids for encoded in self.inner.encode_batch(texts)]

    def save(self, folder: Path) -> None:
        self.inner.save(str(folder / "tokenizer.json"))


def _weights_in(folder: Path) -> dict[str, torch.Tensor]:
    """Read the weights. A pretraining checkpoint has a prefix on their names, and older names for norms."""
    return {
        name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias"): weight
        for file in _weight_files(folder)
        for name, weight in load_file(folder / file).items()
    }


def _weight_files(folder: Path) -> set[str]:
    """Return the name of the one file of weights, or else those of the shards, as Transformers finds them."""
    if (folder / "model.safetensors").exists():
        return {"model.safetensors"}
    return set(_read(folder / "model.safetensors.index.json")["weight_map"].values())


def _empty_model(config: SimpleNamespace, layers: int) -> nn.Module:
    """Return the modules that `PackedEncoder` reads, named as in a `BertModel`. They have no weights yet."""
    width, middle = config.hidden_size, config.intermediate_size

    def group(**modules: nn.Module) -> nn.Module:
        return nn.ModuleDict(modules)

    def normed(**modules: nn.Module) -> nn.Module:
        return group(**modules, dropout=nn.Dropout(0), LayerNorm=nn.LayerNorm(width, config.layer_norm_eps))

    def table(rows: int) -> nn.Module:
        return nn.Embedding.from_pretrained(torch.empty(rows, width))

    def layer() -> nn.Module:
        projections = {name: nn.Linear(width, width) for name in ("query", "key", "value")}
        attention = nn.ModuleDict({"self": group(**projections, dropout=nn.Dropout(0))})
        attention["output"] = normed(dense=nn.Linear(width, width))
        return group(
            attention=attention,
            intermediate=group(dense=nn.Linear(width, middle), intermediate_act_fn=nn.GELU()),
            output=normed(dense=nn.Linear(middle, width)),
        )

    with torch.device("meta"):
        embeddings = normed(
            word_embeddings=table(config.vocab_size),
            position_embeddings=table(config.max_position_embeddings),
            token_type_embeddings=table(config.type_vocab_size),
        )
        stack = nn.ModuleList(layer() for _ in range(layers))
    model: Any = group(embeddings=embeddings, encoder=group(layer=stack))
    model.config = config
    return model
