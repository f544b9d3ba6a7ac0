"""Checkpoints as they are really published: each loads rightly, or is refused with the cause."""

import json

import numpy as np
import pytest
import torch
from inprocess import reproduce
from ruamel.yaml import YAML
from safetensors.torch import load_file, save_file
from tickets import save, tickets, workspace_for
from transformers import AutoConfig, AutoModel, RobertaTokenizer

from headtohead.errors import UserError
from headtohead.experiment.scaffold.create import add
from headtohead.experiment.scaffold.grids import Request
from headtohead.nn.encoders import sample
from headtohead.nn.encoders.fetch import files_of
from headtohead.nn.encoders.tokens import Tokenized
from headtohead.nn.encoders.transformer import load_encoder, load_tokenizer
from headtohead.nn.training.machine import pick_device

CPU = torch.device("cpu")
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"借款合同"]
SIZES = {
    "vocab_size": 300,
    "hidden_size": 16,
    "num_attention_heads": 2,
    "num_hidden_layers": 1,
    "intermediate_size": 16,
    "pad_token_id": 0,
}


def checkpoint(folder, kind, **more):
    AutoModel.from_config(AutoConfig.for_model(kind, **SIZES | more)).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(WORDS), "utf-8")
    return folder


@pytest.mark.parametrize("kind", ["albert", "roberta"])
def test_berts_vocabulary_is_read_whatever_the_config_says(tmp_path, kind):
    tokenizer = load_tokenizer(checkpoint(tmp_path, kind))
    tokenizer.save(saved := checkpoint(tmp_path / "saved", kind))
    for one in (tokenizer, load_tokenizer(saved)):
        texts = Tokenized.from_texts(["借款"], one, 8)
        assert texts.ids.tolist() == [2, 5, 6, 3]
    assert load_encoder(tmp_path, CPU)(texts.pack(np.array([0]), CPU)).summary[0].shape == (1, 16)
    (tmp_path / "vocab.txt").unlink()
    with pytest.raises(UserError, match="lacks its vocabulary"):
        load_tokenizer(tmp_path)


def test_weights_of_another_model_are_refused(tmp_path):
    (checkpoint(tmp_path / "a", "albert") / "config.json").replace(
        checkpoint(tmp_path, "bert") / "config.json"
    )
    with pytest.raises(UserError, match="not those of a"):
        load_encoder(tmp_path, CPU)


def without(folder, prefix):
    weights = load_file(folder / "model.safetensors")
    kept = {name: tensor for name, tensor in weights.items() if not name.startswith(prefix)}
    assert len(kept) < len(weights)
    save_file(kept, folder / "model.safetensors")
    return folder


def test_missing_weights_are_refused_unless_they_go_unused(tmp_path):
    folder = checkpoint(tmp_path, "bert", num_hidden_layers=2)
    assert load_encoder(without(folder, "pooler."), CPU).width == 16
    with pytest.raises(UserError, match=r"lacks 2 of its weights, such as encoder\.layer\.1\.output\.dense"):
        load_encoder(without(folder, "encoder.layer.1.output.dense"), CPU)
    assert load_encoder(folder, CPU, layers=1).width == 16


@pytest.mark.parametrize("method", ["single-task", "frozen"])
def test_an_encoder_for_another_language_is_refused(tmp_path, edit, method):
    sample.build(tmp_path / "chinese", list("借款合同"))
    folder = workspace_for(save(tmp_path / "t.csv", tickets(60)), methods=["linear"])
    edit(
        folder / "methods.yaml", "\nencoders:\n", f"\nencoders:\n  mine: {{source: {tmp_path / 'chinese'}}}\n"
    )
    params = (yaml := YAML()).load(folder / "params.yaml")
    params["encoders"] = {"use": "mine"}
    yaml.dump(params, folder / "params.yaml")
    add(folder, Request(methods=[method], seeds=1))
    with pytest.raises((UserError, SystemExit)) as raised:
        reproduce(folder, "train")
    assert "100% of the training text's tokens are unknown" in str(raised.value.__context__ or raised.value)


def test_lowercase_is_refused_where_it_would_do_nothing(tmp_path):
    letters = [chr(code) for code in range(65, 123)]
    vocabulary = {one: at for at, one in enumerate(["<s>", "<pad>", "</s>", "<unk>", "<mask>", *letters])}
    RobertaTokenizer(vocab=vocabulary, merges=[]).save_pretrained(tmp_path)
    assert load_tokenizer(tmp_path, False).encode(["A"]) == [[vocabulary["A"]]]
    with pytest.raises(UserError, match="`lowercase` would do nothing"):
        load_tokenizer(tmp_path, True)


@pytest.mark.parametrize(
    ("kind", "more"),
    [("bert", {}), ("modernbert", {}), ("bart", {"decoder_layers": 1, "decoder_ffn_dim": 8})],
)
def test_dropout_takes_effect(tmp_path, kind, more):
    sample.build(tmp_path, ["a"])
    texts = Tokenized.of([[2, 5, 6, 7, 3]]).pack(np.array([0]), CPU)
    checkpoint(tmp_path, kind, **more)
    for dropout in (0.0, 0.5):
        encoder = load_encoder(tmp_path, CPU, dropout=dropout).train()
        assert torch.equal(encoder(texts).summary[0], encoder(texts).summary[0]) == (not dropout)


def test_a_tokenizer_with_bpe_codes_is_fetched_whole(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "roberta"}))
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "PhobertTokenizer"}))
    (tmp_path / "vocab.txt").write_text("a 1\nab 1\n")
    with pytest.raises(UserError, match="can't be loaded"):
        load_tokenizer(tmp_path)
    (tmp_path / "bpe.codes").write_text("a b</w> 1\n")
    assert tmp_path / "bpe.codes" in files_of(tmp_path)
    assert load_tokenizer(tmp_path).encode(["ab"]) == [[5]]


def test_a_gpu_that_pytorch_has_no_kernels_for_is_not_trained_on(monkeypatch, capsys):
    answers = {"is_available": True, "get_device_name": "V100", "get_arch_list": ["sm_75", "sm_90a"]}
    for name, answer in (answers | {"get_device_capability": (7, 0)}).items():
        monkeypatch.setattr(torch.cuda, name, lambda answer=answer: answer)
    with pytest.raises(UserError, match="no kernels for the V100"):
        pick_device("cuda")
    assert pick_device("auto") == "cpu" and "no kernels" in capsys.readouterr().err
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (8, 6))
    assert pick_device("auto") == "cuda"
