"""A model folder as an MLflow pyfunc model. A module of ours loads it, so nothing is pickled."""

import warnings
from contextlib import chdir
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from types import GenericAlias
from typing import Any, get_args, get_origin

import mlflow.pyfunc
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import Model as Description
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, DataType, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import Array, Map

from headtohead.errors import UserError
from headtohead.files import FORMAT, follow_umask, link_tree
from headtohead.inference.card import Card, read_model_card
from headtohead.inference.columns import learnt_columns, quoted
from headtohead.inference.model import Model
from headtohead.scoring.tasks import get_task

PACKAGE = Path(__file__).parents[1]
LOADER = "headtohead.models.pyfunc"

LIBRARIES = (
    "mlflow",
    "numpy",
    "pandas",
    "pydantic",
    "regex",
    "rich",
    "ruamel.yaml",
    "safetensors",
    "scipy",
    "threadpoolctl",
)
NEURAL_LIBRARIES = ("accelerate", "jieba", "sentencepiece", "torch", "transformers")

LABEL_TYPES = {"string": str, "integer": int, "boolean": bool}
MLFLOW_TYPES = {str: DataType.string, int: DataType.long, float: DataType.double, bool: DataType.boolean}


class Served:
    def __init__(self, model: Model, card: Card) -> None:
        self.model, self.card = model, card

    def predict(self, rows: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        min_accuracy = (params or {}).get("min_accuracy") or None
        # MLflow reads a CSV cell such as "N/A" or "" as missing, and what it held is lost. So a missing
        # text is an empty one, and a row with a missing id is numbered.
        filled = rows.astype(object).where(rows.notna(), "")
        records = [row | {"id": row.get("id") or None} for row in filled.to_dict("records")]
        try:
            if rows.columns.empty:
                raise UserError(f"The request has no column {quoted(learnt_columns(self.card))}.")
            predictions = list(self.model.predict(records, min_accuracy=min_accuracy))  # type: ignore[arg-type]
        except UserError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None
        for prediction in predictions:
            if "scores" in prediction:  # The keys of MLflow's maps are strings.
                prediction["scores"] = dict(zip(self.card.labels, prediction["scores"].values(), strict=True))
        columns = ["id", *get_task(self.model.task).outputs]
        if min_accuracy is None:
            return pd.DataFrame(predictions, columns=columns)
        # As objects, or pandas would turn a missing answer into NaN, and the integers beside it into floats.
        return pd.DataFrame(predictions, columns=[*columns, "confidence"], dtype=object)


def save(folder: Path, target: Path, description: Description) -> None:
    """Write the model in `folder` as an MLflow model, in the new folder `target`.

    It carries headtohead's code, since a requirement of that name would make pip look in a public index.
    """
    card, target = read_model_card(folder), target.resolve()
    # In an empty folder: MLflow would pack a uv project that it finds, and copy the weights that we link.
    with TemporaryDirectory() as empty, chdir(empty), warnings.catch_warnings():
        # With an example, MLflow would load the model to try it, and so import PyTorch in a sync.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        Path("model").mkdir()
        mlflow.pyfunc.save_model(
            str(target),
            loader_module=LOADER,
            data_path="model",
            code_paths=[str(PACKAGE)],
            mlflow_model=description,
            signature=_signature(card),
            pip_requirements=_requirements(card),
            metadata={"format": FORMAT, "task": card.task, "sample": card.sample},
        )
    follow_umask(target)
    link_tree(folder, target / "data" / "model")


def _signature(card: Card) -> ModelSignature:
    """Describe a request and its answer. MLflow drops each column of a request that isn't named here."""
    is_required: dict[str, bool] = {}
    for field, names in learnt_columns(card).items():
        if len(names) > 1 or names == [field]:
            is_required |= dict.fromkeys(names, True)
        else:  # Either name will do.
            is_required |= dict.fromkeys([*names, field], False)
    is_required.setdefault("id", False)
    task = get_task(card.task)
    types = {"id": str} | task.outputs
    if task.has_labels:  # They are given in the type that the user's file had.
        label = LABEL_TYPES[card.label_type]
        types[task.key] = label if task.one_label else GenericAlias(list, label)
    # An answer is null where the model abstains, and `confidence` comes only with `min_accuracy`.
    always = ("id", "scores", "score")
    outputs = [ColSpec(_in_mlflow(kind), name, required=name in always) for name, kind in types.items()]
    return ModelSignature(
        Schema([ColSpec(DataType.string, name, required=required) for name, required in is_required.items()]),
        Schema([*outputs, ColSpec(DataType.double, "confidence", required=False)]),
        ParamSchema([ParamSpec("min_accuracy", DataType.double, 0.0)]),
    )


def _in_mlflow(kind: Any) -> DataType | Array | Map:
    """Return MLflow's name for a type such as `float`, `list[str]` or `dict[str, float]`."""
    if get_origin(kind) is list:
        return Array(_in_mlflow(get_args(kind)[0]))
    if get_origin(kind) is dict:
        return Map(_in_mlflow(get_args(kind)[1]))
    return MLFLOW_TYPES[kind]


def _requirements(card: Card) -> list[str]:
    """Pin the libraries at the installed versions, without a suffix such as `+cpu`, which PyPI lacks."""
    names = LIBRARIES + NEURAL_LIBRARIES if card.kind.needs_pytorch else LIBRARIES
    return [f"{name}=={version(name).partition('+')[0]}" for name in sorted(names)]
