"""A tiny untrained BERT, so that the sample needs no network."""

from collections.abc import Sequence
from pathlib import Path

import torch
from transformers import BertConfig, BertModel, BertTokenizer
from transformers.utils import logging


def build(folder: Path, words: Sequence[str]) -> None:
    """Save the model in `folder`, with a tokenizer that knows these words. It is the same every time."""
    logging.disable_progress_bar()
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    BertTokenizer(vocab={token: index for index, token in enumerate(tokens)}).save_pretrained(folder)
    config = BertConfig(
        vocab_size=len(tokens),
        hidden_size=64,
        num_hidden_layers=4,
        num_attention_heads=2,
        intermediate_size=128,
    )
    torch.manual_seed(0)
    BertModel(config).save_pretrained(folder)
