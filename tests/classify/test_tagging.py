import numpy as np
import pytest
import tiny
import torch
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import f1_score, precision_score, recall_score
from seqeval.scheme import IOB2

from headtohead.nn.training.machine import Machine
from headtohead.papers.stop_phrases.classifiers.attention import attention_on_phrases
from headtohead.papers.stop_phrases.classifiers.model import (
    SPECIAL,
    Batch,
    ClassifyModel,
    Masking,
    masked_phrases,
)
from headtohead.scoring.tagging import phrase_figures, span_scores

PAIRS = st.lists(
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=6, max_size=6), min_size=1, max_size=5
)


@given(PAIRS)
def test_span_scores_agree_with_seqevals_strict_mode(pairs):
    gold, predicted = np.moveaxis(np.array([*pairs, [(1, 1)] * 6]), 2, 0)
    named = [np.array(["O", "B-X", "I-X"])[side].tolist() for side in (gold, predicted)]
    theirs = [
        100 * score(*named, mode="strict", scheme=IOB2) for score in (precision_score, recall_score, f1_score)
    ]
    assert list(span_scores(gold, predicted).values()) == pytest.approx(theirs)


def test_attention_counts_only_right_answers_with_a_phrase():
    test = {"gold_tags": np.array([[1], [1], [0], [1]]), "attention": np.array([[0.1], [0.3], [0.0], [0.9]])}
    figures = phrase_figures({}, test, np.array([True, True, True, False]))
    assert (figures.attention, figures.tagging) == ([pytest.approx(0.2)], {})


def test_attention_is_what_a_token_receives_in_an_unpadded_text():
    encoder, (texts, _) = tiny.encoder().eval(), tiny.data(5)
    in_phrase = np.zeros((5, 12), bool)
    in_phrase[:, 1:3] = True
    found = attention_on_phrases(encoder, texts, in_phrase, Machine.start("cpu", "fp32"))
    encoder.model.set_attn_implementation("eager")
    for row in range(5):
        layers = encoder.model(torch.tensor(texts[row])[None], output_attentions=True).attentions
        assert found[row] == pytest.approx([layer[..., 1:3].mean().item() for layer in layers], abs=1e-6)


def test_phrases_are_masked_whole():
    tags = torch.tensor([SPECIAL, 1, 2, 2, 0, 1, 1, 2, SPECIAL])
    torch.manual_seed(0)
    seen = {tuple(masked_phrases(tags, 0.5).int().tolist()) for _ in range(200)}
    assert seen == {(0, a, a, a, 0, b, c, c, 0) for a in (0, 1) for b in (0, 1) for c in (0, 1)}


def test_the_loss_adds_each_texts_mean_over_its_real_tokens():
    tokens = tiny.data(2)[0].pack(np.arange(2), tiny.CPU)
    tags = torch.ones_like(tokens.ids).masked_fill(tokens.positions == 0, SPECIAL)
    masking = Masking(0.25, 1.0, 5, torch.arange(40))
    model = ClassifyModel(tiny.encoder(), torch.ones(2), 0.0, 0.5, masking)
    for weight in model.heads.parameters():
        weight.data.zero_()
    loss = model(Batch(tokens, torch.tensor([0, 1]), tags))
    assert loss.item() == pytest.approx(2 * (np.log(2) + 0.5 * np.log(3) + 0.25 * np.log(40)))
