"""How long runs will take, from the work in them and the machine's measured speed."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, Self

from headtohead.baselines.linear import states
from headtohead.baselines.linear.ridge import FEW_ROWS
from headtohead.comparing import speed
from headtohead.comparing.choices import spread, text_of
from headtohead.comparing.questions import layers_of
from headtohead.data.folds import DEV_PARTS
from headtohead.data.intake.problems import estimate_tokens
from headtohead.data.intake.table import counted
from headtohead.data.prepared import Prepared, Record
from headtohead.experiment.plan import fetched_encoders
from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.settings.methods import SAMPLE_ENCODER
from headtohead.experiment.settings.recipes import (
    Embedding,
    Finetuned,
    LinearKind,
    Network,
    Reading,
    Scratch,
    Shared,
)
from headtohead.experiment.workspace import Workspace
from headtohead.orchestration.slots import cores
from headtohead.orchestration.terminal import MOST_WORKERS

TRAINING_EFFICIENCY = 0.6
"""The share of the matrix speed that training reaches: 0.4 on a fast CPU, and more on a slow one."""
EMBEDDING_EFFICIENCY = 0.8
"""The same with no dropout and no gradients, in fp32: from 0.6 to nearly all, by processor."""
SECONDS_A_LAYER = 0.005
"""What a step costs a layer beside its arithmetic. On a GPU with short texts, this is most of it."""
SECONDS_A_UNIT_IN_BF16 = 4e-5
"""What a CPU in bf16 adds to that, for each unit of the layer's width."""
SECONDS_A_TOKEN = 4e-6
"""To cut a text into its terms."""
SECONDS_A_VIEW, ROWS_OF_A_FOLD, GROWTH = 0.4, 1600, 2.4
"""On one core, a linear model fits one view of so many rows in this time, whatever the labels.

A view is a kind of term or an embedded layer. Up to `FEW_ROWS`, the time grows with this power of the rows.
"""
SECONDS_A_ROW = 4e-4
"""What a view costs for each row beyond that."""
SECONDS_A_RUN, SECONDS_TO_IMPORT, SECONDS_TO_REPORT = 0.5, 8, 20
"""A run's three stages beside the fit; loading PyTorch and an encoder; the stages around a rung's runs."""
TREEBANK_TOKENS = 20_000
REFIT = 1.5
"""The winner learns once more, from half as many rows again."""


@dataclass(frozen=True)
class Texts:
    """What an estimate needs to know of a data set."""

    lengths: list[int]
    """The tokens in each of a sample of the texts."""
    train: int
    held_out: int
    """The rows of dev and test together."""
    passages: int
    """How many different passages the training questions have."""

    @property
    def rows(self) -> int:
        return self.train + self.held_out

    @classmethod
    def of(cls, train: Sequence[Record], rows: int) -> Self:
        lengths = [estimate_tokens(text_of(row)) for row in spread(train)]
        passages = len({row["context"] for row in train if "context" in row})
        return cls(lengths, len(train), rows - len(train), passages)

    @classmethod
    def prepared(cls, data: Prepared) -> Self:
        return cls.of(list(data.records("train")), sum(one.rows for one in data.card.splits.values()))


class EncoderShape(NamedTuple):
    layers: int
    width: int


