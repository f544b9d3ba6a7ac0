"""Train a linear model on the embeddings of frozen encoders."""

from headtohead.baselines.linear import training as linear
from headtohead.baselines.linear.embeddings import frozen_embedders
from headtohead.experiment.trained import Trained, TrainingSpec


def train(spec: TrainingSpec) -> Trained:
    return linear.train(spec, frozen_embedders(spec))
