"""Fine-tuned encoders that share their frozen weights."""

import shutil

import numpy as np
import pytest
import torch
from transformers import AutoModel, DistilBertConfig, DistilBertModel

from headtohead.baselines.linear.shards import FROZEN, TRAINED, save_in_shards
from headtohead.nn.encoders import sample
from headtohead.nn.encoders.plain_bert import WordPieces
from headtohead.nn.encoders.sentences import SentenceEmbedder, SentenceEncoder

TEXTS = ["a good film", "bad", "the plot was slow"]
READING = {"layers": 4, "max_length": 32, "lowercase": None}


@pytest.fixture(params=["bert", "distilbert"])
def pretrained(request, tmp_path):
    sample.build(folder := tmp_path / request.param, sorted(set(" ".join(TEXTS).split())))
    if request.param == "distilbert":
        config = DistilBertConfig(vocab_size=200, dim=16, n_layers=4, n_heads=2, hidden_dim=32)
        DistilBertModel(config).save_pretrained(folder)
    return folder


def tuned_and_saved(pretrained, folder, shift):
    sentences = SentenceEncoder(pretrained, "cpu", **READING)
    sentences.freeze_all_but(2)
    with torch.no_grad():
        for weight in sentences.encoder.parameters():
            if weight.requires_grad:
                weight += shift * torch.randn_like(weight)
    save_in_shards(sentences.encoder, folder, folder.with_name("shared.weights"))
    sentences.tokenizer.save(folder)
    return sentences


def test_two_models_share_a_shard_and_each_loads_its_own_weights(pretrained, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    tuned_and_saved(pretrained, first, 0.01)
    sentences = tuned_and_saved(pretrained, second, 0.02)
    assert (first / FROZEN).samefile(second / FROZEN)
    assert (first / TRAINED).read_bytes() != (second / TRAINED).read_bytes()

    shutil.rmtree(first)
    (tmp_path / "shared.weights").unlink()
    loaded = AutoModel.from_pretrained(second).state_dict()
    torch.testing.assert_close(loaded, sentences.encoder.model.state_dict(), atol=0, rtol=0)
    embedder = SentenceEmbedder(second, "cpu", **READING)
    np.testing.assert_array_equal(embedder(TEXTS), sentences(TEXTS))
    assert isinstance(embedder.tokenizer, WordPieces) == (pretrained.name == "bert")  # It loads as quickly.


def test_a_damaged_shard_reaches_no_later_model(pretrained, tmp_path):
    tuned_and_saved(pretrained, tmp_path / "first", 0.01)
    whole = (tmp_path / "first" / FROZEN).read_bytes()
    (tmp_path / "first" / FROZEN).write_bytes(whole[:-8] + b"damaged!")
    for later in ("second", "third"):
        tuned_and_saved(pretrained, tmp_path / later, 0.01)
    assert (tmp_path / "second" / FROZEN).read_bytes() == whole
    assert (tmp_path / "second" / FROZEN).samefile(tmp_path / "third" / FROZEN)