@dataclass(frozen=True)
class Forecaster:
    """Estimates the seconds that runs on these texts would take on this machine."""

    workspace: Workspace
    experiment: Experiment
    texts: Texts

    def of_rungs(self, runs: Sequence[str]) -> list[float]:
        """Return the seconds for the cheap runs and those for the others. `runs` has each run's method."""
        cheap = [one for one in runs if self.experiment.is_deterministic(one)]
        return [self._rung(cheap), self._rung([one for one in runs if one not in cheap])]

    def _rung(self, runs: Sequence[str]) -> float:
        if not runs:
            return 0
        each = {method: self._run(method) for method in runs}
        light = [each[one] for one in runs if not isinstance(self.experiment.recipe(one), Network)]
        # Light runs go side by side.
        saved = sum(light) * (1 - 1 / min(cores(), MOST_WORKERS, len(light))) if light else 0
        recipes = map(self.experiment.recipe, set(runs))
        embedding = self._embedding([one for one in recipes if isinstance(one, Embedding)])
        fitting = sum(each[one] + SECONDS_A_RUN for one in runs) - saved
        return SECONDS_TO_REPORT + embedding + fitting + REFIT * max(each.values())

    def _run(self, method: str) -> float:
        recipe = self.experiment.recipe(method)
        if isinstance(self.experiment.methods[method].train, Shared):
            return 0
        seconds = self._linear(recipe) if isinstance(recipe, LinearKind) else 0
        if isinstance(recipe, Network):
            rates = self.experiment.training(method, recipe).rates
            trials = len(rates) if len(rates) > 1 else 0  # Each of several learning rates is tried first.
            return (1 + trials) * (seconds + self._training(method, recipe))
        return seconds

    def _linear(self, recipe: LinearKind) -> float:
        if self.texts.passages:
            return 0  # On questions it is the word-overlap baseline, which learns nothing.
        rows = self.texts.train * DEV_PARTS / (DEV_PARTS - 1)  # It learns the dev rows too.
        views, cutting = 2 * len(self.experiment.encoder_names(recipe)), 0.0
        if recipe.reads_words:
            views += 2 if recipe.characters else 1
            cutting = rows * fmean(self.texts.lengths) * SECONDS_A_TOKEN
        if rows <= FEW_ROWS:
            return cutting + views * SECONDS_A_VIEW * (rows / ROWS_OF_A_FOLD) ** GROWTH
        return cutting + views * SECONDS_A_ROW * rows

    def _embedding(self, recipes: Sequence[Embedding]) -> float:
        """Return the seconds for every text to go once through the frozen layers of each encoder."""
        seconds_a_text: dict[str, float] = {}
        for recipe in recipes:
            for number, name in enumerate(self.experiment.encoder_names(recipe)):
                shape = self._shape(name)
                layers = recipe.layers or shape.layers
                if isinstance(recipe, Finetuned):
                    if number:
                        continue  # It stays frozen, and the cheap rung has stored its embeddings.
                    layers -= recipe.trained_of(layers)
                seconds_a_text[name] = self._in_fp32(recipe.max_length, EncoderShape(layers, shape.width))
        return SECONDS_TO_IMPORT + self.texts.rows * sum(seconds_a_text.values()) if seconds_a_text else 0

    def _in_fp32(self, limit: int, shape: EncoderShape) -> float:
        """Return the seconds for one text, cut at `limit` tokens, to go through these layers in fp32."""
        lengths, machine = [min(one, limit) for one in self.texts.lengths], speed.measure()
        return _forward(lengths, limit, shape, EMBEDDING_EFFICIENCY * (machine.fp32_flops or machine.flops))

    def _training(self, method: str, recipe: Network) -> float:
        """Return the seconds for one training of a network."""
        experiment, texts, block = self.experiment, self.texts, self.experiment.training(method, recipe)
        if isinstance(recipe, Scratch):
            layers, width = recipe.layers, recipe.width
        else:
            layers, width = self._shape(experiment.encoder_name(experiment.recipe(method)) or "")
            layers = min(layers, layers_of(experiment, recipe) or layers)
        limit, machine = block.max_length, speed.measure()
        if isinstance(recipe, Reading):
            # A long passage is read whole, in windows that overlap.
            lengths = [1.5 * length if length > limit else length for length in texts.lengths]
        else:
            lengths = [min(length, limit) for length in texts.lengths]

        # A pass is one text going forward. Going back takes two more, and dev is read in each epoch.
        dev = texts.held_out / 2
        passes = block.epochs * (3 * texts.train + dev)
        other_seconds = 2.0
        if isinstance(recipe, Finetuned):
            frozen = layers - recipe.trained_of(layers)
            layers = recipe.trained_of(layers)
            other_seconds += texts.held_out * self._in_fp32(limit, EncoderShape(layers, width))
            if not states.are_stored(machine.device, fmean(lengths) * texts.rows, width):
                through_frozen_layers = block.epochs * (texts.train + dev) + texts.held_out
                passes += through_frozen_layers * frozen / max(layers, 1)
        else:
            passes += texts.rows
        if isinstance(recipe, Reading):
            if recipe.has_two_encoders:
                passes *= 2
            if recipe.parser and recipe.starts_from_parser:
                passes += self._passes_of_a_parser(recipe.parser, fmean(lengths))

        steps = block.epochs * math.ceil(texts.train / block.batch_size)
        overhead = layers * SECONDS_A_LAYER
        if machine.device == "cpu" and machine.fp32_flops is not None:
            overhead += layers * SECONDS_A_UNIT_IN_BF16 * width
        forward = _forward(lengths, limit, EncoderShape(layers, width), TRAINING_EFFICIENCY * machine.flops)
        return passes * forward + steps * overhead + other_seconds

    def _passes_of_a_parser(self, name: str, tokens_a_text: float) -> float:
        parser = self.experiment.parsers[name]
        texts = float(self.texts.passages)
        if parser.treebank:
            texts += parser.repeats * TREEBANK_TOKENS / tokens_a_text
        return 3 * self.experiment.training(name, parser).epochs * texts

    def _shape(self, name: str) -> EncoderShape:
        entry, fetched = self.experiment.encoders[name], fetched_encoders(self.workspace).get(name)
        if fetched and fetched.answers(entry) and not fetched.not_run:
            return EncoderShape(fetched.layers, fetched.width)
        return EncoderShape(1, 300) if entry.network else _described(entry.source, entry.revision)


