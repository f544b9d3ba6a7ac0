"""Why an export can't be made, found before PyTorch is loaded."""

from importlib.util import find_spec
from pathlib import Path

from headtohead.consent import loading
from headtohead.errors import UserError
from headtohead.inference.card import Card, reading
from headtohead.scoring.tasks import get_task

ABOUT = "export.json"
LIBRARIES = ("onnx", "onnxruntime", "onnxscript")


def check_possible(model: Path, card: Card, target: Path, *, int8: bool = False) -> None:
    if what := _unfit(model, card):
        raise UserError(
            f"{model} {what}, which can't be exported. "
            "Export another run's folder from models/, or use this one with `headtohead predict`."
        )
    if int8 and not any(model.glob("*/config.json")):
        raise UserError(f"{model} has no encoder, which is all that --int8 shrinks. Leave it out.")
    if missing := [name for name in LIBRARIES if find_spec(name) is None]:
        raise UserError(
            f"Exporting needs the optional extra `onnx`. Install it with `pip install {' '.join(missing)}`."
        )
    if target.resolve().is_relative_to(model.resolve()):
        raise UserError(f"{target} is within the model's own folder. Name one outside it.")
    if target.exists() and not target.is_dir():
        raise UserError(f"{target} is a file. --onnx takes a folder, as an export is several files.")
    if target.exists() and not (target / ABOUT).exists() and any(target.glob("[!.]*")):
        raise UserError(f"{target} holds other files. Name a new or empty folder, or an earlier export.")


def _unfit(model: Path, card: Card) -> str | None:
    """Say what about the model can't be exported, if anything."""
    with loading(model, trusted=False), reading(model):
        get_task(card.task)  # A task of the user's own needs consent too.
        if reason := card.kind.why_not_exported(model):
            return reason
    return "reads word vectors" if (model / "encoder" / "words.json").exists() else None
