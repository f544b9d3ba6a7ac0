"""Load a saved linear model, alone or blended with a network."""

from collections.abc import Iterator, Sequence
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING, TypeVar

from threadpoolctl import ThreadpoolController

from headtohead.baselines.linear.model import LinearModel, Weights, encoder_folder, mix
from headtohead.experiment.saved import Batch, Outputs, Records, SavedModel, SelfBatching, batches_of
from headtohead.experiment.settings.kind import recipe_from
from headtohead.files import read_json
from headtohead.scoring.tasks import get_task

if TYPE_CHECKING:
    from headtohead.nn.encoders.sentences import SentenceEmbedder, SentenceEncoder

E = TypeVar("E", bound="SentenceEmbedder")

_SETTING_THREADS = Lock()
"""The number of threads is the whole process's, so calls that overlapped would restore the wrong one."""


@cache
def _thread_pools() -> ThreadpoolController:
    """Find the libraries that have threads. That takes milliseconds, so it is done once."""
    return ThreadpoolController()


class LoadedLinear:
    """A linear model, with the encoders whose embeddings it reads."""

    def __init__(self, saved: SavedModel) -> None:
        saved.require("linear.safetensors", "terms.json")
        self.saved, self.model = saved, LinearModel.load(saved.folder)
        self.embedders: Sequence[SentenceEmbedder] = []
        if self.model.encoders:  # A model of words needs no PyTorch.
            from headtohead.nn.encoders import sentences

            self.embedders = self._load_encoders(sentences.SentenceEmbedder)

    def reload_for_export(self) -> list["SentenceEncoder"]:
        """Load the encoders through Transformers, as an export needs them, and return them.

        They also make the predictions from then on, since an int8 export watches them predict.
        """
        from headtohead.nn.encoders.sentences import SentenceEncoder

        encoders = self._load_encoders(SentenceEncoder)
        self.embedders = encoders
        return encoders

    def _load_encoders(self, kind: type[E]) -> list[E]:
        saved, loaded = self.saved, []
        for name in map(encoder_folder, range(self.model.encoders)):
            saved.require(f"{name}.json", f"{name}/config.json")
            loaded.append(kind(saved.folder / name, saved.device, **read_json(saved.folder / f"{name}.json")))
        return loaded

    def __call__(self, records: Records) -> Outputs:
        texts = [record["text"] for record in records]
        layers = [layer for embedder in self.embedders for layer in embedder(texts)]
        # NumPy gets one thread. If a program imported it before headtohead, its other threads would keep
        # spinning after each matrix product, and halve PyTorch's speed on the next text.
        with _SETTING_THREADS, _thread_pools().limit(limits=1, user_api="blas"):
            return {"scores": self.model.scores(texts, layers)}


class LoadedBlend(SelfBatching):
    """A network and a linear model, whose scores are mixed in the network's batches."""

    def __init__(self, saved: SavedModel) -> None:
        self.linear = LoadedLinear(saved)
        saved.require("blend.json")
        blend = read_json(saved.folder / "blend.json")
        self.weights: Weights = blend["weights"]
        self.network_recipe = recipe_from(blend["recipe"])
        self.network = self.network_recipe.load(saved)
        self.one_label = get_task(saved.task).one_label

    def batches(self, records: Records) -> Iterator[Batch]:
        for rows, of_network in batches_of(self.network, records):
            of_linear = self.linear([records[row] for row in rows])
            scores = mix(of_network["scores"], of_linear["scores"], self.weights, self.one_label)
            yield rows, {"scores": scores}
