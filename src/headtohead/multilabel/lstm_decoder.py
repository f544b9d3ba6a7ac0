"""The LSTM decoder: it generates a text's labels one after another, attending to its tokens.

    s_t   = LSTM(s_t-1, [y_t-1 ; c_t-1])
    e_ti  = vᵀ tanh(Wa s_t + Ua h_i + ba)        a_t = softmax over the text's tokens
    c_t   = Σ a_ti h_i
    o_t   = Wo tanh(Wd s_t + Ud c_t + bd)
    y_t   = softmax(o_t + I_t)                   I_t is −∞ for each label already emitted

Symbols 0 … labels − 1 are the labels. The next is the end symbol as an output, and the start as an input.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot

from headtohead.encoders.dropout import dropout
from headtohead.encoders.tokens import Packed

UNSCORED = -100


class State(NamedTuple):
    s: Tensor
    cell: Tensor
    c: Tensor
    emitted: Tensor
    """[texts, labels + 1]. The end symbol is never marked, so something can always be chosen."""


class LSTMDecoder(nn.Module):
    reads_tokens = True
    order: Tensor

    def __init__(self, width: int, inner: int, label_shares: Tensor, p: float) -> None:
        super().__init__()
        self.end = len(label_shares)
        self.p = p
        self.register_buffer("order", label_shares.argsort(descending=True, stable=True))
        self.symbols = nn.Embedding(self.end + 1, inner)
        self.s0 = nn.Linear(width, inner)
        self.lstm = nn.LSTMCell(inner + width, inner)
        self.wa = nn.Linear(inner, inner)
        self.ua = nn.Linear(width, inner, bias=False)
        self.v = nn.Linear(inner, 1, bias=False)
        self.wd = nn.Linear(inner, inner)
        self.ud = nn.Linear(width, inner, bias=False)
        self.wo = nn.Linear(inner, self.end + 1, bias=False)

    def start(self, summary: Tensor) -> tuple[State, Tensor]:
        """The state before the first step, from the summary [texts, width], and the start symbols."""
        s = self.s0(summary).tanh().float()
        y = torch.full((len(s),), self.end, device=s.device)
        emitted = torch.zeros(len(s), self.end + 1, dtype=torch.bool, device=s.device)
        return State(s, torch.zeros_like(s), torch.zeros_like(summary), emitted), y

    def step(self, state: State, y: Tensor, h: Tensor, ua_h: Tensor, tokens: Packed) -> tuple[State, Tensor]:
        """Read the last symbols `y` [texts]. Returns the new state and `o_t + I_t` [texts, labels + 1]."""
        s, cell = self.lstm(torch.cat([self.symbols(y), state.c], dim=1), (state.s, state.cell))
        e = self.v((self.wa(s).index_select(0, tokens.owner) + ua_h).tanh()).T
        a = torch.where(tokens.membership, e.float(), -torch.inf).softmax(dim=1)
        c = a @ h
        o = self.wo(dropout((self.wd(s) + self.ud(c)).tanh(), self.p if self.training else 0.0))
        emitted = state.emitted | (one_hot(y, self.end + 1).bool() & (y != self.end)[:, None])
        return State(s, cell, c, emitted), o.float().masked_fill(emitted, -torch.inf)

    def sequences(self, marks: Tensor) -> Tensor:
        """[texts, steps]: each text's labels by falling training frequency, the end symbol, then UNSCORED."""
        ordered = marks[:, self.order]
        counts = ordered.sum(dim=1, keepdim=True)
        labels = self.order[ordered.int().argsort(dim=1, descending=True, stable=True)]
        steps = torch.arange(int(counts.max()) + 1, device=marks.device)
        labels = labels[:, steps.clamp(max=self.end - 1)]
        return torch.where(steps < counts, labels, torch.where(steps == counts, self.end, UNSCORED))

    def forward(self, summary: Tensor, states: Tensor, tokens: Packed, marks: Tensor) -> Tensor:
        """Cross-entropy with teacher forcing, summed over the steps and the texts."""
        targets = self.sequences(marks)
        state, y = self.start(summary)
        ua_h = self.ua(states)
        logits = []
        for target in targets.T:
            state, o = self.step(state, y, states, ua_h, tokens)
            logits.append(o)
            y = target.where(target != UNSCORED, self.end)
        return cross_entropy(torch.cat(logits), targets.T.flatten(), ignore_index=UNSCORED, reduction="sum")

    def generate(self, summary: Tensor, states: Tensor, tokens: Packed) -> tuple[Tensor, Tensor]:
        """Greedy decoding: the symbols [texts, steps], and the probabilities [texts, steps, labels]."""
        state, y = self.start(summary)
        ua_h = self.ua(states)
        ended = torch.zeros_like(y, dtype=torch.bool)
        symbols, probabilities = [], []
        for _ in range(self.end):
            state, o = self.step(state, y, states, ua_h, tokens)
            probabilities.append(o.softmax(dim=1)[:, :-1] * ~ended[:, None])
            y = o.argmax(dim=1).masked_fill(ended, self.end)
            symbols.append(y)
            ended = y == self.end
            if ended.all():
                break
        return torch.stack(symbols, dim=1), torch.stack(probabilities, dim=1)

    def predict(self, summary: Tensor, states: Tensor, tokens: Packed) -> dict[str, Tensor]:
        """Each [texts, labels]: a label's highest probability at any step, and whether it was emitted."""
        symbols, probabilities = self.generate(summary, states, tokens)
        generated = one_hot(symbols, self.end + 1).any(dim=1)[:, :-1]
        return {"scores": probabilities.amax(dim=1), "generated": generated}
