"""Words for how a run differs from its paper."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from headtohead.data.prepared import DatasetCard
from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.settings.kind import Network
from headtohead.experiment.settings.training import Training
from headtohead.papers.paper import MethodRuns

BASE_LAYERS = 12
"""All three papers use base-size encoders."""
PLAIN_NAMES = {"google/bert_uncased_L-2_H-128_A-2": "a tiny 2-layer BERT"}
"""For stand-in encoders whose own names say little."""


def noted_encoder(method: MethodRuns, wanted: str | None) -> str:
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


def smaller_network(
    experiment: Experiment, method: str, encoder: str | None, paper: Mapping[str, float]
) -> Iterator[str]:
    """Yield a phrase for each saving in a method's settings. `encoder` is the paper's, if it has one."""
    recipe = experiment.recipe(method)
    if not isinstance(recipe, Network):
        return
    if encoder and (name := experiment.encoder_name(recipe)):
        layers = experiment.params.encoders.layers or BASE_LAYERS
        if (source := experiment.encoders[name].source) != encoder:
            yield f"{PLAIN_NAMES.get(source, source)} in place of {encoder.rpartition('/')[2]}"
        elif layers < BASE_LAYERS:
            yield f"{layers} of the encoder's {BASE_LAYERS} layers"
    training = experiment.training(method, recipe)
    if training.max_length < paper.get("length", 0):
        yield f"texts cut at {training.max_length} tokens (paper: {paper['length']:g})"
    if training.epochs < paper.get("epochs", 0):
        epochs = "1 epoch" if training.epochs == 1 else f"{training.epochs} epochs"
        yield f"{epochs} (paper: {paper['epochs']:g})"


def of_splits(card: DatasetCard, paper: Sequence[int], unit: str) -> Iterator[str]:
    """Yield a phrase if the data set's splits have other sizes than the paper's."""
    ours = " / ".join(f"{split.rows:,}" for split in card.splits.values())
    theirs = " / ".join(f"{rows:,}" for rows in paper)
    if ours != theirs:
        yield f"{ours} {unit} in train / dev / test (paper: {theirs})"


def less_data(ours: int, paper: int, unit: str) -> Iterator[str]:
    """Yield a phrase if we train on clearly less than the paper, and not only a little for a dev split."""
    if ours < 0.85 * paper:
        yield f"{ours / paper:.0%} of the paper's training {unit}"


def merged(found: Iterable[tuple[str, Iterable[str]]]) -> list[str]:
    """Return a line for each name's differences. Names that differ in the same way share a line."""
    names: dict[str, dict[str, None]] = {}
    for name, points in found:
        names.setdefault("; ".join(points), {})[name] = None
    return [f"{', '.join(sharing)}: {text}." for text, sharing in names.items() if text]
