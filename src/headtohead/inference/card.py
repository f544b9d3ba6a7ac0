"""A model folder's `model.json`, and what to say of a folder that holds no whole model."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from headtohead.data.intake.options import TaskName
from headtohead.errors import HeadToHeadError, UserError
from headtohead.experiment.best import readable_best
from headtohead.experiment.saved import damaged
from headtohead.experiment.settings.kind import Kind, recipe_from
from headtohead.experiment.settings.training import Keep, Precision
from headtohead.files import check_format
from headtohead.inference.confidence import Calibration

CARD = "model.json"
SAMPLE = "This model was trained on made-up sample data, so its predictions say nothing about real texts."

Label = str | int | bool


class Card(BaseModel):
    task: TaskName
    fingerprint: str
    sample: bool
    recipe: dict[str, Any]
    labels: list[str] = []
    """As strings, which is how training and scoring know them."""
    label_type: Literal["string", "integer", "boolean"] = "string"
    """The type that the labels had in the user's file, and that the model's answers have."""
    columns: dict[str, str] = {}
    """The columns of the user's file that held the texts, the questions and the ids, by option."""
    label_shares: list[float] = []
    decision: dict[str, Any] | None = None
    calibration: Calibration | None = None
    max_length: int = 512
    keep: Keep = "head"
    stride: int | None = None
    precision: Precision = "auto"
    """The precision of its test scores. With `auto`, this machine picks as it would for training."""
    batch_size: int = 16

    @property
    def kind(self) -> Kind:
        """The recipe that loads the model. For a kind of the user's own, this imports their class."""
        return recipe_from(self.recipe).for_task(self.task)

    @property
    def typed_labels(self) -> list[Label]:
        """The labels in the same order, in the type that they had in the user's file."""
        if self.label_type == "integer":
            return [int(label) for label in self.labels]
        if self.label_type == "boolean":
            return [label.lower() == "true" for label in self.labels]
        return list(self.labels)


def read_model_card(folder: Path) -> Card:
    if not (folder / CARD).is_file():
        raise UserError(_why_no_model(folder))
    with reading(folder):
        content = json.loads((folder / CARD).read_text(encoding="utf-8-sig"))
        if not isinstance(content, dict) or "format" not in content:
            raise UserError(
                f"{folder / CARD} was not written by headtohead. Name a folder such as models/best."
            )
        check_format(folder / CARD, content["format"])
        card = Card.model_validate(content)
    # The best model outlives a renaming of the file's columns, which only its best.json then follows.
    best = readable_best(folder)
    if best and best.columns and best.columns != {key: name.lower() for key, name in card.columns.items()}:
        card.columns = best.columns
    return card


def _why_no_model(folder: Path) -> str:
    if not folder.exists():
        return f"{folder} doesn't exist. Name a model's folder, such as models/best in a workspace."
    if not folder.is_dir():
        return f"{folder} is a file. Name a model's folder, such as models/best in a workspace."
    if (folder / "not-kept.txt").exists():
        return (
            f"{folder} holds no model, as weights are kept only for a method's first seed. "
            "Use that one, or set `keep_weights: all` in params.yaml and run `dvc repro`."
        )
    if (note := folder / "not-run.txt").exists():
        reason = note.read_text(encoding="utf-8", errors="replace").strip()
        return f"{folder} holds no model, as its run was not run. {reason}"
    if inside := sorted(card.parent for pattern in ("*", "*/*") for card in folder.glob(f"{pattern}/{CARD}")):
        example = next((one for one in inside if one.name == "best"), inside[0])
        return f"{folder} is not a model, but has some inside. Name one, such as {example}."
    return f"{folder} is not a model, as it has no {CARD}. Name a folder such as models/best in a workspace."


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    """Report whatever goes wrong in reading a model's files as damage to the model.

    Each library has its own errors for a bad file, and `tokenizers` raises a bare `Exception`.
    """
    try:
        yield
    except (HeadToHeadError, MemoryError, PermissionError, ImportError):
        raise
    except ValidationError as error:
        first = error.errors()[0]
        raise damaged(folder, f"{CARD}, {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except Exception as error:
        raise damaged(folder, f"{type(error).__name__}: {' '.join(str(error).split())[:200]}") from error
