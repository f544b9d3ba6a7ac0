"""Whole models, from padded token ids to their decisions."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear, normalize

from headtohead.encoders.sentences import SentenceEncoder
from headtohead.export.decoding import Decoding
from headtohead.export.encoding import encode
from headtohead.methods.classify.model import ClassifyModel
from headtohead.methods.linear.model import SUREST, LinearModel
from headtohead.models.labelling import Labeller

NETWORK = ("input_ids", "attention_mask")
SENTENCES = ("sentence_ids", "sentence_mask")
TERMS = ("term_ids", "term_counts")


class Graph(nn.Module):
    """A module that can be exported. The arguments of its `forward` name the graph's inputs."""

    inputs: tuple[tuple[str, str], ...] = (NETWORK,)
    """Each pair has a length of its own."""
    outputs: tuple[str, ...] = ("scores", "chosen")
    """Each [texts, labels]."""

    def example(self, texts: int, tokens: int) -> dict[str, Tensor]:
        return {name: torch.ones(texts, tokens, dtype=torch.int64) for pair in self.inputs for name in pair}


class TermsGraph(nn.Module):
    """A linear model's part for the words, with their TF-IDF."""

    idf: Tensor
    kinds: Tensor
    weights: Tensor

    def __init__(self, model: LinearModel) -> None:
        super().__init__()
        assert model.words
        sizes = [len(terms) for terms in model.words.vocabularies.values()]
        self.register_buffer("idf", torch.tensor(model.words.idf, dtype=torch.float32))
        self.register_buffer(
            "kinds", torch.tensor(np.eye(len(sizes), dtype=np.float32).repeat(sizes, axis=0))
        )
        self.register_buffer("weights", torch.tensor(model.weights[: sum(sizes)]))

    def forward(self, ids: Tensor, counts: Tensor) -> Tensor:
        """From [texts, terms], where a count of 0 is padding, to [texts, labels]."""
        frequencies = torch.where(counts > 0, 1 + counts.clamp(min=1).float().log(), 0.0)
        values = frequencies * self.idf[ids]
        # Words and runs of characters are each normalised on their own. `kinds` has a column for each.
        values = normalize(values[..., None] * self.kinds[ids], dim=1).sum(dim=2)
        return (values[:, None] @ self.weights[ids])[:, 0]


class SentencesGraph(nn.Module):
    """A linear model's part for the embeddings."""

    centres: Tensor
    weights: Tensor

    def __init__(self, model: LinearModel, sentences: SentenceEncoder) -> None:
        super().__init__()
        assert model.centres is not None
        self.encoder, self.layers = sentences.encoder, sentences.upper + 1
        self.register_buffer("centres", torch.tensor(model.centres))
        self.register_buffer("weights", torch.tensor(model.weights[-model.centres.size :].T))

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        states = encode(self.encoder, ids, mask != 0, layers=self.layers).states
        shares = (mask / mask.sum(dim=1, keepdim=True))[:, None]
        means = torch.cat([shares @ states[0], shares @ states[-1]], dim=1)
        return linear(normalize(means - self.centres, dim=2).flatten(1), self.weights)


class LabelGraph(Graph):
    """The twin of `Labeller`: a network, a linear model or their blend, then the decision."""

    def __init__(self, original: Labeller) -> None:
        super().__init__()
        model, sentences = original.linear, original.sentences
        self.network = original.network.model if original.network else None
        self.sentences = SentencesGraph(model, sentences) if model and sentences else None
        self.terms = TermsGraph(model) if model and model.words else None
        self.original, self.one_label = original, original.one_label
        parts = {NETWORK: self.network, SENTENCES: self.sentences, TERMS: self.terms}
        self.inputs = tuple(pair for pair, part in parts.items() if part)

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        sentence_ids: Tensor | None = None,
        sentence_mask: Tensor | None = None,
        term_ids: Tensor | None = None,
        term_counts: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        original, sides, chosen = self.original, [], None
        if input_ids is not None and attention_mask is not None:
            scores, chosen = self._network(input_ids, attention_mask != 0)
            sides.append(scores)
        if model := original.linear:
            logits = torch.tensor(model.biases)
            if self.sentences:
                logits = logits + self.sentences(sentence_ids, sentence_mask)
            if self.terms:
                logits = logits + self.terms(term_ids, term_counts)
            sides.append(logits.softmax(dim=1) if model.exclusive else logits.sigmoid())
        scores = self._weighed(sides, original.weights) if len(sides) > 1 else sides[0]
        if self.one_label:
            chosen = torch.arange(scores.shape[1]) == scores.argmax(dim=1, keepdim=True)
        elif chosen is None:
            chosen = scores > torch.tensor(original.decision.thresholds, dtype=torch.float32)
        if calibration := original.card.calibration:
            scores = self._weighed([scores], [calibration.slope, calibration.bias])
        return scores, chosen

    def _weighed(self, sides: list[Tensor], weights: list[float]) -> Tensor:
        """Combine scores by a logistic regression on their log odds. The last weight is the bias."""
        logits = torch.tensor(weights[-1])
        for scores, weight in zip(sides, weights, strict=False):
            odds = scores.clamp(SUREST, 1 - SUREST)
            if not self.one_label:
                odds = odds / (1 - scores).clamp(min=SUREST)
            logits = logits + weight * odds.log()
        return logits.softmax(dim=1) if self.one_label else logits.sigmoid()

    def _network(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor | None]:
        """Return the network's scores, and the labels that it generated if it decides by those."""
        model, decision = self.network, self.original.decision
        assert model
        if isinstance(model, ClassifyModel):
            summary = encode(model.encoder, ids, mask, summary_only=True).summary[0]
            return model.heads["classes"](model.heads["pooler"](summary).tanh()).softmax(dim=1), None
        generates = model.decoder.reads_tokens
        encoded = encode(model.encoder, ids, mask, layers=model.layers, summary_only=not generates)
        summary = model.fusion(encoded.summary)
        if not generates:
            return model.decoder.logits(summary).sigmoid(), None
        decoding = Decoding(model.decoder, summary, model.fusion(encoded.states), mask)
        scores, emitted = decoding.greedy()
        if decision.thresholds is not None:
            return scores, None
        return scores, emitted if decision.beam == 1 else decoding.search(decision.beam)
