from itertools import permutations

import torch
from hypothesis import given
from hypothesis import strategies as st

from headtohead.nn.encoders.tokens import Packed
from headtohead.papers.case_factors.lstm_decoder import UNSCORED, LSTMDecoder

SHARES = torch.tensor([0.1, 0.5, 0.2, 0.2])
END = 4


def setup(seed, lengths, favour=None):
    """A random decoder and its inputs. `favour` is added to the logits of the four labels and the end."""
    torch.manual_seed(seed)
    decoder = LSTMDecoder(6, 5, SHARES, torch.ones(4), 0.0).eval()
    if favour is not None:
        decoder.wo.register_forward_hook(lambda _, __, logits: logits + torch.tensor(favour))
    tokens = Packed(torch.zeros(sum(lengths), dtype=torch.long), lengths)
    return decoder, (torch.randn(len(lengths), 6), torch.randn(sum(lengths), 6), tokens)


@given(
    st.integers(0, 999),
    st.lists(st.integers(1, 6), min_size=1, max_size=5),
    st.lists(st.floats(-50, 50), min_size=5, max_size=5),
)
def test_it_never_repeats_a_label_nor_goes_on_after_the_end(seed, lengths, favour):
    decoder, inputs = setup(seed, lengths, favour)
    symbols, _ = decoder.generate(*inputs)
    for row, marks in zip(symbols.tolist(), decoder.predict(*inputs)["generated"], strict=True):
        labels = [symbol for symbol in row if symbol != END]
        assert row[: len(labels)] == labels
        assert sorted(labels) == marks.nonzero().flatten().tolist()


def test_it_can_give_none_or_all():
    decoder, inputs = setup(0, [3, 2], [0.0, 0, 0, 0, 50])
    assert not decoder.predict(*inputs)["generated"].any()
    decoder, inputs = setup(0, [3, 2], [40.0, 10, 30, 20, -50])
    assert decoder.generate(*inputs)[0].tolist() == [[0, 2, 3, 1]] * 2


def test_gold_labels_come_by_falling_frequency_then_the_end():
    decoder, _ = setup(0, [1])
    marks = torch.tensor([[1, 1, 0, 1], [0, 0, 0, 0], [1, 1, 1, 1]]).bool()
    assert decoder.sequences(marks).tolist() == [
        [1, 3, 0, END, UNSCORED],
        [END, *[UNSCORED] * 4],
        [1, 2, 3, 0, END],
    ]


def test_with_flat_logits_the_loss_counts_only_the_symbols_still_open():
    decoder, inputs = setup(0, [3, 2])
    decoder.wo.weight.data.zero_()
    loss = decoder(*inputs, torch.tensor([[1, 1, 0, 0], [0, 0, 0, 0]]).bool())
    torch.testing.assert_close(loss, torch.tensor(5.0 * 4 * 3 * 5).log())


def test_it_attends_to_its_own_text_alone():
    decoder, (summary, states, tokens) = setup(0, [3, 2])
    states.requires_grad_()
    decoder.predict(summary, states, tokens)["scores"][0].sum().backward()
    assert states.grad.any(dim=1).tolist() == [True, True, True, False, False]


def likeliest(decoder, summary, states, tokens):
    """By trying every sequence, for one text."""
    best = {}
    for sequence in (one for size in range(END + 1) for one in permutations(range(END), size)):
        (state, y), total = decoder.start(summary), 0.0
        for symbol in (*sequence, END):
            state, o = decoder.step(state, y, states, decoder.ua(states), tokens)
            total, y = total + o.log_softmax(dim=1)[0, symbol].item(), torch.tensor([symbol])
        best[total] = sorted(sequence)
    return best[max(best)]


@torch.no_grad()
def test_a_wide_beam_finds_the_likeliest_sequence_and_a_beam_of_one_is_greedy():
    differs = 0
    for seed in range(8):
        decoder, (summary, states, tokens) = setup(seed, [3, 2], [0.0, 0, 0, 0, -2])
        decoder.wo.weight.mul_(8)
        greedy, wide = (
            decoder.predict(summary, states, tokens)["generated"],
            decoder.search(summary, states, tokens, 70),
        )
        assert torch.equal(decoder.search(summary, states, tokens, 1), greedy)
        alone = Packed(tokens.ids[3:], [2])
        assert wide[1].nonzero().flatten().tolist() == likeliest(decoder, summary[1:], states[3:], alone)
        differs += not torch.equal(wide, greedy)
    assert differs


def test_the_printed_loss_takes_each_labels_highest_probability():
    decoder, inputs = setup(0, [3, 2])
    decoder.loss = "binary"
    decoder.wo.weight.data.zero_()
    loss = decoder(*inputs, torch.tensor([[1, 1, 0, 0], [0, 0, 0, 0]]).bool())
    # The gold labels have 1/5 and 1/4 at their own steps, and the others 1/3 at the end step.
    first, second = 1 / 5 * 1 / 4 * (2 / 3) ** 2, (4 / 5) ** 4
    torch.testing.assert_close(loss, -torch.tensor(first * second).log())
    loss.backward()
    assert decoder.wo.weight.grad.isfinite().all()
