"""Fine-tuning on what the frozen layers gave once."""

import numpy as np
import pytest
import torch
from inprocess import reproduce

from headtohead.baselines.linear import states
from headtohead.baselines.linear.upper import Upper
from headtohead.experiment.scaffold.create import init
from headtohead.experiment.scaffold.grids import Request
from headtohead.nn.encoders import sample
from headtohead.nn.encoders.sentences import SentenceEncoder

TEXTS = ["a good film", "bad", "the plot was slow and the acting was worse than the plot", "a fine story"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    sample.build(folder := tmp_path_factory.mktemp("encoder"), sorted(set(" ".join(TEXTS).split())))
    return folder


@pytest.fixture
def sentences(folder):
    return SentenceEncoder(folder, "cpu", layers=4, max_length=32, lowercase=None)


def test_the_frozen_layers_run_once_for_all_epochs_and_folds(tmp_path, monkeypatch):
    passes, write = [], Upper._write
    monkeypatch.setattr(Upper, "_write", lambda *given: passes.append(write(*given)))
    init(tmp_path, "sample", Request(datasets=["sample-reviews"], methods=["finetuned"], folds=2))
    assert [one.status for one in reproduce(tmp_path).values()] == ["done"] * 2
    assert len(passes) == 1


@pytest.mark.parametrize("trained", [1, 2])
def test_stored_states_give_the_whole_encoders_vectors_and_gradients(
    sentences, trained, tmp_path, monkeypatch
):
    sentences.freeze_all_but(trained)
    stored = Upper(sentences, TEXTS, trained, tmp_path)
    monkeypatch.setattr(states, "ROOM", 0)
    whole = Upper(sentences, TEXTS, trained, tmp_path)
    assert stored.entering and not whole.entering
    np.testing.assert_allclose(stored(TEXTS), sentences(TEXTS)[-1], atol=1e-5)

    weights = [one for one in sentences.encoder.parameters() if one.requires_grad]
    found = [
        torch.autograd.grad(one.embeddings(one.rows(TEXTS))[:, 0].sum(), weights) for one in (stored, whole)
    ]
    torch.testing.assert_close(*found, atol=1e-5, rtol=1e-4)


def test_the_frozen_layers_have_no_dropout_and_the_trained_ones_keep_theirs(folder):
    sentences = SentenceEncoder(folder, "cpu", layers=4, max_length=32, lowercase=None, dropout=0.5)
    sentences.freeze_all_but(1)
    tokens = sentences.tokenize(TEXTS).pack([0, 1], sentences.device)
    first, second = (sentences.encoder.train()(tokens, 2).states for _ in range(2))
    assert [torch.equal(*pair) for pair in zip(first, second, strict=True)] == [True, False]


def test_the_states_of_other_texts_are_replaced(sentences, tmp_path):
    Upper(sentences, TEXTS[:2], 1, tmp_path)
    (tmp_path / ".killed.states.1.partial").touch()
    later = Upper(sentences, TEXTS[2:], 1, tmp_path)
    np.testing.assert_allclose(later(TEXTS[2:]), sentences(TEXTS[2:])[-1], atol=1e-5)
    assert len(list(tmp_path.glob("*states*"))) == 1
