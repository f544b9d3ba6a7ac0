"""The reader: an encoder, or two whose last layers are added, under one linear layer.

H = encoder([CLS] passage [SEP] question [SEP]) + clause_encoder([CLS] passage [SEP])
start, end = softmax(W H + b)      over the passage's tokens, and [CLS] for "not in this window"
"""

from pathlib import Path
from typing import Any, Self

import torch
from numpy.typing import NDArray
from safetensors.torch import load_model, save_model
from torch import Tensor, nn
from torch.nn.functional import nll_loss

from headtohead.nn.encoders.base import Encoder
from headtohead.nn.encoders.spans import IMPOSSIBLE, best_spans
from headtohead.nn.encoders.tokens import Packed
from headtohead.nn.encoders.transformer import load_encoder
from headtohead.nn.training.machine import Machine
from headtohead.nn.training.predict import plan_batches, predict
from headtohead.papers.clause_complexes.readers.windows import Pairs, Windows


class Reader(nn.Module):
    def __init__(self, encoder: Encoder, clause_encoder: Encoder | None, longest_answer: int) -> None:
        super().__init__()
        self.encoder, self.clause_encoder, self.longest_answer = encoder, clause_encoder, longest_answer
        self.head = nn.Linear(encoder.width, 2)

    def forward(self, batch: tuple[Pairs, Tensor]) -> Tensor:
        """Return the mean of the start's and the end's cross-entropy, summed over the windows."""
        pairs, targets = batch
        return nll_loss(self.pointers(pairs).flatten(0, 1), targets.flatten(), reduction="sum") / 2

    def pointers(self, pairs: Pairs) -> Tensor:
        """Log probabilities [windows, start and end, 1 + longest window]."""
        tokens, (first, end) = pairs.tokens, pairs.passages.T
        encoded = self.encoder(tokens)
        summary, states = encoded.summary[0], encoded.states[0]
        if self.clause_encoder:
            # The passage comes first, so its positions agree. The question's get nothing.
            shared = (tokens.positions <= end[tokens.owner]).nonzero()[:, 0]
            clauses = self.clause_encoder(Packed(tokens.ids[shared], (end + 1).tolist()))
            summary, states = summary + clauses.summary[0], states.index_add(0, shared, clauses.states[0])
        position = torch.arange(max(tokens.lengths), device=states.device)
        outside = (position < first[:, None]) | (position >= end[:, None])
        # In half precision, neighbouring tokens would often tie.
        with torch.autocast(states.device.type, enabled=False):
            scores = tokens.pad(self.head(states.float())).masked_fill(outside[..., None], IMPOSSIBLE)
            return torch.cat([self.head(summary.float())[:, None], scores], dim=1).mT.log_softmax(dim=2)

    def predict(self, pairs: Pairs) -> dict[str, Tensor]:
        spans, scores = best_spans(self.pointers(pairs)[..., 1:], self.longest_answer)
        return {"spans": spans, "scores": scores}

    def answer(self, windows: Windows, tokens: int, machine: Machine) -> dict[str, NDArray[Any]]:
        """Return the answers' `spans` [questions, 2] in characters, and their `scores`.

        A batch holds at most `tokens` tokens.
        """
        plan = plan_batches(windows.tokens.lengths, tokens, machine)
        return windows.answers(
            **predict(lambda rows: self.predict(windows.pack(rows, machine.device)), plan, machine)
        )

    def save(self, folder: Path) -> None:
        self.encoder.save(folder / "encoder")
        if self.clause_encoder:
            self.clause_encoder.save(folder / "clause_encoder")
        save_model(self.head, str(folder / "head.safetensors"))

    @classmethod
    def load(cls, folder: Path, device: torch.device, longest_answer: int) -> Self:
        first, second = folder / "encoder", folder / "clause_encoder"
        clause_encoder = load_encoder(second, device, tokenizer_in=first) if second.exists() else None
        reader = cls(load_encoder(first, device), clause_encoder, longest_answer)
        load_model(reader.head, folder / "head.safetensors")
        return reader.to(device).eval()
