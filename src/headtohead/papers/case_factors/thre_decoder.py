"""The `thre` decoder: an independent probability per label."""

from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from headtohead.nn.encoders.dropout import dropout
from headtohead.nn.encoders.tokens import Packed


class ThreDecoder(nn.Module):
    """`p = sigmoid(Wp pooler(H) + bp)`, trained with binary cross-entropy."""

    reads_tokens = False
    weights: Tensor

    def __init__(
        self, width: int, label_shares: Tensor, weights: Tensor, p: float, pooler: nn.Linear | None = None
    ) -> None:
        super().__init__()
        # A new pooler is drawn either way, so that a seed gives `wp` the same start under both.
        new_pooler = nn.Linear(width, width)
        self.pooler = new_pooler if pooler is None else pooler
        self.wp = nn.Linear(width, len(label_shares))
        self.p = p
        self.register_buffer("weights", weights, persistent=False)
        # Start at each label's share of the training rows, so that no steps go into learning that.
        self.wp.bias.data.copy_(label_shares.logit(eps=1e-4))

    def logits(self, summary: Tensor) -> Tensor:
        """Return the logits [texts, labels] for the summaries [texts, width]."""
        pooled = self.pooler(summary).tanh()
        return self.wp(dropout(pooled, self.p if self.training else 0.0)).float()

    def label_logits(self, summary: Tensor, states: Tensor | None, tokens: Packed, marks: Tensor) -> Tensor:
        """Return what a loss of the user's own reads: each label's log odds, as [texts, labels]."""
        return self.logits(summary)

    def forward(self, summary: Tensor, states: Tensor | None, tokens: Packed, marks: Tensor) -> Tensor:
        """Return the loss: each text's mean over the labels, summed over the texts."""
        losses = binary_cross_entropy_with_logits(
            self.logits(summary), marks.float(), pos_weight=self.weights, reduction="none"
        )
        return losses.mean(dim=1).sum()

    def predict(self, summary: Tensor, states: Tensor | None, tokens: Packed) -> dict[str, Tensor]:
        return {"scores": self.logits(summary).sigmoid()}
