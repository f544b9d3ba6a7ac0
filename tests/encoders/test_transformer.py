import numpy as np
import pytest
import tiny
import torch
from transformers import AutoModel, AutoTokenizer

from headtohead.errors import UserError
from headtohead.nn.encoders import sample, transformer
from headtohead.nn.encoders.tokens import Tokenized


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    sample.build(folder, list("借款a[]sep"))
    return folder


def test_a_trained_encoder_loads_with_plain_from_pretrained(folder, tmp_path):
    encoder, tokenizer = (
        transformer.load_encoder(folder, tiny.CPU, layers=2),
        transformer.load_tokenizer(folder),
    )
    texts = Tokenized.from_texts(["借款a"], tokenizer, 16)
    encoder.prepare_training(texts, gradient_checkpointing=False)
    encoder.train().trained_rows.weight.data.normal_()
    encoder.save(tmp_path)
    tokenizer.save(tmp_path)

    plain, loaded = AutoModel.from_pretrained(tmp_path, output_loading_info=True)
    assert not any(loaded.values())
    assert plain.config.num_hidden_layers == 2
    expected = plain(
        **AutoTokenizer.from_pretrained(tmp_path)("借款a", return_tensors="pt")
    ).last_hidden_state[0]
    torch.testing.assert_close(encoder(texts.pack(np.array([0]), tiny.CPU)).states[0], expected)
    table = plain.embeddings.word_embeddings.weight
    assert torch.equal(table[encoder.token_of_row], encoder.trained_rows.weight)


def test_mps_takes_the_padded_path(folder):
    encoder = transformer.load_encoder(folder, torch.device("mps"))
    assert encoder.pads
    assert not encoder.summary_last


def test_lowercasing_is_a_setting_and_is_saved(folder, tmp_path):
    for lowercase, expected in ((True, ["a"]), (False, ["[UNK]"])):
        transformer.load_tokenizer(folder, lowercase).save(tmp_path)
        assert transformer.load_tokenizer(tmp_path).inner.tokenize("A") == expected


def test_long_texts_are_cut_and_counted_and_special_tokens_stay_text(folder):
    tokenizer = transformer.load_tokenizer(folder)
    texts = Tokenized.from_texts(["借" * 30, "借" * 6, "", "[SEP]"], tokenizer, 8)
    assert texts.lengths.tolist()[:3] == [8, 8, 2]
    assert texts.cut == 1
    assert texts[3].tolist().count(tokenizer.inner.sep_token_id) == 1


def test_a_long_text_keeps_its_head_as_transformers_cuts_it_or_its_head_and_tail(folder):
    tokenizer, text = transformer.load_tokenizer(folder), "借" * 9 + "款" * 9
    assert (
        Tokenized.from_texts([text], tokenizer, 10).ids.tolist()
        == tokenizer.inner(text, truncation=True, max_length=10)["input_ids"]
    )
    both = Tokenized.from_texts([text], tokenizer, 10, "head-tail")
    assert "".join(tokenizer.inner.convert_ids_to_tokens(both.ids)) == "[CLS]借借款款款款款款[SEP]"


def test_damaged_weights_are_named(tmp_path):
    sample.build(tmp_path, ["a"])
    (tmp_path / "model.safetensors").write_bytes(b"not weights")
    with pytest.raises(UserError, match="can't be loaded"):
        transformer.load_encoder(tmp_path, tiny.CPU)
