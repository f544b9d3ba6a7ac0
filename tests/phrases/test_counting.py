from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headtohead.papers.stop_phrases.phrases import counting
from headtohead.papers.stop_phrases.phrases.counting import Counts, stop_phrases
from headtohead.papers.stop_phrases.phrases.matching import Matcher
from headtohead.papers.stop_phrases.settings import Phrases

TEXTS = st.lists(st.lists(st.integers(0, 3), max_size=14), min_size=1, max_size=6)


@pytest.fixture(autouse=True, scope="module")
def small_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(counting, "BLOCK", 16)
        yield


def laid_out(texts):
    return np.array([token for text in texts for token in text], np.int32), np.cumsum([0, *map(len, texts)])


def naive(texts, shortest, longest):
    """Most frequent first, then shortest, then first seen."""
    sizes = range(shortest, longest + 1)
    return Counter(
        tuple(text[at : at + n]) for n in sizes for text in texts for at in range(len(text) - n + 1)
    ).most_common()


def listed(counts, ngrams):
    return list(zip(counts.phrases(ngrams), ngrams.counts.tolist(), strict=True))


@given(TEXTS, st.integers(1, 3), st.integers(3, 10), st.integers(0, 30))
def test_counts_and_their_order_are_those_of_a_naive_count(texts, shortest, longest, number):
    counts, expected = Counts(*laid_out(texts), shortest, longest), naive(texts, shortest, longest)
    assert counts.total == sum(count for _, count in expected)
    assert listed(counts, counts.ranked(10**6)) == expected
    assert listed(counts, counts.ranked(number)) == expected[:number]
    assert all(expected[rank - 1][1] == count for rank, count in counts.zipf())


def test_keys_too_large_to_pack_are_sorted_all_the_same():
    keys, places = counting._sorted(np.array([2**62, 1, 2**62]), np.arange(3), 3)
    assert (keys.tolist(), places.tolist()) == ([1, 2**62, 2**62], [1, 0, 2])


@given(TEXTS, st.floats(0.01, 0.3))
def test_stop_phrases_are_the_fewest_that_reach_the_coverage(texts, coverage):
    counts = Counts(*laid_out(texts), 1, 10)
    chosen = stop_phrases(counts, Phrases(coverage=coverage))
    assert listed(counts, chosen) == naive(texts, 1, 10)[: len(chosen)]
    assert not counts.total or chosen.counts[:-1].sum() < coverage * counts.total <= chosen.counts.sum()


def test_random_phrases_have_the_same_coverage_and_none_of_the_frequent():
    texts = np.random.default_rng(0).zipf(1.3, (300, 40)).clip(max=5000).tolist()
    counts = Counts(*laid_out(texts), 1, 10)
    frequent, random = (stop_phrases(counts, Phrases(pick=pick)) for pick in ("frequent", "random"))
    assert not set(counts.phrases(frequent)) & set(counts.phrases(random))
    assert random.counts.sum() / counts.total == pytest.approx(0.05, abs=0.01)
    assert len(random) > 10 * len(frequent)


@given(
    TEXTS, st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=4).map(tuple), unique=True, max_size=8)
)
def test_tags_are_leftmost_then_longest_and_stay_inside_a_text(texts, phrases):
    expected = []
    for text in texts:
        at = 0
        while at < len(text):
            size = max((len(one) for one in phrases if tuple(text[at : at + len(one)]) == one), default=0)
            expected += [1, *[2] * (size - 1)] if size else [0]
            at += size or 1
    assert Matcher(phrases).tags(*laid_out(texts)).tolist() == expected
