"""A BERT that is loaded without Transformers, against the same one loaded with it."""

import json
import random
import subprocess
import sys

import numpy as np
import pytest
import untrained
from safetensors.torch import load_file, save_file

from headtohead.errors import UserError
from headtohead.nn.encoders.plain_bert import WordPieces
from headtohead.nn.encoders.sentences import SentenceEmbedder, SentenceEncoder

PIECES = [*untrained.WORDS, "The", "BOX", "laté", " ", " ", "\t", "\x00", "\u200b", "x" * 101, "Ｎｏ", "😀"]
drawn = random.Random(0)
TEXTS = [*untrained.TEXTS, *("".join(drawn.choices(PIECES, k=8)) for _ in range(100))]


@pytest.fixture
def folder(tmp_path):
    untrained.encoder(layers=3).save(tmp_path)
    untrained.tokenizer().save(tmp_path)
    return tmp_path


def rewrite(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def assert_the_same(folder, *, is_plain, layers=3, lowercase=None):
    ours, theirs = (
        kind(folder, "cpu", layers=layers, max_length=16, lowercase=lowercase)
        for kind in (SentenceEmbedder, SentenceEncoder)
    )
    assert isinstance(ours.tokenizer, WordPieces) == is_plain
    assert ours.tokenizer.encode(TEXTS) == theirs.tokenizer.encode(TEXTS)
    np.testing.assert_array_equal(ours(TEXTS), theirs(TEXTS))


@pytest.mark.parametrize(
    ("settings", "lowercase"),
    [
        ({}, None),
        ({"do_lower_case": False}, None),
        ({"do_lower_case": False, "tokenizer_class": None}, True),
        ({"strip_accents": False, "tokenize_chinese_chars": False}, None),
    ],
)
def test_it_gives_the_very_same_embeddings(folder, settings, lowercase):
    rewrite(folder / "tokenizer_config.json", **settings)
    assert_the_same(folder, is_plain=True, lowercase=lowercase)


def test_it_reads_the_first_layers_of_an_old_pretraining_checkpoint_in_half_precision(folder):
    older = {}
    for name, weight in load_file(folder / "model.safetensors").items():
        name = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
        older[f"bert.{name}"] = weight.half()
    save_file(older, folder / "model.safetensors", {"format": "pt"})
    assert_the_same(folder, is_plain=True, layers=2)


@pytest.mark.parametrize(
    ("file", "changes"),
    [
        ("config.json", {"hidden_act": "relu"}),
        ("tokenizer_config.json", {"tokenizer_class": "PreTrainedTokenizerFast"}),
        ("tokenizer_config.json", {"cls_token": "[MASK]"}),
    ],
)
def test_any_other_model_is_left_to_transformers(folder, file, changes):
    rewrite(folder / file, **changes)
    assert_the_same(folder, is_plain=False)


def test_a_tokenizer_with_added_words_is_left_to_transformers(folder):
    tokenizer = untrained.tokenizer()
    tokenizer.inner.add_tokens(["thebox"])
    tokenizer.save(folder)
    untrained.encoder(layers=3, words=len(tokenizer.inner)).save(folder)
    assert_the_same(folder, is_plain=False)


def test_weights_that_do_not_fit_the_config_are_refused(folder):
    rewrite(folder / "config.json", intermediate_size=8)
    with pytest.raises(UserError, match="are not those of a bert model"):
        SentenceEmbedder(folder, "cpu", layers=3, max_length=16, lowercase=None)


def test_a_model_on_embeddings_predicts_without_the_slow_imports(tmp_path):
    script = (
        "import sys, headtohead; next(headtohead.load(sys.argv[1]).predict(['the box']));"
        "print({'transformers', 'accelerate', 'torch._dynamo', 'scipy.optimize'} & sys.modules.keys())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, untrained.frozen(tmp_path)], text=True)
    assert printed == "set()\n"
