"""A frozen encoder's embeddings of a run's texts.

The workspace stores them, so each text is embedded once, and a later fold needs no PyTorch.
"""

import hashlib
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock
from safetensors import safe_open
from safetensors.numpy import save_file

from headtohead.baselines.linear.features import Array
from headtohead.baselines.linear.kinds import Embedding
from headtohead.console import progress
from headtohead.experiment.plan import EncoderPlan, fetched_encoders
from headtohead.experiment.trained import TrainingSpec
from headtohead.experiment.workspace import Workspace
from headtohead.files import digest, link_file, replacing, write_json
from headtohead.nn.encoders.fetch import WEIGHTS, files_of
from headtohead.nn.encoders.sentence_recipe import read_recipe

SHARD = 1024
"""Texts in a file. A run that is stopped loses no more than these."""


class TextVectors(NamedTuple):
    middle: Array
    last: Array
    seconds: float


class StoredEmbeddings:
    """An `Embedder` that runs its encoder only for texts that the workspace hasn't embedded yet."""

    def __init__(self, spec: TrainingSpec, encoder: EncoderPlan, place: Path) -> None:
        recipe, training = spec.plan.recipe, spec.plan.training
        assert isinstance(recipe, Embedding)
        self.spec, self.name, self.place = spec, encoder.name, place
        self.recipe = read_recipe(place).model_copy(update={"prompt": encoder.prompt})
        self.reading: dict[str, Any] = {
            "layers": encoder.layers,
            "lowercase": encoder.lowercase,
            "max_length": (training or recipe).max_length,
            "keep": training.keep if training else "head-tail",
            "recipe": self.recipe.model_dump(),
        }
        """The arguments of `SentenceEncoder`."""
        self.store = spec.embeddings / digest([encoder.digest, encoder.pooling, self.reading])
        self.parameters, self.hardware = 0, "CPU"
        self.known: dict[bytes, TextVectors] = {}
        """By the text's digest."""

    def __call__(self, texts: Sequence[str]) -> tuple[list[Array], float]:
        keys = {text: hashlib.blake2b(text.encode(), digest_size=16).digest() for text in texts}
        if wanted := set(keys.values()) - self.known.keys():
            self.store.mkdir(parents=True, exist_ok=True)
            # Folds that start together wait for the first, and then find its work.
            with FileLock(self.store / "lock"):
                self._read(wanted)
                if missing := {key: text for text, key in keys.items() if key not in self.known}:
                    self._embed(missing)
        found = [self.known[keys[text]] for text in texts]
        layers = [np.stack([one.middle for one in found]), np.stack([one.last for one in found])]
        return layers, sum(one.seconds for one in found)

    def _read(self, wanted: set[bytes]) -> None:
        for path in sorted(self.store.glob("*.safetensors")):
            with safe_open(path, "numpy") as shard:
                keys = list(map(bytes, shard.get_tensor("keys")))
                if not wanted.isdisjoint(keys):
                    self._remember(
                        keys, [shard.get_tensor("middle"), shard.get_tensor("last")], shard.metadata()
                    )

    def _remember(self, keys: list[bytes], layers: list[Array], facts: dict[str, str]) -> None:
        self.parameters = int(facts.get("parameters", self.parameters))
        self.hardware = facts.get("hardware", self.hardware)
        for key, middle, last in zip(keys, *layers, strict=True):
            self.known[key] = TextVectors(middle, last, float(facts["seconds"]))

    def _embed(self, texts: dict[bytes, str]) -> None:
        from headtohead.nn.encoders.sentences import SentenceEncoder

        encoder = SentenceEncoder(self.place, self.spec.hardware.device, **self.reading)
        if not self.spec.sample_encoder:
            encoder.tokenizer.check_knows(self.spec.texts("train"))
        facts = {"parameters": str(encoder.encoder.model.num_parameters()), "hardware": encoder.hardware}
        # A vector's last digits depend on its batch, so the batches must not depend on which fold came first.
        keys = sorted(texts)
        with progress(f"{self.spec.name}: embedding with {self.name}", len(keys)) as update:
            for start in range(0, len(keys), SHARD):
                some, started = keys[start : start + SHARD], time.monotonic()
                middle, last = encoder([texts[key] for key in some])
                facts["seconds"] = str((time.monotonic() - started) / len(some))
                shard: dict[str, Any] = {
                    "keys": np.array(list(map(list, some)), np.uint8),
                    "middle": middle,
                    "last": last,
                }
                with replacing(self.store / f"{digest(b''.join(some).hex())}.safetensors") as partial:
                    save_file(shard, partial, facts)
                self._remember(some, [middle, last], facts)
                update(start + len(some), f"{start + len(some):,} texts")

    def save(self, folder: Path) -> None:
        """Put the encoder in this folder. All models share the weights that the workspace has fetched.

        Weights in a folder of the user's are copied, since the user may save others over them.
        """
        fetched = fetched_encoders(Workspace(self.spec.root))[self.name]
        is_the_users = Path(fetched.folder) == Path(fetched.source).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        weights = next(pattern for pattern in WEIGHTS if any(self.place.glob(pattern)))
        for path in files_of(self.place, [weights]):
            if path.match(weights) and not is_the_users:
                link_file(path.resolve(), folder / path.name)
            else:
                shutil.copyfile(path, folder / path.name)
        self.save_reading(folder)

    def save_reading(self, folder: Path) -> None:
        """Write how the encoder in this folder reads a text, with any weights that its recipe needs."""
        for name in self.recipe.files:
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(self.place / name, folder / name)
        write_json(folder.with_suffix(".json"), self.reading)


def frozen_embedders(spec: TrainingSpec) -> list[StoredEmbeddings]:
    """Return one for each encoder of the run's plan. A model of the words alone has none."""
    return [StoredEmbeddings(spec, one, spec.encoder_places[one.name]) for one in spec.plan.encoders]
