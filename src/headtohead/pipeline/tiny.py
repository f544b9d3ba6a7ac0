"""The sample's networks are so small that a second thread costs more than it saves, so each gets one."""

import os

from headtohead.experiment.settings.experiment import Experiment, source_of
from headtohead.experiment.settings.methods import SAMPLE_ENCODER
from headtohead.startup import THREAD_VARIABLES


def is_tiny(experiment: Experiment) -> bool:
    """Say whether all the data is made up, and the sample's encoder stands in for every Transformer."""
    encoders = experiment.params.encoders
    if encoders.use is None or encoders.instead or experiment.encoders[encoders.use].source != SAMPLE_ENCODER:
        return False
    return all(source_of(dataset).sample for dataset in experiment.params.datasets.values())


def use_one_thread_if_tiny(experiment: Experiment) -> None:
    """Call this before PyTorch is imported, which is when it reads its number of threads."""
    if is_tiny(experiment):
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
