"""The neural parser. At each mask it points at the start and the end of what is missing there, or at nothing.

score(slot, token) = Wq h_slot · Wk h_token / √d + b[side, clauses between them]
score(slot, nothing) = Wn h_slot
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_model
from torch import Tensor, nn
from torch.nn.functional import nll_loss, pad

from headtohead.errors import UserError
from headtohead.nn.encoders.base import Encoder
from headtohead.nn.encoders.saving import save_weights
from headtohead.nn.encoders.spans import IMPOSSIBLE, NOTHING, best_spans
from headtohead.nn.encoders.tokens import Rows
from headtohead.nn.encoders.transformer import load_encoder, load_tokenizer
from headtohead.nn.training.machine import Machine
from headtohead.nn.training.predict import plan_batches, predict
from headtohead.papers.clause_complexes.clauses.labels import read_parser_card
from headtohead.papers.clause_complexes.clauses.passage import Passage, Source
from headtohead.papers.clause_complexes.clauses.slots import NO_CLAUSE, UNSCORED, SlotBatch, Slots

INNER = 128
"""The width d of a query and of a key."""
FARTHEST = 12
"""Clauses that are this far apart or further share one bias."""
BIAS_SCALE = 8
"""A bias has to reach several units, at a learning rate that is meant for far smaller weights."""
LONGEST_PART = 48
"""The most tokens that a missing part may have."""
TOKENS = 4096
"""The most tokens in a batch for prediction."""


class Pointer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        # Each layer gives two of everything: one for the start of the missing part, and one for its end.
        self.query = nn.Linear(width, 2 * INNER)
        self.key = nn.Linear(width, 2 * INNER)
        self.nothing = nn.Linear(width, 2)
        # There is a bias for each distance in either direction, for the slots on each side of a clause.
        biases = torch.zeros(2 * (2 * FARTHEST + 1), 2)
        self.distance = nn.Embedding.from_pretrained(biases, freeze=False)

    def forward(self, states: Tensor, batch: SlotBatch) -> Tensor:
        """Turn states [tokens, width] into log probabilities [windows, slots, 2, 1 + longest]."""
        window_starts = batch.tokens.offsets[:-1, None]
        slots = states[window_starts + batch.slots]
        query = self.query(slots).unflatten(2, (2, INNER))
        key = batch.tokens.pad(self.key(states)).unflatten(2, (2, INNER))
        matches = torch.einsum("wsed,wted->wset", query, key)

        away = distances(batch)
        side = torch.arange(away.shape[1], device=away.device)[:, None] % 2  # 0 before a clause, 1 after it
        bias_rows = 2 * (away.clamp(-FARTHEST, FARTHEST) + FARTHEST) + side
        scores = matches.float() * INNER**-0.5 + BIAS_SCALE * self.distance(bias_rows).mT
        # A slot can't point into its own clause, nor at a mask, a special token or padding.
        barred = (away == 0) | (batch.clauses == NO_CLAUSE)[:, None]
        scores = scores.masked_fill(barred[:, :, None], IMPOSSIBLE)
        nothing = self.nothing(slots).float()[..., None]
        return torch.cat([nothing, scores], dim=3).log_softmax(dim=3)


def distances(batch: SlotBatch) -> Tensor:
    """Return how many clauses after the slot's own each token stands: [windows, slots, longest]."""
    return batch.clauses[:, None] - batch.slot_clauses[..., None]


class Parser(nn.Module):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder, self.head = encoder, Pointer(encoder.width)

    def forward(self, batch: SlotBatch) -> Tensor:
        """Return the sum of each window's mean loss.

        In this way a treebank's single sentence counts as much as a whole silver passage.
        """
        pointers = self.head(self.encoder(batch.tokens).states[0], batch)
        losses = nll_loss(
            pointers.flatten(0, 2), batch.targets.flatten(), ignore_index=UNSCORED, reduction="none"
        )
        scored = (batch.targets != UNSCORED).sum(dim=(1, 2))
        return (losses.view(len(scored), -1).sum(dim=1) / scored).sum()

    def point(self, batch: SlotBatch) -> Tensor:
        """Return the columns that each slot points at, [windows, slots, 2], laid out as the targets are."""
        pointers = self.head(self.encoder(batch.tokens).states[0], batch)
        at_tokens, away = pointers[..., 1:], distances(batch)[:, :, None]
        # A missing part lies wholly before its clause, or wholly after it.
        before, score_before = best_spans(at_tokens.masked_fill(away > 0, IMPOSSIBLE), LONGEST_PART)
        after, score_after = best_spans(at_tokens.masked_fill(away < 0, IMPOSSIBLE), LONGEST_PART)
        columns = torch.where((score_before >= score_after)[..., None], before, after) + 1
        # "Nothing" must beat all spans together: doubt about a naming's edges is no doubt that there is one.
        nothing_is_likelier = pointers[..., NOTHING].exp().mean(dim=2) > 0.5
        has_no_span = score_before.maximum(score_after) < IMPOSSIBLE / 2
        return columns.masked_fill((nothing_is_likelier | has_no_span)[..., None], NOTHING)

    def parse(self, slots: Slots, machine: Machine) -> list[Passage]:
        """Return the passages with the parser's labels."""
        if not slots.windows:
            return [Passage(one.text, (), Source.PARSER) for one in slots.passages]
        most = max(len(window.slots) for window in slots.windows)

        def outputs(rows: Rows) -> dict[str, Tensor]:
            pointed = self.point(slots.pack(rows, machine.device))
            return {"pointed": pad(pointed, (0, 0, 0, most - pointed.shape[1]))}

        plan = plan_batches(slots.tokens.lengths, TOKENS, machine)
        return slots.parsed(predict(outputs, plan, machine)["pointed"])

    def save(self, folder: Path) -> None:
        self.encoder.save(folder / "encoder")
        save_weights(self.head, folder / "head.safetensors")


def load_parser(folder: Path) -> Callable[[Sequence[Passage]], list[Passage]]:
    """Load a parser, as a function that gives passages new labels and keeps their clauses."""
    card, machine = read_parser_card(folder), Machine.start("auto", "fp32")
    parser = Parser(load_encoder(folder / "encoder", machine.device))
    tokenizer = load_tokenizer(folder / "encoder")
    try:
        load_model(parser.head, folder / "head.safetensors")
    except (OSError, RuntimeError, SafetensorError) as error:
        raise UserError(f"The parser in {folder} is damaged: {error}. Copy it again.") from None
    parser.to(machine.device).eval()
    return lambda passages: parser.parse(Slots(passages, tokenizer, card.max_length), machine)
