"""Does this NLP method beat its baseline, and how sure can I be?

    model = headtohead.load("models/best")
    for prediction in model.predict(["The parcel never came."]):
        print(prediction)

The public Python surface is the names below, with `headtohead.stages` and `headtohead.flows`, which a
workspace's scripts call. Every other module is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from headtohead import startup
from headtohead.errors import HeadToHeadError, UserError
from headtohead.inference.model import Model, load
from headtohead.version import __version__

if TYPE_CHECKING:
    from headtohead.comparing.notebook import compare
    from headtohead.comparing.predictions import score, verdict
    from headtohead.experiment.settings.kind import Kind
    from headtohead.experiment.trained import Trained, TrainingRecord
    from headtohead.scoring.task import Task

__all__ = [
    "HeadToHeadError",
    "Kind",
    "Model",
    "Task",
    "Trained",
    "TrainingRecord",
    "UserError",
    "__version__",
    "compare",
    "load",
    "score",
    "verdict",
]

startup.share_the_cores()

_ON_FIRST_USE = {
    "Kind": "experiment.settings.kind",
    "Task": "scoring.task",
    "Trained": "experiment.trained",
    "TrainingRecord": "experiment.trained",
    "compare": "comparing.notebook",
    "score": "comparing.predictions",
    "verdict": "comparing.predictions",
}
"""Each name's module. Every command and stage imports this package, and these take a while to load."""


def __getattr__(name: str) -> Any:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module 'headtohead' has no attribute {name!r}")
    return getattr(import_module(f"headtohead.{_ON_FIRST_USE[name]}"), name)
