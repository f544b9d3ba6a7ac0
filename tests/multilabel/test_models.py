import pytest
import tiny
import torch
from sklearn.utils.class_weight import compute_class_weight

from headtohead.baselines.linear.terms import ANALYZERS
from headtohead.nn.training.weights import class_weights
from headtohead.papers.case_factors.fusion import AttentionFusion
from headtohead.papers.case_factors.kinds import Neural
from headtohead.papers.case_factors.model import make_decoder


def test_balanced_weights_are_scikit_learns():
    theirs = compute_class_weight("balanced", classes=torch.arange(3).numpy(), y=[0] * 7 + [1, 1, 2])
    assert class_weights(torch.tensor([0.7, 0.2, 0.1]), "balanced").tolist() == pytest.approx(theirs)
    assert class_weights(torch.tensor([0.5, 0.0]), "sqrt").isfinite().all()


@pytest.mark.parametrize("decoder", ["thre", "lstm"])
def test_class_weights_raise_a_rare_labels_loss_and_lower_a_frequent_ones(decoder):
    tokens = tiny.data(1)[0].pack([0], tiny.CPU)

    def loss(weights, marks):
        torch.manual_seed(0)
        recipe = Neural(model="neural", encoder="x", decoder=decoder, class_weights=weights, training="x")
        made = make_decoder(recipe, 4, torch.tensor([0.4, 0.01]), 0.0)
        return made(torch.ones(1, 4), torch.ones(len(tokens.ids), 4), tokens, torch.tensor([marks]))

    assert loss("balanced", [False, True]) > loss("sqrt", [False, True]) > loss("none", [False, True])
    assert loss("balanced", [True, False]) < loss("none", [True, False])
    assert loss("balanced", [False, False]) == loss("none", [False, False])


def test_attention_fusion_weighs_the_layers_of_each_token():
    torch.manual_seed(0)
    fusion, layers = AttentionFusion(4, 3), list(torch.randn(3, 5, 4))
    h = [layer[2] for layer in layers]
    a = torch.stack([fusion.w2.weight[0] @ torch.tanh(fusion.w1.weight @ one) for one in h]).softmax(dim=0)
    torch.testing.assert_close(fusion(layers)[2], torch.selu(a[0] * h[0] + a[1] * h[1] + a[2] * h[2]))


def test_linear_terms_are_characters_in_chinese_and_words_elsewhere():
    assert ANALYZERS["words"]("借款５０Euro, ok") == [
        *["借", "款", "50euro", ",", "ok"],
        *["借 款", "款 50euro", "50euro ,", ", ok"],
    ]
