"""How long runs will take, from the work in them and the machine's measured speed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from headtohead.comparing import speed
from headtohead.comparing.choices import spread, text_of
from headtohead.data.intake.problems import estimate_tokens
from headtohead.data.intake.table import counted
from headtohead.data.prepared import Prepared, Record
from headtohead.experiment.costs import Costs, EncoderShape, TextSizes
from headtohead.experiment.plan import fetched_encoders
from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.settings.kind import Network
from headtohead.experiment.settings.methods import SAMPLE_ENCODER
from headtohead.experiment.workspace import Workspace
from headtohead.orchestration.slots import cores
from headtohead.orchestration.terminal import MOST_WORKERS

SECONDS_A_RUN, SECONDS_TO_IMPORT, SECONDS_TO_REPORT = 0.5, 8, 20
"""A run's three stages beside the fit; loading PyTorch and an encoder; the stages around a rung's runs."""
REFIT = 1.5
"""The winner learns once more, from half as many rows again."""


class Texts(TextSizes):
    """The sizes of a data set, as measured from its records."""

    @classmethod
    def of(cls, train: Sequence[Record], rows: int) -> Self:
        lengths = [estimate_tokens(text_of(row)) for row in spread(train)]
        passages = len({row["context"] for row in train if "context" in row})
        return cls(lengths, len(train), rows - len(train), passages)

    @classmethod
    def prepared(cls, data: Prepared) -> Self:
        return cls.of(list(data.records("train")), sum(one.rows for one in data.card.splits.values()))


@dataclass(frozen=True)
class Forecast:
    """The seconds that some runs will take."""

    runs: Sequence[str]
    """Each run's method."""
    cheap: float
    """For the runs of the deterministic methods, which go first."""
    others: float

    @property
    def seconds(self) -> float:
        return self.cheap + self.others

    def __str__(self) -> str:
        runs = counted(len(self.runs), "run")
        text = f"Expect {in_words(self.seconds)} for {runs}, on an otherwise idle machine."
        if self.cheap and self.others:
            text += f" The cheap methods give verdicts and a model in {in_words(self.cheap)}."
        return text


@dataclass(frozen=True)
class Forecaster:
    """Estimates the seconds that runs on these texts would take on this machine."""

    workspace: Workspace
    experiment: Experiment
    texts: Texts

    def forecast(self, runs: Sequence[str]) -> Forecast:
        """Estimate these runs, each of which is given by its method."""
        cheap = [one for one in runs if self.experiment.is_deterministic(one)]
        others = [one for one in runs if one not in cheap]
        return Forecast(runs, self._rung(cheap), self._rung(others))

    def _rung(self, runs: Sequence[str]) -> float:
        if not runs:
            return 0
        each = {method: self._run(method) for method in runs}
        light = [each[one] for one in runs if not isinstance(self.experiment.recipe(one), Network)]
        # Light runs go side by side.
        saved = sum(light) * (1 - 1 / min(cores(), MOST_WORKERS, len(light))) if light else 0
        embedding = self._embedding(runs)
        fitting = sum(each[one] + SECONDS_A_RUN for one in runs) - saved
        return SECONDS_TO_REPORT + embedding + fitting + REFIT * max(each.values())

    @property
    def _costs(self) -> Costs:
        return Costs(self.experiment, self.texts, speed.measure, self._shape)

    def _run(self, method: str) -> float:
        return self.experiment.methods[method].train.seconds(self._costs, method)

    def _embedding(self, methods: Sequence[str]) -> float:
        """Return the seconds for every text to go once through the frozen layers of each encoder."""
        seconds_a_text: dict[str, float] = {}
        for method in dict.fromkeys(methods):
            seconds_a_text |= self.experiment.recipe(method).seconds_to_embed(self._costs)
        return SECONDS_TO_IMPORT + self.texts.rows * sum(seconds_a_text.values()) if seconds_a_text else 0

    def _shape(self, name: str) -> EncoderShape:
        entry, fetched = self.experiment.encoders[name], fetched_encoders(self.workspace).get(name)
        if fetched and fetched.answers(entry) and not fetched.not_run:
            return EncoderShape(fetched.layers, fetched.width)
        return EncoderShape(1, 300) if entry.network else _described(entry.source, entry.revision)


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
