import os
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from headtohead.errors import UserError
from headtohead.experiment.settings.training import Training
from headtohead.nn.encoders.sample import build
from headtohead.nn.encoders.transformer import load_encoder, load_tokenizer
from headtohead.nn.training.loop import Job, Loop
from headtohead.nn.training.machine import Machine
from headtohead.papers.clause_complexes.clauses.notation import read_notation
from headtohead.papers.clause_complexes.clauses.parser import Parser, load_parser
from headtohead.papers.clause_complexes.clauses.records import from_record, to_record
from headtohead.papers.clause_complexes.clauses.slots import Slots, plan_windows
from headtohead.papers.clause_complexes.clauses.splitting import unlabelled

(ALL_FIVE,) = read_notation(
    """林岚是浙江人，
    去年考入大学，
        读法律。
她养了一只猫，
      |     很怕生。
{+1 周平}毕业以后，
周平把书，{+1 都卖了。}
    把家具都卖了。""",
    "five",
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    build(folder := tmp_path_factory.mktemp("encoder"), sorted(set(ALL_FIVE.text)))
    return folder


@pytest.fixture(scope="module")
def tokenizer(folder):
    return load_tokenizer(folder)


@pytest.fixture(scope="module")
def untrained(folder):
    torch.manual_seed(0)
    parser = Parser(load_encoder(folder, torch.device("cpu"), layers=1)).eval()
    parser.head.nothing.bias.data -= 3
    return parser


@given(st.integers(9, 60).flatmap(lambda room: st.tuples(st.just(room), st.lists(st.integers(2, room // 3)))))
def test_windows_fit_and_decide_each_clause_once(case):
    room, sizes = case
    windows = list(plan_windows(sizes, room))
    assert list(chain.from_iterable(own for _, own in windows)) == list(range(len(sizes)))
    for shown, own in windows:
        assert sum(sizes[at] for at in shown) <= room
        assert max(own[0] - 1, 0) in shown and min(own[-1] + 1, len(sizes) - 1) in shown


def test_each_clause_stands_between_masks(tokenizer):
    slots = Slots([unlabelled("读法律，读书。")], tokenizer, 64)
    words = tokenizer.inner.convert_ids_to_tokens(slots.tokens[0].tolist())
    assert "".join(words) == "[CLS][MASK]读法律，[MASK][MASK]读书。[MASK][SEP]"


@pytest.mark.parametrize("max_length", [38, 200])
def test_the_targets_decode_to_the_labels_whatever_the_windows(tokenizer, max_length):
    slots = Slots([ALL_FIVE], tokenizer, max_length)
    assert (len(slots.windows) > 1) == (max_length == 38)
    targets = slots.pack(np.arange(len(slots.windows)), torch.device("cpu")).targets
    assert slots.parsed(targets.numpy())[0].clauses == ALL_FIVE.clauses


def test_it_learns_all_five_kinds_of_sharing(folder, tokenizer):
    assert len({ALL_FIVE.sharing(at) for at in range(8)}) == 5
    machine, slots = Machine.start("cpu", "fp32"), Slots([ALL_FIVE], tokenizer, 100, labelled=True)
    torch.manual_seed(0)
    parser = Parser(load_encoder(folder, machine.device, layers=1, dropout=0.0))
    job = Job("parser", parser, lambda rows: slots.pack(rows, machine.device), slots.tokens.lengths, False)
    Loop(job, Training(epochs=60, learning_rate=3e-3), machine, 1, quiet=True).fit()
    assert parser.parse(slots, machine)[0].clauses == ALL_FIVE.clauses


@given(
    st.lists(
        st.lists(st.sampled_from([*"林岚读书，，。 A😀\n\u200b", "[MASK]", "书" * 30]), max_size=15).map(
            "".join
        ),
        max_size=3,
    )
)
def test_any_text_gets_valid_labels(untrained, tokenizer, texts):
    slots = Slots([unlabelled(text) for text in texts], tokenizer, 24)
    parsed = untrained.parse(slots, Machine.start("cpu", "fp32"))
    assert [one.words(one.spans) for one in parsed] == texts
    assert [from_record(to_record(one)) for one in parsed] == parsed


def test_a_folder_without_a_parser_is_refused(tmp_path):
    with pytest.raises(UserError, match="holds no clause parser"):
        load_parser(tmp_path)


@pytest.mark.skipif("HEADTOHEAD_PARSER" not in os.environ, reason="HEADTOHEAD_PARSER names no trained parser")
def test_a_trained_parser_reaches_the_aim_on_the_reference_labels(reference_scores):
    scores = reference_scores(load_parser(Path(os.environ["HEADTOHEAD_PARSER"])))
    assert scores["all"] >= 78 and scores["sharing"] >= 60
