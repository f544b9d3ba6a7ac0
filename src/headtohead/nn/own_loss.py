"""A researcher's own loss, which takes the place of ours on the labels."""

from torch import Tensor, nn

from headtohead.experiment.settings.labelling import Labelling
from headtohead.nn.own_classes import build, check_shape


class OwnLoss(nn.Module):
    """It serves only the training. It is not saved, so a model loads and exports without its code."""

    def __init__(self, recipe: Labelling, label_shares: Tensor) -> None:
        super().__init__()
        assert recipe.own_loss
        self.name = recipe.own_loss
        self.own = build(self.name, label_shares.float(), **recipe.loss_options)

    def forward(self, logits: Tensor, marks: Tensor) -> Tensor:
        """Return the loss, summed over the texts. The logits and the gold booleans are [texts, labels]."""
        losses = self.own(logits, marks)
        check_shape(self.name, "a loss for each text,", losses, (len(marks),))
        return losses.float().sum()
