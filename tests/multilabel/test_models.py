import numpy as np
import pytest
import tiny
import torch

from headtohead.multilabel.fusion import AttentionFusion
from headtohead.multilabel.linear import terms

RECIPES = [("thre", "none"), ("lstm", "3Lattv"), ("thre", "4Lconcat")]
TEXTS, MARKS = tiny.data()


def predict(model, rows):
    with torch.no_grad():
        return model.predict(TEXTS.pack(np.array(rows), tiny.CPU))


@pytest.mark.parametrize(("decoder", "fusion"), RECIPES)
def test_it_overfits_and_predicts_the_same_in_any_batch(decoder, fusion):
    model = tiny.model(decoder, fusion)
    tiny.loop(model, rows=21, epochs=80, batch_size=11, learning_rate=5e-3).fit()
    together = predict(model, range(21))
    assert together.get("generated", together["scores"] > 0.5).tolist() == MARKS.tolist()
    alone = torch.cat([predict(model, [row])["scores"] for row in range(21)])
    torch.testing.assert_close(alone, together["scores"], rtol=0, atol=1e-4)


@pytest.mark.parametrize(("decoder", "fusion"), RECIPES)
def test_every_weight_but_the_unused_pooler_gets_a_gradient(decoder, fusion):
    model = tiny.model(decoder, fusion, dropout=0.1)
    model.train()(tiny.loop(model).job.batch(np.arange(21))).backward()
    idle = {name for name, weight in model.named_parameters() if weight.requires_grad and weight.grad is None}
    assert idle == {"encoder.model.pooler.dense.weight", "encoder.model.pooler.dense.bias"}


def test_attention_fusion_weighs_the_layers_of_each_token():
    torch.manual_seed(0)
    fusion, layers = AttentionFusion(4, 3), list(torch.randn(3, 5, 4))
    h = [layer[2] for layer in layers]
    a = torch.stack([fusion.w2.weight[0] @ torch.tanh(fusion.w1.weight @ one) for one in h]).softmax(dim=0)
    torch.testing.assert_close(fusion(layers)[2], torch.selu(a[0] * h[0] + a[1] * h[1] + a[2] * h[2]))


def test_linear_terms_are_characters_in_chinese_and_words_elsewhere():
    assert terms("借款５０Euro, ok") == [
        *["借", "款", "50euro", ",", "ok"],
        *["借 款", "款 50euro", "50euro ,", ", ok"],
    ]
