"""One encoder under up to three heads: the text's class, a tag for each token, and masked stop phrases.

    loss = class loss + tag_weight · tag loss + mask_weight · mask loss

Each is a cross-entropy, and the last two are means over a text's own tokens.
"""

from pathlib import Path
from typing import NamedTuple, Self

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot

from headtohead.nn.encoders.base import Encoder
from headtohead.nn.encoders.dropout import dropout
from headtohead.nn.encoders.saving import save_weights
from headtohead.nn.encoders.tokens import Packed
from headtohead.scoring.tagging import BEGIN, OUTSIDE, TAGS

HEAD_DROPOUT = 0.1
SPECIAL = -100
"""The tag of a token such as `[CLS]`, which the loss leaves out."""


class Batch(NamedTuple):
    tokens: Packed
    classes: Tensor
    """[texts]"""
    tags: Tensor | None
    """[tokens]"""


class Masking(NamedTuple):
    """The settings of the third task, which hides stop phrases and restores them."""

    weight: float
    share: float
    """The chance that a stop phrase is hidden."""
    mask_id: int
    vocabulary: Tensor
    """The tokens that stop phrases are made of, sorted. The head chooses among these alone."""


def mean_per_text(losses: Tensor, counted: Tensor, tokens: Packed) -> Tensor:
    """Take each text's mean loss over its `counted` tokens, and return their sum. Both are [tokens]."""
    counts = (tokens.membership & counted).sum(dim=1).clamp(min=1)
    return (losses * counted / counts[tokens.owner]).sum()


def masked_phrases(tags: Tensor, share: float) -> Tensor:
    """Pick whole phrases, each with the chance `share`, and return whether each token is in one: [tokens]."""
    phrase_numbers = (tags == BEGIN).cumsum(dim=0)
    is_picked = torch.rand(len(tags) + 1, device=tags.device) < share
    return is_picked[phrase_numbers] & (tags > OUTSIDE)


class ClassifyModel(nn.Module):
    class_weights: Tensor
    masked_vocabulary: Tensor

    def __init__(
        self,
        encoder: Encoder,
        class_weights: Tensor,
        p: float | None = None,
        tag_weight: float = 0.0,
        masking: Masking | None = None,
        pooler: nn.Linear | None = None,
    ) -> None:
        """Put new heads on the encoder. If `pooler` is given, the class head uses it and no new one."""
        super().__init__()
        self.encoder, self.tag_weight, self.masking = encoder, tag_weight, masking
        self.p = HEAD_DROPOUT if p is None else p
        self.register_buffer("class_weights", class_weights, persistent=False)
        width = encoder.width
        # A new pooler is drawn either way, so that a seed gives the other heads the same start under both.
        new_pooler = nn.Linear(width, width)
        self.heads = nn.ModuleDict()
        self.heads["pooler"] = new_pooler if pooler is None else pooler
        self.heads["classes"] = nn.Linear(width, len(class_weights))
        if tag_weight:
            self.heads["tags"] = nn.Linear(width, len(TAGS))
        if masking:
            self.heads["masked"] = nn.Linear(width, len(masking.vocabulary))
            self.register_buffer("masked_vocabulary", masking.vocabulary, persistent=False)
        self.own_loss: nn.Module | None = None
        """Set before training, it takes the place of the class loss."""

    def forward(self, batch: Batch) -> Tensor:
        """Return the loss, summed over the texts."""
        tokens, classes, tags = batch
        read = tokens
        if self.masking and tags is not None:
            hidden = masked_phrases(tags, self.masking.share)
            read = Packed(tokens.ids.masked_fill(hidden, self.masking.mask_id), tokens.lengths)
        encoded = self.encoder(read, summary_only=not (self.tag_weight or self.masking))
        loss = self._class_loss(self._classes(encoded.summary[0]), classes)
        if self.tag_weight and tags is not None:
            loss = loss + self.tag_weight * self._tag_loss(encoded.states[0], tokens, tags)
        if self.masking and tags is not None:
            loss = loss + self.masking.weight * self._mask_loss(encoded.states[0], tokens, hidden)
        return loss

    def _class_loss(self, logits: Tensor, classes: Tensor) -> Tensor:
        if self.own_loss is not None:
            return self.own_loss(logits, one_hot(classes, logits.shape[1]).bool())
        return cross_entropy(logits, classes, self.class_weights, reduction="sum")

    def _tag_loss(self, states: Tensor, tokens: Packed, tags: Tensor) -> Tensor:
        losses = cross_entropy(self._head("tags", states), tags, ignore_index=SPECIAL, reduction="none")
        return mean_per_text(losses, tags != SPECIAL, tokens)

    def _mask_loss(self, states: Tensor, tokens: Packed, hidden: Tensor) -> Tensor:
        wanted = torch.searchsorted(self.masked_vocabulary, tokens.ids[hidden])
        hidden_losses = cross_entropy(self._head("masked", states[hidden]), wanted, reduction="none")
        losses = hidden_losses.new_zeros(len(hidden)).index_put((hidden,), hidden_losses)
        return mean_per_text(losses, hidden, tokens)

    def predict(self, tokens: Packed, tags_up_to: int = 0) -> dict[str, Tensor]:
        """Return `scores` [texts, classes]. A model that tags adds `tags` [texts, tags_up_to] if asked."""
        tagging = bool(tags_up_to and self.tag_weight)
        encoded = self.encoder(tokens, summary_only=not tagging)
        outputs = {"scores": self._classes(encoded.summary[0]).softmax(dim=1)}
        if tagging:
            tags = tokens.pad(self._head("tags", encoded.states[0]).argmax(dim=1).to(torch.int8))
            outputs["tags"] = nn.functional.pad(tags, (0, tags_up_to - tags.shape[1]))
        return outputs

    def _classes(self, summary: Tensor) -> Tensor:
        return self._head("classes", self.heads["pooler"](summary).tanh())

    def _head(self, name: str, x: Tensor) -> Tensor:
        return self.heads[name](dropout(x, self.p if self.training else 0.0)).float()

    def save_heads(self, folder: Path) -> None:
        """Save the heads that classifying needs. The others only serve the training."""
        kept = nn.ModuleDict({name: self.heads[name] for name in ("pooler", "classes")})
        save_weights(kept, folder / "head.safetensors")

    @classmethod
    def load(cls, encoder: Encoder, folder: Path) -> Self:
        heads = load_file(folder / "head.safetensors")
        model = cls(encoder, torch.ones(len(heads["classes.bias"])))
        model.heads.load_state_dict(heads)
        return model.eval()
