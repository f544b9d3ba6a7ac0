"""A model folder as an MLflow pyfunc model. MLflow loads it through this module, so nothing is pickled."""

import warnings
from contextlib import chdir
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow.pyfunc
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import Model as Description
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, DataType, Schema
from mlflow.types.schema import Array, Map

from headtohead.console import warn
from headtohead.errors import UserError
from headtohead.files import FORMAT, follow_umask, link_tree
from headtohead.models.card import SAMPLE, Card, read_card
from headtohead.models.model import Model, load
from headtohead.tasks import get_task

PACKAGE = Path(__file__).parents[1]

LIBRARIES = (
    "mlflow",
    "numpy",
    "pandas",
    "pydantic",
    "rich",
    "ruamel.yaml",
    "safetensors",
    "scikit-learn",
    "scipy",
)
NEURAL_LIBRARIES = ("accelerate", "jieba", "sentencepiece", "torch", "transformers")

TYPES: dict[str, DataType | Array | Map] = {
    "labels": Array(DataType.string),
    "scores": Map(DataType.double),
    "start": DataType.long,
    "end": DataType.long,
    "score": DataType.double,
}
"""Of a prediction's fields, where they aren't strings."""


class Served:
    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        records = rows.astype(object).where(rows.notna(), None).to_dict("records")
        try:
            predictions = list(self.model.predict(records))  # type: ignore[arg-type]
        except UserError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None
        return pd.DataFrame(predictions, columns=["id", *get_task(self.model.task).outputs])


def _load_pyfunc(path: str) -> Served:
    """MLflow calls it by this name."""
    model = load(path, trust_code=True)  # Whoever loads an MLflow model is running its code already.
    if model.sample:
        warn(SAMPLE)
    return Served(model)


def save(folder: Path, target: Path, description: Description) -> None:
    """Write the model in `folder` as an MLflow model, in the new folder `target`.

    It carries headtohead's code, since a requirement of that name would make pip look in a public index.
    """
    card, target = read_card(folder), target.resolve()
    # In an empty folder: MLflow would pack a uv project that it finds, and copy the weights that we link.
    with TemporaryDirectory() as empty, chdir(empty), warnings.catch_warnings():
        # With an example, MLflow would load the model to try it, and so import PyTorch in a sync.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        Path("model").mkdir()
        mlflow.pyfunc.save_model(
            str(target),
            loader_module=__name__,
            data_path="model",
            code_paths=[str(PACKAGE)],
            mlflow_model=description,
            signature=_signature(card.task),
            pip_requirements=_requirements(card),
            metadata={"format": FORMAT, "task": card.task, "sample": card.sample},
        )
    follow_umask(target)
    link_tree(folder, target / "data" / "model")


def _signature(task: str) -> ModelSignature:
    read = [ColSpec(DataType.string, field) for field in get_task(task).fields]
    answered = [ColSpec(TYPES.get(name, DataType.string), name) for name in get_task(task).outputs]
    return ModelSignature(
        Schema([*read, ColSpec(DataType.string, "id", required=False)]),
        Schema([ColSpec(DataType.string, "id"), *answered]),
    )


def _requirements(card: Card) -> list[str]:
    """At the installed versions, less a build's suffix such as `+cpu`, which no public index has."""
    names = LIBRARIES + (() if card.recipe["model"] == "linear" else NEURAL_LIBRARIES)
    return [f"{name}=={version(name).partition('+')[0]}" for name in sorted(names)]
