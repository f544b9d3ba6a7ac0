"""The twins of a linear model and of a blend on padded tensors, from which ONNX graphs are made."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from headtohead.baselines.linear import terms as cutting
from headtohead.baselines.linear.features import Array, Layer, Terms
from headtohead.baselines.linear.loading import LoadedBlend, LoadedLinear
from headtohead.baselines.linear.model import SUREST, Weights
from headtohead.data import words
from headtohead.files import write_json, write_text
from headtohead.nn.encoders.sentences import SentenceEncoder
from headtohead.nn.graphs import Graph, Scored, framing
from headtohead.nn.twins import encode

OUR_IMPORT = "from headtohead.data.words import words_and_signs\n"
IMPORT_FROM_BESIDE = """import runpy
from pathlib import Path

words_and_signs = runpy.run_path(str(Path(__file__).with_name("words.py")))["words_and_signs"]
"""
"""What takes the place of that line in an export's terms.py. It works from any folder."""


class ExportedTerms:
    """The terms that a linear model knows, as the tokenizer of its export."""

    library = "regex"

    def __init__(self, every_kind: Sequence[Terms]) -> None:
        self.by_kind = {terms.kind: terms.vocabulary for terms in every_kind}
        self.in_order = [term for terms in every_kind for term in terms.vocabulary] or ["unknown"]
        self.size = len(self.in_order)

    def decode(self, ids: Sequence[int]) -> str:
        return " ".join(self.in_order[one] for one in ids)

    def export(self, folder: Path, name: str) -> None:
        """Write the terms, and the very code that cuts a text into them."""
        write_json(folder / f"{name}.json", self.by_kind)
        code = Path(cutting.__file__).read_text(encoding="utf-8")
        write_text(folder / "terms.py", code.replace(OUR_IMPORT, IMPORT_FROM_BESIDE))
        shutil.copyfile(words.__file__, folder / "words.py")


class TermsGraph(nn.Module):
    """A linear model's part for the terms: the twin of `Terms.weigh`, and the product with the weights."""

    idf: Tensor
    kinds: Tensor
    is_of_a_name: Tensor
    weights: Tensor

    def __init__(self, every_kind: Sequence[Terms], weights: Array) -> None:
        super().__init__()
        sizes = [len(terms.vocabulary) for terms in every_kind]
        by_term = {
            "idf": np.concatenate([terms.idf for terms in every_kind]),
            "kinds": np.eye(len(sizes)).repeat(sizes, axis=0),
            "is_of_a_name": np.repeat([terms.kind == cutting.NAMES for terms in every_kind], sizes),
            "weights": weights,
        }
        for name, values in by_term.items():
            if not len(values):  # Padding has the id 0, which must exist even if the model knows no term.
                values = np.zeros((1, *values.shape[1:]))
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32))

    def forward(self, ids: Tensor, counts: Tensor) -> Tensor:
        """Turn ids and counts [texts, terms] into scores [texts, labels]. A count of 0 is padding."""
        is_present = (counts > 0).float()
        values = is_present * (1 + counts.clamp(min=1).float().log()) * self.idf[ids]
        # Words and runs of characters are each normalised on their own. `kinds` has a column for each.
        values = normalize(values[..., None] * self.kinds[ids], dim=1).sum(dim=2)
        values = torch.where(self.is_of_a_name[ids] > 0, is_present, values)
        return (values[:, None] @ self.weights[ids])[:, 0]


class LayerGraph(nn.Module):
    """A linear model's part for one layer's embeddings: the twin of `Layer`, and the product."""

    centre: Tensor
    projection: Tensor | None
    weights: Tensor

    def __init__(self, layer: Layer, weights: Array) -> None:
        super().__init__()
        self.waves = layer.waves
        self.register_buffer("centre", torch.tensor(layer.centre))
        self.register_buffer("projection", torch.tensor(layer.projection) if layer.waves else None)
        self.register_buffer("weights", torch.tensor(weights))

    def forward(self, embeddings: Tensor) -> Tensor:
        """Turn embeddings [texts, width] into scores [texts, labels]."""
        features = normalize(embeddings - self.centre)
        if self.projection is not None:
            angles = features @ self.projection
            waves = torch.cat([angles.cos(), angles.sin()], dim=1) / self.waves**0.5
            features = torch.cat([features, waves], dim=1)
        return features @ self.weights


