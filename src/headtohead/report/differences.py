"""Words for how a run differs from its paper."""

from collections.abc import Iterable, Iterator, Mapping

from headtohead.experiment.settings.training import Training
from headtohead.report.summary import MethodSummary


def noted_encoder(method: MethodSummary, wanted: str | None) -> str:
    """Return what must be said of a method's encoder wherever the method stands under the paper's name."""
    source = method.results[0].trained.encoder_source
    # A changed source in methods.yaml keeps the encoder's name, so only the paper's own can reveal it.
    if wanted and source != wanted and not method.encoder_note.startswith("stand-in"):
        return ", ".join(filter(None, (f"stand-in encoder ‘{source}’", method.encoder_note)))
    return method.encoder_note


def of_settings(training: Training, paper: Mapping[str, float]) -> Iterator[str]:
    """Yield a phrase for each training setting that differs from the paper's."""
    ours = {
        "length": training.max_length,
        "batch": training.batch_size * training.accumulation,
        "epochs": training.epochs,
        "learning rate": training.learning_rate,
    }
    yield from (
        f"{name} {ours[name]:g} (paper: {theirs:g})" for name, theirs in paper.items() if ours[name] != theirs
    )
    if training.head_learning_rate not in (None, training.learning_rate):
        yield f"learning rate {training.head_learning_rate:g} above the encoder (paper: one rate)"


def merged(found: Iterable[tuple[str, Iterable[str]]]) -> list[str]:
    """Return a line for each name's differences. Names that differ in the same way share a line."""
    names: dict[str, dict[str, None]] = {}
    for name, points in found:
        names.setdefault("; ".join(points), {})[name] = None
    return [f"{', '.join(sharing)}: {text}." for text, sharing in names.items() if text]
