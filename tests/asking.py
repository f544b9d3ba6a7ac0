"""Ask `compare` a question on a made-up machine, and read the settings that it writes."""

import json
from collections import Counter

from tickets import workspace_for

from headtohead.comparing.speed import Speed
from headtohead.experiment.settings.experiment import Experiment

CPU = Speed(device="cpu", description="an abacus", flops=1e11)
GPU = Speed(device="cuda", description="a large card", flops=1e14, memory=8e10)


def describe_encoder(folder, layers=12):
    folder.mkdir(exist_ok=True)
    config = {"num_hidden_layers": layers, "hidden_size": 768, "max_position_embeddings": 512}
    (folder / "config.json").write_text(json.dumps(config))
    for name in ("model.safetensors", "vocab.txt"):
        (folder / name).touch()
    return str(folder)


def ask(file, **options):
    """The experiment after a command with just these options."""
    return Experiment.read(workspace_for(file, **{"methods": None, "folds": None} | options))


def runs_of(experiment):
    return dict(Counter(run.method for run in experiment.params.runs.values()))


def pairs_of(experiment):
    return [(one.baseline, one.candidate) for one in experiment.params.questions]


def source_of(experiment, method):
    """Those of all the method's encoders, joined."""
    names = experiment.encoder_names(experiment.recipe(method))
    return " and ".join(experiment.encoders[name].source for name in names)