class SentencesGraph(nn.Module):
    """A linear model's part for one encoder: the twin of `SentenceEncoder`, and its two layers' parts."""

    def __init__(self, sentences: SentenceEncoder, middle: LayerGraph, last: LayerGraph) -> None:
        super().__init__()
        self.encoder, self.layers = sentences.encoder, sentences.upper + 1
        self.pool_middle, self.pool_last = sentences.pool_middle, sentences.pool_last
        self.middle, self.last = middle, last

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        is_real = mask != 0
        states = encode(self.encoder, ids, is_real, layers=self.layers).states
        of_middle = self.middle(self.pool_middle(states[0], is_real))
        return of_middle + self.last(self.pool_last(states[-1], is_real))


class LinearGraph(Graph):
    """A linear model. Its logits are the sum of the biases and of its parts, which each take two inputs."""

    def __init__(self, loaded: LoadedLinear) -> None:
        super().__init__()
        model = loaded.model.unmixed()
        self.biases, self.one_label = model.biases, model.exclusive
        self.parts = nn.ModuleList()
        self.inputs, self.tokenizers, self.settings = {}, {}, {}

        terms = sum(len(one.vocabulary) for one in model.terms)
        edges = np.cumsum([terms, *(layer.features for layer in model.layers)])
        of_terms, *of_layers = np.split(model.weights, edges[:-1])
        layers = list(map(LayerGraph, model.layers, of_layers))
        for number, encoder in enumerate(loaded.reload_for_export()):
            middle, last = layers[2 * number : 2 * number + 2]
            self.parts.append(SentencesGraph(encoder, middle, last))
            self._add_inputs_of(encoder, ending=f"_{number + 1}" if number else "")
        if model.terms:
            self.parts.append(TermsGraph(model.terms, of_terms))
            self.inputs |= {"term_ids": "terms", "term_counts": "terms"}
            self.tokenizers["terms"] = ExportedTerms(model.terms)

    def _add_inputs_of(self, encoder: SentenceEncoder, ending: str) -> None:
        """Name an encoder's inputs, tokenizer and settings. `ending` tells them from another encoder's."""
        for name in ("ids", "mask"):
            self.inputs[f"sentence{ending}_{name}"] = f"sentence{ending}_tokens"
        key = f"sentences{ending}"
        self.tokenizers[key] = encoder.tokenizer
        self.settings[key] = framing(encoder.tokenizer.frame, encoder.max_length, encoder.keep)
        self.settings[key] |= encoder.recipe.model_dump(include={"prompt", "lowers_text"})

    def forward(self, *inputs: Tensor) -> Scored:
        logits = torch.tensor(self.biases)
        for part, ids, mask_or_counts in zip(self.parts, inputs[::2], inputs[1::2], strict=True):
            logits = logits + part(ids, mask_or_counts)
        return _probabilities(logits, self.one_label), None


class BlendGraph(Graph):
    """A network and a linear model, whose scores are mixed."""

    def __init__(self, loaded: LoadedBlend) -> None:
        super().__init__()
        self.network: Graph = loaded.network_recipe.graph(loaded.network)
        self.linear = LinearGraph(loaded.linear)
        self.weights, self.one_label = loaded.weights, loaded.one_label
        self.inputs = self.network.inputs | self.linear.inputs
        self.tokenizers = self.network.tokenizers | self.linear.tokenizers
        self.settings = self.network.settings | self.linear.settings

    def forward(self, *inputs: Tensor) -> Scored:
        edge = len(self.network.inputs)
        of_network, _ = self.network(*inputs[:edge])
        of_linear, _ = self.linear(*inputs[edge:])
        return weighed([of_network, of_linear], self.weights, self.one_label), None


def weighed(sides: list[Tensor], weights: Weights, one_label: bool) -> Tensor:
    """Combine scores by a logistic regression on their log odds. The last weight is the bias."""
    *slopes, bias = weights
    logits = torch.tensor(bias)
    for scores, slope in zip(sides, slopes, strict=True):
        odds = scores.clamp(SUREST, 1 - SUREST)
        if not one_label:
            odds = odds / (1 - scores).clamp(min=SUREST)
        logits = logits + torch.tensor(slope) * odds.log()
    return _probabilities(logits, one_label)


def _probabilities(logits: Tensor, one_label: bool) -> Tensor:
    return logits.softmax(dim=1) if one_label else logits.sigmoid()
