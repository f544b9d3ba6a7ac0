"""The stop-phrase paper's first experiment: a small Transformer from random weights."""

from transformers import BertConfig, BertModel

from headtohead.experiment.trained import Trained, TrainingSpec
from headtohead.nn.encoders import transformer
from headtohead.nn.fitting import Fitting
from headtohead.papers.stop_phrases.classifiers.model import ClassifyModel
from headtohead.papers.stop_phrases.classifiers.neural import fit, weights_for
from headtohead.papers.stop_phrases.kinds import Scratch
from headtohead.papers.stop_phrases.vocabularies.pieces import PAD, Pieces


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
