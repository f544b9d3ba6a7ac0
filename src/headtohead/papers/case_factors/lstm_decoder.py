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
from torch.nn.functional import cross_entropy, one_hot, pad

from headtohead.nn.encoders.dropout import dropout
from headtohead.nn.encoders.tokens import Packed

UNSCORED = -100
"""The target of the steps after a text's end symbol, which the loss leaves out."""


class State(NamedTuple):
    s: Tensor
    cell: Tensor
    c: Tensor
    emitted: Tensor
    """[texts, labels + 1]. The end symbol is never marked, so something can always be chosen."""


class LSTMDecoder(nn.Module):
    reads_tokens = True
    order: Tensor
    """[labels]: the labels by falling training frequency."""
    weights: Tensor
    """[labels + 1]: each symbol's weight in the loss."""

    def __init__(
        self, width: int, inner: int, label_shares: Tensor, weights: Tensor, p: float, loss: str = "sequence"
    ) -> None:
        super().__init__()
        self.loss = loss
        self.register_buffer("weights", pad(weights, (0, 1), value=1.0), persistent=False)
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
        """Return the state before the first step, from the summary [texts, width], and the start symbols."""
        s = self.s0(summary).tanh().float()
        y = torch.full((len(s),), self.end, device=s.device)
        emitted = torch.zeros(len(s), self.end + 1, dtype=torch.bool, device=s.device)
        return State(s, torch.zeros_like(s), torch.zeros_like(summary), emitted), y

    def step(self, state: State, y: Tensor, h: Tensor, ua_h: Tensor, tokens: Packed) -> tuple[State, Tensor]:
        """Read the last symbols `y` [texts], and return the new state and `o_t + I_t` [texts, labels + 1].

        `h` is [tokens, width]. `ua_h` is `Ua h`, which is the same at every step.
        """
        s, cell = self.lstm(torch.cat([self.symbols(y), state.c], dim=1), (state.s, state.cell))
        wa_s = self.wa(s).index_select(0, tokens.owner)  # Each token gets that of its own text.
        e = self.v((wa_s + ua_h).tanh()).T  # [1, tokens]
        a = torch.where(tokens.membership, e.float(), -torch.inf).softmax(dim=1)  # [texts, tokens]
        c = a @ h
        o = self.wo(dropout((self.wd(s) + self.ud(c)).tanh(), self.p if self.training else 0.0))
        is_label = y != self.end
        just_emitted = one_hot(y, self.end + 1).bool() & is_label[:, None]
        emitted = state.emitted | just_emitted
        return State(s, cell, c, emitted), o.float().masked_fill(emitted, -torch.inf)

    def sequences(self, marks: Tensor) -> Tensor:
        """Return the targets [texts, steps] for the gold marks [texts, labels].

        Each text has its labels by falling training frequency, then the end symbol, then `UNSCORED`.
        """
        ordered = marks[:, self.order]
        counts = ordered.sum(dim=1, keepdim=True)
        # A stable sort moves each text's own labels to the front, and keeps their order.
        labels = self.order[ordered.int().argsort(dim=1, descending=True, stable=True)]
        steps = torch.arange(int(counts.max()) + 1, device=marks.device)
        # A text with every label has one step more than there are labels.
        labels = labels[:, steps.clamp(max=self.end - 1)]
        after_labels = torch.where(steps == counts, self.end, UNSCORED)
        return torch.where(steps < counts, labels, after_labels)

    def forward(self, summary: Tensor, states: Tensor, tokens: Packed, marks: Tensor) -> Tensor:
        """Return the loss with teacher forcing, summed over the texts. By default it is cross-entropy."""
        targets = self.sequences(marks)
        logits = self._forced_logits(summary, states, tokens, targets)
        if self.loss == "binary":
            # This is the loss as the paper prints it.
            log_p, log_not_p = self._highest_probabilities(logits, targets)
            return -torch.where(marks, self.weights[:-1] * log_p, log_not_p).sum()
        return cross_entropy(
            torch.cat(logits), targets.T.flatten(), self.weights, ignore_index=UNSCORED, reduction="sum"
        )

    def label_logits(self, summary: Tensor, states: Tensor, tokens: Packed, marks: Tensor) -> Tensor:
        """Return what a loss of the user's own reads: the log odds of each label's highest probability."""
        targets = self.sequences(marks)
        logits = self._forced_logits(summary, states, tokens, targets)
        log_p, log_not_p = self._highest_probabilities(logits, targets)
        return log_p - log_not_p

    def _forced_logits(
        self, summary: Tensor, states: Tensor, tokens: Packed, targets: Tensor
    ) -> list[Tensor]:
        """Return each step's logits [texts, labels + 1], where every step reads the gold symbol before it."""
        state, y = self.start(summary)
        ua_h = self.ua(states)
        logits = []
        for target in targets.T:
            state, o = self.step(state, y, states, ua_h, tokens)
            logits.append(o)
            y = target.where(target != UNSCORED, self.end)
        return logits

    def _highest_probabilities(self, logits: list[Tensor], targets: Tensor) -> tuple[Tensor, Tensor]:
        """Return log p and log (1 − p), where p [texts, labels] is the highest probability at any step."""
        log_y = torch.stack(logits, dim=1).log_softmax(dim=2)[..., :-1]
        log_p = log_y.masked_fill((targets == UNSCORED)[..., None], -torch.inf).amax(dim=1)
        return log_p, torch.log1p(-(1 - 1e-6) * log_p.exp())

    def generate(self, summary: Tensor, states: Tensor, tokens: Packed) -> tuple[Tensor, Tensor]:
        """Decode greedily. Return the symbols [texts, steps] and the probabilities [texts, steps, labels]."""
        state, y = self.start(summary)
        ua_h = self.ua(states)
        ended = torch.zeros_like(y, dtype=torch.bool)
        symbols, probabilities = [], []
        for _ in range(self.end):
            state, o = self.step(state, y, states, ua_h, tokens)
            probabilities.append(o.softmax(dim=1)[:, :-1].masked_fill(ended[:, None], 0))
            y = o.argmax(dim=1).masked_fill(ended, self.end)
            symbols.append(y)
            ended = y == self.end
            if ended.all():
                break
        return torch.stack(symbols, dim=1), torch.stack(probabilities, dim=1)

    def search(self, summary: Tensor, states: Tensor, tokens: Packed, width: int) -> Tensor:
        """Return the marks [texts, labels] of the likeliest sequence that a beam of this width finds."""
        ua_h = self.ua(states)
        texts = torch.arange(len(summary), device=summary.device)
        symbols = self.end + 1
        # Each beam is a state and a last symbol for every text. They are ordered by `log_p` [beams, texts].
        beams = [self.start(summary)]
        log_p = torch.zeros(1, len(texts), device=summary.device)
        # A sequence that has ended goes on with the end symbol, at no cost.
        only_end = one_hot(texts.new_tensor(self.end)).log()
        for t in range(symbols):
            stepped, next_log_p = [], []
            for state, y in beams:
                state, o = self.step(state, y, states, ua_h, tokens)
                stepped.append(state)
                # At the first step the same symbol stands for the start.
                has_ended = (y == self.end) & (t > 0)
                next_log_p.append(torch.where(has_ended[:, None], only_end, o.log_softmax(dim=1)))
            # [beams · symbols, texts]: every way to go on from every beam.
            totals = (log_p[..., None] + torch.stack(next_log_p)).mT.flatten(0, 1)
            log_p, picks = totals.topk(min(width, len(totals)), dim=0)
            fields = [torch.stack(field) for field in zip(*stepped, strict=True)]  # Each [beams, texts, ...]
            beams = []
            for pick in picks:
                parent, y = pick // symbols, pick % symbols
                beams.append((State(*(field[parent, texts] for field in fields)), y))
            # Going on can only lower a sequence's probability, so a best one that has ended stays the best.
            best_state, best_y = beams[0]
            if (best_y == self.end).all():
                break
        return best_state.emitted[:, :-1]

    def predict(self, summary: Tensor, states: Tensor, tokens: Packed) -> dict[str, Tensor]:
        """Return two tensors [texts, labels]: the highest probability at any step, and what was emitted."""
        symbols, probabilities = self.generate(summary, states, tokens)
        generated = one_hot(symbols, self.end + 1).any(dim=1)[:, :-1]
        return {"scores": probabilities.amax(dim=1), "generated": generated}
