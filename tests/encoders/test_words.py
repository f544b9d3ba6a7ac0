import gzip

import numpy as np
import pytest
import torch
from gensim.models import KeyedVectors
from safetensors.torch import load_model
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from headtohead.errors import UserError
from headtohead.nn.encoders.saving import save_weights
from headtohead.nn.encoders.tokens import Tokenized
from headtohead.nn.encoders.vectors import word_vectors
from headtohead.nn.encoders.words import WordEncoder
from headtohead.papers.case_factors.bilstm import BiLSTM

TEXTS = ["原告请求返还借款。", "被告拒绝返还借款 Loan"]
FILE = "3 2\n借款 1 2\nLOAN 3 4\n无关 5 6\n"


def test_trained_vectors_are_300_wide_and_repeat_with_their_seed():
    (words, one), (_, again), (_, other) = (word_vectors(TEXTS, None, seed) for seed in (1, 1, 2))
    assert (list(words.ids), one.shape) == (["返还", "借款"], (3, 300))
    assert np.array_equal(one, again) and not np.array_equal(one, other)
    assert Tokenized.from_texts(["借款利息", " "], words, 8).ids.tolist() == [2, 0, 0]


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (FILE, "utf-8"),
        (FILE.replace("\n", " \r\n"), "utf-8-sig"),
        (FILE.replace(" ", "\t"), "utf-16"),
        (FILE[4:] + "\nat home 7 8\n\u3000 9 9", "utf-8"),
        (None, None),
    ],
)
def test_a_users_file_is_read_however_it_was_saved(tmp_path, content, encoding):
    if content:
        (path := tmp_path / "vectors.txt").write_bytes(content.encode(encoding))
    else:
        vectors = KeyedVectors(2)
        vectors.add_vectors(["借款", "LOAN"], [[1, 2], [3, 4]])
        vectors.save_word2vec_format(str(path := tmp_path / "vectors.bin"), binary=True)
    words, table = word_vectors(TEXTS, path, 1)
    assert table[[words.ids["借款"], words.ids["loan"]]].tolist() == [[1, 2], [3, 4]]
    assert table[words.ids["返还"]].any()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.txt", FILE.replace("3 4", "3").encode(), "line 3: there are 1 numbers after the word, where 2"),
        ("v.txt", FILE.replace("1 2", "1 x").encode(), "line 2: .* not a number"),
        ("v.txt", FILE.replace("1 2", "1 nan").encode(), "line 2: .* NaN"),
        ("v.txt", FILE.replace("3 2", "9 2").encode(), "3 of the 9 words"),
        ("v.txt", FILE.encode("gb18030"), "not UTF-8"),
        ("v.txt", b"other 1 2", "none of the training text's words"),
        ("v.txt", b"the 1\nloan 3 4", "line 2: there are 2 numbers after the word, where 1"),
        ("v.txt", FILE.replace("3 2", "3 1").encode(), "line 2: there are 2 numbers"),
        ("v.txt.gz", gzip.compress(FILE.encode(), mtime=0), "is compressed"),
        ("v.bin", b"99999999999 300\nloan \0\0", "announces 99,999,999,999 words"),
        ("v.bin", b"3 2\nshort \0\0", "not a whole word2vec binary file"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        word_vectors(TEXTS, tmp_path / name, 1)


@pytest.mark.parametrize(
    "content", [FILE.encode(), b"2 2\nloan " + np.float32([3, 4]).tobytes() + b"\nloan " + bytes(8)]
)
def test_a_bin_file_may_be_text_or_repeat_a_word(tmp_path, content):
    (path := tmp_path / "vectors.BIN").write_bytes(content)
    words, table = word_vectors(TEXTS, path, 1)
    assert table[words.ids["loan"]].tolist() == [3, 4]


def test_the_bilstm_is_pytorchs_bidirectional_one():
    ours, theirs = BiLSTM(3, 4), torch.nn.LSTM(3, 4, batch_first=True, bidirectional=True)
    leftward = {f"{name}_reverse": one for name, one in ours.leftward.state_dict().items()}
    theirs.load_state_dict(ours.rightward.state_dict() | leftward)
    vectors, lengths = torch.randn(3, 5, 3), torch.tensor([5, 3, 1])
    states, summary = ours(vectors, mask := torch.arange(5) < lengths[:, None])
    packed, (last, _) = theirs(pack_padded_sequence(vectors, lengths, batch_first=True))
    torch.testing.assert_close(states[mask], pad_packed_sequence(packed, batch_first=True)[0][mask])
    torch.testing.assert_close(summary, torch.cat(list(last), dim=1))


def as_on_cuda(lstm):
    """Make an LSTM's weights views of one buffer, as cuDNN does."""
    weights = list(lstm.parameters())
    buffer = torch.cat([weight.detach().flatten() for weight in weights])
    for weight, view in zip(weights, buffer.split([weight.numel() for weight in weights]), strict=True):
        weight.data = view.view_as(weight)


def test_a_bilstm_is_saved_though_its_weights_share_a_buffer(tmp_path):
    encoder = WordEncoder(torch.randn(5, 4), "headtohead.papers.case_factors.bilstm:BiLSTM", {"hidden": 3})
    as_on_cuda(encoder.model.network.rightward)
    as_on_cuda(encoder.model.network.leftward)
    encoder.save(tmp_path)
    torch.testing.assert_close(WordEncoder.load(tmp_path).state_dict(), encoder.state_dict(), rtol=0, atol=0)


def test_tied_weights_are_saved_once_and_load_under_both_names(tmp_path):
    def tied():
        layers = torch.nn.ModuleDict({"one": torch.nn.Linear(3, 3), "other": torch.nn.Linear(3, 3)})
        layers["other"].weight = layers["one"].weight
        return layers

    saved, loaded = tied(), tied()
    save_weights(saved, tmp_path / "weights.safetensors")
    load_model(loaded, tmp_path / "weights.safetensors")
    torch.testing.assert_close(loaded.state_dict(), saved.state_dict(), rtol=0, atol=0)


def test_trained_vectors_are_centred_and_scaled():
    _, vectors = word_vectors(TEXTS * 2, None, 1)
    assert not vectors[0].any()
    np.testing.assert_allclose(vectors[1:].mean(axis=0), 0, atol=1e-5)
    assert vectors[1:].std() == pytest.approx(0.3)
