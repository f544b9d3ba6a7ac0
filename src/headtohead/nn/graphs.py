"""What a kind gives for an export to ONNX: its model's twin, and all that turns texts into its inputs."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol, cast

import torch
from torch import Tensor, nn

from headtohead.experiment.settings.training import Keep
from headtohead.nn.encoders.tokens import HEAD_SHARE, Frame
from headtohead.nn.loading import LoadedNetwork

TOKEN_INPUTS = {"input_ids": "tokens", "attention_mask": "tokens"}

Scored = tuple[Tensor, Tensor | None]
"""The scores, and the labels that a model generates if it does. Each is [texts, labels]."""


class ExportedTokenizer(Protocol):
    library: str
    """What an export's script needs in order to use it."""

    @property
    def size(self) -> int:
        """How many tokens it knows."""

    def decode(self, ids: Sequence[int]) -> str:
        """Return a text that has these tokens. An export is checked on such texts."""

    def export(self, folder: Path, name: str) -> None:
        """Write the files that an export's script reads."""


class Graph(nn.Module):
    """A module that can be exported. Its `forward` takes the inputs in the order of its `example`.

    The graph of a model that gives labels returns `Scored`, and the export adds the decision to it.
    """

    inputs: dict[str, str]
    """For each input [texts, length], a name for that length. Inputs with the same one are equally long."""
    outputs: tuple[str, ...]
    tokenizers: dict[str, ExportedTokenizer]
    """Each by the name that it is exported under. The main one comes first."""
    settings: dict[str, Any]
    """What an export's script needs to know, to get from texts to the inputs."""

    def example(self, texts: int, tokens: int) -> dict[str, Tensor]:
        return {name: torch.ones(texts, tokens, dtype=torch.int64) for name in self.inputs}


class NetworkGraph(Graph):
    """A network that gives labels. `twin` is given the network, padded ids, their mask and a beam's width."""

    inputs = TOKEN_INPUTS

    def __init__(self, loaded: LoadedNetwork, twin: Callable[[Any, Tensor, Tensor, int], Scored]) -> None:
        super().__init__()
        saved = loaded.saved
        self.network, self.twin, self.beam = loaded.model, twin, saved.beam
        # Only a tokenizer for word vectors can't be exported, and such a model has been refused by now.
        self.tokenizers = {"tokenizer": cast(ExportedTokenizer, loaded.tokenizer)}
        self.settings = framing(loaded.tokenizer.frame, saved.max_length, saved.keep)

    def forward(self, ids: Tensor, mask: Tensor) -> Scored:
        return self.twin(self.network, ids, mask != 0, self.beam)


def framing(frame: Frame, max_length: int, keep: Keep) -> dict[str, Any]:
    """Return the special tokens around a text, and how many tokens of its head and tail are kept."""
    room = max_length - len(frame.before) - len(frame.after)
    head = room if keep == "head" else round(room * HEAD_SHARE)
    specials = {"before": list(frame.before), "after": list(frame.after), "blank": frame.blank}
    return specials | {"head": head, "tail": room - head}
