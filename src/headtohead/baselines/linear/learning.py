"""Learn a linear model in closed form: gather the evidence of each view of the texts, and weigh it.

A view is the TF-IDF of the words, that of the runs of characters, or one layer's embeddings. Each gets a
regression of its own, since runs help on short, hasty texts and blur long ones. All the evidence is linear
in the features, so its weighted sum folds into one matrix.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from headtohead.baselines.linear.calibration import learn_mixing, weigh
from headtohead.baselines.linear.evidence import (
    Evidence,
    Labelled,
    name_evidence,
    profile_evidence,
    ridge_evidence,
    ridge_for,
)
from headtohead.baselines.linear.features import WAVES, Array, Layer, Matrix, Terms
from headtohead.baselines.linear.kinds import LinearKind
from headtohead.baselines.linear.model import LinearModel, probabilities
from headtohead.baselines.linear.ridge import FEW_ROWS, Mask, Ridge
from headtohead.data.groups import distinct_rows, drawn_number, group_key
from headtohead.data.prepared import Marks, Record, labels_of, to_marks
from headtohead.scoring.task import Floats

CERTAIN = 1000.0
"""The log odds of a label that the rows always have. Negated, they are those of one that no row has."""
LEAST_WEIGHT = 0.15
"""In log odds. Even where the texts seem to say nothing, a model must not give them all one answer."""
HELD_PARTS = 5
"""Of many rows that include no dev split, one part in so many is held out."""


@dataclass(frozen=True)
class Embedded:
    """One layer's embeddings, each [items, width]."""

    name: str
    texts: Array
    label_names: Array


@dataclass(frozen=True)
class Learnt:
    model: LinearModel
    chosen: dict[str, Any]
    """Each view's `c`, and the weight of each kind of evidence."""
    held: Mask
    """Which of the rows were held out, in their turn."""
    held_out_scores: Array
    """[held-out rows, labels], each from evidence that had not learnt the row's group."""


def labelled(records: Sequence[Record], labels: Sequence[str], dev_ids: set[str]) -> Labelled:
    """Decide which rows are held out: all of few rows, and of many the dev rows or a fifth."""
    keys = [group_key(record) for record in records]
    # The groups are numbered in a random order, so that the numbers' remainders deal them into even parts.
    number_of = {key: number for number, key in enumerate(sorted(set(keys), key=drawn_number))}
    groups = np.array([number_of[key] for key in keys])
    held = np.array([record["id"] in dev_ids for record in records])
    if len(records) <= FEW_ROWS:
        held = np.ones(len(records), bool)
    elif not held.any():
        held = groups % HELD_PARTS == 0
    distinct = np.zeros(len(records), bool)
    distinct[distinct_rows([record["text"] for record in records])] = True
    return Labelled(to_marks([labels_of(record) for record in records], labels), groups, held, distinct)