def _forward(lengths: Sequence[float], limit: int, shape: EncoderShape, flops: float) -> float:
    """Return the seconds for an average text to go forward.

    Each token costs a multiplication and an addition for each of a layer's 12 × width² weights, and more for
    its attention to the other tokens.
    """
    layers, width = shape
    work = fmean(2 * n * layers * (12 * width**2 + 2 * min(n, limit) * width) for n in lengths)
    return work / flops


@cache
def _described(source: str, revision: str | None) -> EncoderShape:
    """Return an encoder's shape from its config.json, or else BERT's. So a dry run downloads no weights."""
    from huggingface_hub import hf_hub_download

    if source == SAMPLE_ENCODER:
        return EncoderShape(4, 64)
    try:
        local = Path(source).expanduser() / "config.json"
        path = local if local.exists() else Path(hf_hub_download(source, local.name, revision=revision))
        config = json.loads(path.read_bytes())
    except Exception:  # The hub client raises from several families. Fetching the encoder will say which.
        config = {}
    layers = config.get("num_hidden_layers") or config.get("n_layers") or 12
    return EncoderShape(layers, config.get("hidden_size") or config.get("dim") or 768)


def expectation(estimates: list[float], runs: int) -> str:
    """Say how long the runs will take, given the seconds for the cheap ones and for the others."""
    sentence = f"Expect {in_words(sum(estimates))} for {counted(runs, 'run')}, on an otherwise idle machine."
    if all(estimates):
        sentence += f" The cheap methods give verdicts and a model in {in_words(estimates[0])}."
    return f"\n{sentence}\n"


def in_words(seconds: float) -> str:
    """Put a time into words, with at most two figures, since it may be out by a factor of two."""
    if seconds >= 2 * 86400:
        unit, amount = "day", seconds / 86400
    elif seconds >= 2 * 3600:
        unit, amount = "hour", seconds / 3600
    else:
        unit, amount = "minute", seconds / 60
    count = round(float(f"{amount:.2g}"))
    return "about a minute" if count <= 1 else f"about {count:,} {unit}s"
