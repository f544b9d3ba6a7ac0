"""The stop-phrase paper's first experiment: a small Transformer from random weights."""

from transformers import BertConfig, BertModel

from headtohead.encoders import transformer
from headtohead.experiment.trained import Trained, TrainingSpec
from headtohead.methods.classify.model import ClassifyModel
from headtohead.methods.classify.neural import fit, weights_for
from headtohead.methods.fitting import Fitting
from headtohead.methods.vocabularies.pieces import PAD, Pieces
from headtohead.settings.recipes import Scratch


def train(spec: TrainingSpec) -> Trained | None:
    """Train the run. Of several processes, only the first returns the result."""
    recipe, fitting, pieces = spec.plan.recipe, Fitting(spec), Pieces.load(spec.needs)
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
    transformer.set_dropout(config, settings.dropout)
    encoder = transformer.on_its_path(BertModel(config), fitting.machine.device)
    texts = fitting.tokenize(pieces)
    encoder.prepare_training(texts["train"], gradient_checkpointing=settings.gradient_checkpointing)
    model = ClassifyModel(encoder, weights_for(fitting), settings.dropout)
    trained = fit(fitting, model, pieces, texts)
    return trained if fitting.machine.is_main else None