def spoken(label_name: str) -> str:
    """Return a label's name as words: `card_arrival` and `cardArrival` become `card arrival`."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label_name)
    return re.sub(r"[\s_|/-]+", " ", parted).strip()


class Learner:
    def __init__(self, recipe: LinearKind, rows: Labelled, *, exclusive: bool) -> None:
        self.recipe, self.rows, self.exclusive = recipe, rows, exclusive
        self.terms: list[Terms] = []
        self.layers: list[Layer] = []
        self.block_sizes: dict[str, int] = {}
        """In the order in which the model reads them."""
        self.evidence: list[Evidence] = []
        self.regressions: list[int] = []
        """The places in `evidence` of what the ridge regressions predict."""
        self.chosen: dict[str, Any] = {}

    def read_terms(self, texts: Sequence[str], label_names: Sequence[str]) -> None:
        """Gather the evidence of the texts' terms. Call it before `read_layer`."""
        distinct = np.flatnonzero(self.rows.distinct).tolist()
        for kind in ["words", "runs"] if self.recipe.characters else ["words"]:
            terms, features = Terms.learn(kind, texts, self.recipe.max_features, distinct)
            self._add_terms(terms)
            self._add_ridge(kind, kind, ridge_for(features, self.rows, _unchanged))
            if self.recipe.calibrated:
                self.evidence.append(profile_evidence(f"{kind}_profile", kind, features, self.rows))
        if self.recipe.calibrated:
            terms, features = Terms.of_names(label_names, texts)
            self._add_terms(terms)
            # The evidence is the share of a name that a text holds, where rarer terms count for more.
            names = terms(label_names).toarray() * terms.idf
            shares = names / names.sum(axis=1, keepdims=True).clip(min=1e-9)
            self.evidence.append(name_evidence("name_terms", terms.kind, features, shares, self.rows))

    def read_layer(self, embedded: Embedded, waves: int = WAVES) -> None:
        """Gather the evidence of one layer's embeddings. With no waves, the regression reads directions."""
        rows = self.rows.without_lone_texts()
        # A centre that took in a lone text would give it away, as what the labels' mean texts leave over.
        centre = embedded.texts[rows.speaking].sum(axis=0) / max(int(rows.speaking.sum()), 1)
        name, layer = embedded.name, Layer(centre, waves, seed=len(self.layers))
        self.layers.append(layer)
        self.block_sizes |= {name: layer.width, f"{name}_waves": 2 * waves}
        directions = layer.directions(embedded.texts)
        if waves:
            self._add_ridge(name, f"{name}_waves", ridge_for(directions, rows, layer.waves_of))
        else:
            self._add_ridge(name, name, ridge_for(directions, rows, _unchanged))
        if self.recipe.calibrated:
            names = layer.directions(embedded.label_names)
            self.evidence.append(profile_evidence(f"{name}_profile", name, directions, rows.without_copies()))
            self.evidence.append(name_evidence(f"{name}_name", name, directions, names, self.rows))

    def _add_terms(self, terms: Terms) -> None:
        self.terms.append(terms)
        self.block_sizes[terms.kind] = len(terms.vocabulary)

    def _add_ridge(self, name: str, block: str, regression: Ridge) -> None:
        evidence, c = ridge_evidence(name, block, regression, self.rows, self.recipe.c)
        self.chosen[f"{name}_c"] = c
        for weighting in dict.fromkeys(self.recipe.class_weights):
            self.regressions.append(len(self.evidence))
            self.evidence.append(
                evidence if weighting == "none" else evidence.standardised(f"{name}_balanced")
            )

    def finish(self) -> Learnt:
        """Weigh the evidence on the held-out rows, and fold it into a model."""
        marks = self.rows.marks
        gold, counts = marks[self.rows.held], marks.sum(axis=0)
        varies = (counts > 0) & (counts < len(marks))
        shares = (counts + 1) / (len(marks) + 2)
        prior = np.log(shares if self.exclusive else shares / (1 - shares))
        weights, prior_weight, bias = self._weigh(gold, varies, prior)
        self.chosen |= {
            one.name: _rounded(weight) for one, weight in zip(self.evidence, weights, strict=True)
        }
        self.chosen |= {"prior": _rounded(prior_weight), "bias": _rounded(bias)}

        constant = np.where(marks[0], CERTAIN, -CERTAIN)
        base = np.where(varies, prior_weight * prior + bias, constant).astype(np.float32)
        blocks = {name: np.zeros((size, len(base)), np.float32) for name, size in self.block_sizes.items()}
        biases, logits = base.copy(), np.tile(base, (len(gold), 1))
        for one, weight in zip(self.evidence, weights.astype(np.float32), strict=True):
            if weight:
                blocks[one.block] += weight * one.scale * one.weights
                biases -= weight * one.scale * one.centre
                logits += weight * one.held_out

        mixing = None
        if self.exclusive and self.recipe.calibrated and varies.all():
            mixing, logits = learn_mixing(logits, gold, self.rows.groups[self.rows.held])
        folded = np.concatenate(list(blocks.values()))
        model = LinearModel(self.terms, self.layers, folded, biases, self.exclusive, mixing)
        return Learnt(model, self.chosen, self.rows.held, probabilities(logits, self.exclusive))

    def _weigh(self, gold: Marks, varies: Mask, prior: Array) -> tuple[Floats, float, float]:
        """Return the weight of each kind of evidence, that of the prior, and a bias.

        The regressions' average is weighed as one more kind, and always counts for something. On few or
        noisy rows, the weights of the single kinds are mostly luck.
        """
        kinds = [one.held_out[:, varies] for one in self.evidence]
        in_average = np.zeros(len(kinds))
        for number in self.regressions:
            if kinds[number].any():
                in_average[number] = 1 / max(kinds[number].std(), 1e-6)
        average = np.zeros_like(kinds[0])
        for number in self.regressions:
            average += np.float32(in_average[number]) * kinds[number]
        singles = kinds if self.recipe.calibrated else []
        priors = np.broadcast_to(prior[varies], kinds[0].shape)
        found = weigh(
            [average, *singles, priors], gold[:, varies], exclusive=self.exclusive, least=LEAST_WEIGHT
        )
        of_average, *of_singles, of_prior = found.weights
        weights = of_average * in_average
        if of_singles:
            weights = weights + of_singles
        return weights, of_prior, found.bias


def _unchanged(features: Matrix) -> Matrix:
    return features


def _rounded(weight: float) -> float:
    return float(f"{weight:.4g}")
