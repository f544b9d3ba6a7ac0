"""The model's twin on padded tensors, from which an ONNX graph is made.

The LSTM decoder, greedy and with a beam, is written as loops that become ONNX's `Loop`. Its formulas are in
`lstm_decoder.py`. Here a state's tensors are [texts, beams, ...].
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import linear

from headtohead.nn.graphs import Scored
from headtohead.nn.twins import encode
from headtohead.papers.case_factors.lstm_decoder import LSTMDecoder
from headtohead.papers.case_factors.model import MultilabelModel


def twin(model: MultilabelModel, ids: Tensor, mask: Tensor, beam: int) -> Scored:
    """Return the scores [texts, labels] and, with the LSTM decoder, the labels that it generates."""
    generates = model.decoder.reads_tokens
    encoded = encode(model.encoder, ids, mask, layers=model.layers, summary_only=not generates)
    summary = model.fusion(encoded.summary)
    if not generates:
        return model.decoder.logits(summary).sigmoid(), None
    decoding = Decoding(model.decoder, summary, model.fusion(encoded.states), mask)
    scores, emitted = decoding.greedy()
    return scores, emitted if beam == 1 else decoding.search(beam)


class BeamState(NamedTuple):
    s: Tensor
    cell: Tensor
    c: Tensor
    emitted: Tensor
    y: Tensor


class Decoding:
    def __init__(self, decoder: LSTMDecoder, summary: Tensor, h: Tensor, mask: Tensor) -> None:
        """`summary` is [texts, width], `h` [texts, tokens, width] and `mask` [texts, tokens]."""
        self.decoder, self.end, self.summary, self.h = decoder, decoder.end, summary, h
        self.ua_h, self.barred = decoder.ua(h)[:, None], torch.where(mask, 0.0, -torch.inf)[:, None]
        self.symbols = torch.arange(self.end + 1)

    def greedy(self) -> tuple[Tensor, Tensor]:
        """Return each label's highest probability at any step, and if it was emitted: [texts, labels]."""

        def advance(t: Tensor, scores: Tensor, *parts: Tensor) -> tuple[Tensor, ...]:
            ended = self._ended(t, parts[-1])
            state, o = self._step(BeamState(*parts))
            scores = scores.maximum(o.softmax(dim=2).masked_fill(ended[..., None], 0.0))
            return t + 1, scores, *state._replace(y=o.argmax(dim=2).masked_fill(ended, self.end))

        start = self._start(1)
        _, scores, *parts = torch.while_loop(
            self._goes_on, advance, (torch.tensor(0), start.emitted.float(), *start)
        )
        return scores[:, 0, :-1], BeamState(*parts).emitted[:, 0, :-1]

    def search(self, beams: int) -> Tensor:
        """Return the labels of the likeliest sequence that the beams find: [texts, labels]."""
        stay = torch.where(self.symbols == self.end, 0.0, -torch.inf)

        def advance(t: Tensor, log_p: Tensor, *parts: Tensor) -> tuple[Tensor, ...]:
            state, o = self._step(BeamState(*parts))
            choices = torch.where(self._ended(t, state.y)[..., None], stay, o.log_softmax(dim=2))
            log_p, picks = (log_p[..., None] + choices).flatten(1).topk(beams, dim=1)
            parents = (picks // (self.end + 1))[..., None]
            kept = (part.gather(1, parents.expand(-1, -1, part.shape[2])) for part in state[:-1])
            return t + 1, log_p, *kept, picks % (self.end + 1)

        start = self._start(beams)
        # The beams start alike, so all but the first are ruled out.
        log_p = torch.zeros_like(start.y) + torch.where(torch.arange(beams) == 0, 0.0, -torch.inf)
        _, _, *parts = torch.while_loop(self._goes_on, advance, (torch.tensor(0), log_p, *start))
        return BeamState(*parts).emitted[:, 0, :-1]

    def _start(self, beams: int) -> BeamState:
        summary = self.summary[:, None].repeat(1, beams, 1)
        s, y = self.decoder.s0(summary).tanh(), torch.full(summary.shape[:2], self.end)
        emitted = torch.zeros(*y.shape, self.end + 1, dtype=torch.bool)
        return BeamState(s, torch.zeros_like(s), torch.zeros_like(summary), emitted, y)

    def _ended(self, t: Tensor, y: Tensor) -> Tensor:
        """Tell which sequences have ended. At step 0, the end symbol stands for the start."""
        return (y == self.end) & (t > 0)

    def _goes_on(self, t: Tensor, *carried: Tensor) -> Tensor:
        """Tell whether some text's first beam has yet to end, as it must once every label is emitted."""
        return (t <= self.end) & (~self._ended(t, carried[-1][:, 0])).any()

    def _step(self, state: BeamState) -> tuple[BeamState, Tensor]:
        own, lstm = self.decoder, self.decoder.lstm
        x = torch.cat([own.symbols(state.y), state.c], dim=2)
        gates = linear(x, lstm.weight_ih, lstm.bias_ih) + linear(state.s, lstm.weight_hh, lstm.bias_hh)
        i, f, g, out = gates.chunk(4, dim=2)
        cell = f.sigmoid() * state.cell + i.sigmoid() * g.tanh()
        s = out.sigmoid() * cell.tanh()
        e = own.v((own.wa(s)[:, :, None] + self.ua_h).tanh())[..., 0]
        c = (e + self.barred).softmax(dim=2) @ self.h
        o = own.wo((own.wd(s) + own.ud(c)).tanh())
        emitted = state.emitted | ((state.y[..., None] == self.symbols) & (self.symbols != self.end))
        return BeamState(s, cell, c, emitted, state.y), o.masked_fill(emitted, -torch.inf)
