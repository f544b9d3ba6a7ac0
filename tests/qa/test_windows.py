import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from headtohead.errors import UserError
from headtohead.experiment.settings.training import Block
from headtohead.nn.encoders.sample import build
from headtohead.nn.encoders.spans import NOTHING, best_spans
from headtohead.nn.encoders.transformer import load_encoder, load_tokenizer
from headtohead.nn.training.machine import Machine
from headtohead.papers.clause_complexes.readers.reader import Reader
from headtohead.papers.clause_complexes.readers.training import sample_windows
from headtohead.papers.clause_complexes.readers.windows import Windows, window_starts
from headtohead.scoring.qa import answers_of
from headtohead.strict import validate

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    build(folder := tmp_path_factory.mktemp("encoder"), [*"a他在工作谁哪里，。很好", "new", "york", "ibm"])
    return folder


@pytest.fixture(scope="module")
def tokenizer(folder):
    return load_tokenizer(folder, lowercase=True)


def asked(context, answer, question="他在哪里"):
    answers = [{"text": answer, "start": context.rindex(answer)}]
    return {"id": "q", "context": context, "question": question, "answers": answers}


@pytest.mark.parametrize(
    ("context", "answer"),
    [
        ("他在IBM工作。", "IBM"),
        ("他在 New  York 工作。", "New  York"),
        ("他在“𠮷野😀”工作。", "“𠮷野😀”"),
        ("他\u200b在\x00İ\u3000Café工作。", "Café"),
        ("他在[SEP]工作。", "工作"),
        ("IBM很好。", "IBM"),
        ("很好，" * 999 + "IBM", "IBM"),
    ],
    ids=["capitals", "spaces", "unknown", "dropped", "special", "first", "last of 3,000"],
)
def test_a_reader_that_points_at_its_targets_gives_the_answer_as_written(tokenizer, context, answer):
    record = asked(context, answer)
    windows = Windows([record], tokenizer, 64, None)
    _, targets = windows.targets()
    holds = targets[:, 0] != NOTHING
    spans = np.where(holds[:, None], targets - 1, windows.lead)
    (found,) = answers_of([record], windows.answers(spans, np.where(holds, -0.1, -9)))
    assert found["answer"] == answer == context[found["start"] : found["end"]]
    assert found["start"] == record["answers"][0]["start"]


@given(st.integers(0, 200), st.integers(1, 40), st.integers(0, 40))
def test_windows_cover_every_token_or_the_stride_is_refused(tokens, room, stride):
    if stride > room:
        with pytest.raises(ValueError, match="skips tokens"):
            window_starts(tokens, room, stride)
        return
    starts = window_starts(tokens, room, stride or None)
    assert {at for start in starts for at in range(start, start + room)} >= set(range(tokens))
    assert len(starts) == 1 or starts[-2] + room < tokens


def test_the_settings_refuse_a_stride_that_a_long_question_leaves_no_room_for(tokenizer):
    with pytest.raises(UserError, match="a stride of 45 would skip text"):
        validate(Block, {"max_length": 64, "stride": 45}, "params.yaml")
    longest = validate(Block, {"max_length": 64, "stride": 44}, "params.yaml").stride
    windows = Windows([asked("好" * 200, "好", "谁" * 99)], tokenizer, 64, longest)
    assert windows.tokens.lengths.max() == 64 and windows.tokens.cut == 1
    assert set(np.concatenate(windows.places)[:, 0]) == set(range(200))


def test_a_window_is_the_tokenizers_own_pair_with_the_passage_first(tokenizer, folder):
    record = asked("他在IBM工作。", "IBM")
    tokens = Windows([record], tokenizer, 64, None).pack(np.array([0]), CPU).tokens
    theirs = tokenizer.inner(record["context"], record["question"], return_tensors="pt")
    assert (tokens.ids.tolist(), tokens.segments.tolist()) == (
        theirs["input_ids"][0].tolist(),
        theirs["token_type_ids"][0].tolist(),
    )
    for device in (CPU, torch.device("mps")):  # The second picks the padded path.
        encoder = load_encoder(folder, device).eval()
        torch.testing.assert_close(encoder(tokens).states[0], encoder.model(**theirs).last_hidden_state[0])


def test_only_a_window_with_the_whole_answer_points_at_it(tokenizer):
    records = [asked("好" * 20 + "他在工作" + "好" * 20, "他在工作"), asked("好" * 99, "好" * 60)]
    windows = Windows(records, tokenizer, 29, 11)
    usable, targets = windows.targets()
    assert targets[usable].tolist() == [[0, 0], [11, 14], [0, 0]]
    assert set(windows.owners[usable]) == {0}


def test_the_second_encoder_reads_the_passage_alone(tokenizer, folder):
    reader, seen = Reader(load_encoder(folder, CPU), load_encoder(folder, CPU), 8).eval(), []
    reader.clause_encoder.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    records = [asked("他在工作。", "他"), asked("很好", "好")]
    reader.predict(Windows(records, tokenizer, 64, None).pack(np.arange(2), CPU))
    words = tokenizer.inner.convert_ids_to_tokens(seen[0].ids.tolist())
    assert ("".join(words), seen[0].lengths) == ("[CLS]他在工作。[SEP][CLS]很好[SEP]", [7, 4])


TEXT = st.lists(st.sampled_from([*"他在，。 A😀\n\u200b", "New York", "[CLS]", "好" * 20]), max_size=8).map(
    "".join
)


@pytest.fixture(scope="module")
def untrained(folder):
    return Reader(load_encoder(folder, CPU, layers=1), None, 5).eval()


@given(st.lists(st.fixed_dictionaries({"context": TEXT, "question": TEXT}), min_size=1, max_size=3))
def test_any_answer_lies_in_its_passage(untrained, tokenizer, records):
    outputs = untrained.answer(Windows(records, tokenizer, 16, None), 64, Machine.start("cpu", "fp32"))
    for record, found in zip(records, answers_of(records, outputs), strict=True):
        assert 0 <= found["start"] <= found["end"] <= len(record["context"]) and 0 <= found["score"] <= 1
        assert bool(found["answer"]) == bool(record["context"].strip(" \n\u200b"))


@given(st.integers(0, 2**16), st.integers(1, 9), st.integers(1, 12))
def test_the_best_span_is_the_best_of_all(seed, tokens, longest):
    starts, ends = torch.randn(2, tokens, generator=torch.Generator().manual_seed(seed))
    spans = [[first, last] for first in range(tokens) for last in range(first, min(first + longest, tokens))]
    assert best_spans(torch.stack([starts, ends]), longest)[0].tolist() == max(
        spans, key=lambda at: starts[at[0]] + ends[at[1]]
    )


def test_sampling_keeps_every_window_with_the_answer_and_a_share_of_the_others(tokenizer):
    windows = Windows([asked("很好，" * 999 + "IBM", "IBM")] * 5, tokenizer, 32, None)
    usable, targets = windows.targets()
    with_answer = set(np.flatnonzero(targets[:, 0] != NOTHING))
    assert set(sample_windows(usable, targets, 0, seed=1)) == with_answer
    assert set(sample_windows(usable, targets, 1, seed=1)) == set(usable)
    fifth = set(sample_windows(usable, targets, 0.2, seed=1))
    assert with_answer < fifth != set(sample_windows(usable, targets, 0.2, seed=2))
    assert len(fifth - with_answer) / (len(usable) - len(with_answer)) == pytest.approx(0.2, abs=0.04)
