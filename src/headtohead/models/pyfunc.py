"""The module through which MLflow loads a logged model.

Every model in a user's store holds this module's name, so it must never move. A logged model carries the code
of its own release, but a process that has already imported headtohead uses the installed one.
"""

from pathlib import Path

from headtohead.console import warn
from headtohead.inference.card import SAMPLE, read_model_card
from headtohead.inference.model import load
from headtohead.inference.pyfunc import Served


def _load_pyfunc(path: str) -> Served:
    """Load a logged model. MLflow calls this function by its name."""
    model = load(path, trust_code=True)  # Whoever loads an MLflow model is running its code already.
    if model.sample:
        warn(SAMPLE)
    return Served(model, read_model_card(Path(path)))
