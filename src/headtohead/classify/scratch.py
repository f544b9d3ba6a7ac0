"""The stop-phrase paper's first experiment: a small Transformer from random weights."""

from transformers import BertConfig, BertModel

from headtohead.classify.model import ClassifyModel
from headtohead.classify.neural import fit, weights_for
from headtohead.encoders import transformer
from headtohead.pipeline.fitting import Fitting
from headtohead.pipeline.trained import Order, Trained
from headtohead.settings.recipes import Scratch
from headtohead.vocabularies.pieces import PAD, Pieces


def train(order: Order) -> Trained | None:
    recipe, fitting, pieces = order.plan.recipe, Fitting(order), Pieces.load(order.needs)
    assert isinstance(recipe, Scratch)
    settings = fitting.settings
    config = BertConfig(
        vocab_size=pieces.size,
        hidden_size=recipe.width,
        num_hidden_layers=recipe.layers,
        num_attention_heads=recipe.heads,
        intermediate_size=4 * recipe.width,
        max_position_embeddings=settings.max_length,
        pad_token_id=PAD,
    )
    encoder = transformer.on_its_path(BertModel(config), fitting.machine.device, settings.dropout)
    texts = fitting.tokenize(pieces)
    encoder.prepare_training(texts["train"], gradient_checkpointing=settings.gradient_checkpointing)
    trained = fit(fitting, ClassifyModel(encoder, weights_for(fitting), settings.dropout), pieces, texts)
    return trained if fitting.machine.is_main else None
