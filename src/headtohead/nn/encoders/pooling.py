"""From the states of a text's tokens to its embedding, by the encoder's own recipe."""

from pathlib import Path
from pickle import UnpicklingError

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import normalize

from headtohead.errors import UserError
from headtohead.nn.encoders.sentence_recipe import Dense, Mode, SentenceRecipe


class Pooling(nn.Module):
    """It is never trained. The same code runs in PyTorch and becomes part of an exported graph."""

    def __init__(self, recipe: SentenceRecipe, folder: Path, skipped: int = 0) -> None:
        """`folder` holds the weights that the recipe names. A text's first `skipped` tokens are left out."""
        super().__init__()
        self.modes, self.skipped, self.kept_width = recipe.pooling, skipped, recipe.kept_width
        steps = (_dense(step, folder) if isinstance(step, Dense) else _UnitLength() for step in recipe.steps)
        self.steps = nn.Sequential(*steps).requires_grad_(False)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """Pool states [texts, tokens, width] under a mask [texts, tokens] into one embedding for each text.

        The padding must be on the right.
        """
        # Under autocast too: what tells two texts' embeddings apart is lost in half precision.
        with torch.autocast(states.device.type, enabled=False):
            pooled = [self._pool(mode, states.float(), mask) for mode in self.modes]
            return self.steps(torch.cat(pooled, dim=1))[:, : self.kept_width]

    def _pool(self, mode: Mode, states: Tensor, mask: Tensor) -> Tensor:
        places = torch.arange(states.shape[1], device=states.device)
        last = mask.sum(dim=1, keepdim=True) - 1
        first = last.clamp(max=self.skipped)  # An empty text may have no token but the prompt's.
        pooled = mask & (places >= first)
        match mode:
            case "max":
                return states.masked_fill(~pooled[..., None], -torch.inf).amax(dim=1)
            case "cls":
                weights = (places == first).float()
            case "lasttoken":
                weights = (places == last).float()
            case "weightedmean":
                weights = pooled.float() * (places + 1)
            case "mean" | "mean_sqrt_len_tokens":
                weights = pooled.float()
        total = weights.sum(dim=1, keepdim=True)
        shares = weights / (total.sqrt() if mode == "mean_sqrt_len_tokens" else total)
        return (shares[:, None] @ states)[:, 0]


class _UnitLength(nn.Module):
    def forward(self, embeddings: Tensor) -> Tensor:
        return normalize(embeddings)


def _dense(step: Dense, folder: Path) -> nn.Module:
    path = folder / step.weights
    # Its own random start would use up numbers that a seeded training draws later.
    linear = nn.utils.skip_init(nn.Linear, step.in_features, step.out_features, bias=step.bias)
    try:
        saved = (
            load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
        )
        nn.ModuleDict({"linear": linear}).load_state_dict(saved)
    except (OSError, RuntimeError, SafetensorError, UnpicklingError):
        raise UserError(f"{path} doesn't hold the weights of its Dense module. Get the file again.") from None
    return nn.Sequential(linear, getattr(nn, step.activation)())
