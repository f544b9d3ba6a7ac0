import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from headtohead.errors import UserError
from headtohead.papers.stop_phrases import sample as sample_reviews
from headtohead.papers.stop_phrases.settings import Vocabulary
from headtohead.papers.stop_phrases.vocabularies.pieces import SUMMARY, Pieces
from headtohead.papers.stop_phrases.vocabularies.stage import train_pieces

TEXTS = [sample_reviews.review(random.Random(seed))["text"] for seed in range(200)]
WORDS = st.one_of(
    st.sampled_from([*sample_reviews.words(), *sample_reviews.ASIDES, "<s>"]),
    st.text("Aé借😀\n ", max_size=4),
)


@pytest.fixture(scope="module")
def merging():
    return train_pieces(TEXTS, Vocabulary(kind="unigram", size=32_000, phrases=100))


@given(st.lists(st.lists(WORDS, max_size=12).map(" ".join), min_size=1, max_size=4))
def test_decoding_gives_back_the_normalised_text(merging, texts):
    encoded = merging.encode(texts)
    assert [merging.decode(ids) for ids in encoded] == [" ".join(text.lower().split()) for text in texts]
    assert not any(SUMMARY in ids for ids in encoded)


def test_every_occurrence_of_a_phrase_is_merged(merging, tmp_path):
    merging.save(tmp_path)
    phrase = merging.phrases[0]
    (ids,) = Pieces.load(tmp_path).encode([f"{merging.decode(phrase)} 借 {merging.decode(phrase)}"])
    assert ids.count(merging.first_phrase) == 2
    assert (merging.size, merging.first_phrase < 1000) == (merging.first_phrase + 100, True)


def test_bpe_may_cross_words_and_reads_a_very_long_text():
    pieces = train_pieces([" ".join(TEXTS * 5)], Vocabulary(kind="bpe", size=500, across_words=True))
    assert any("▁" in pieces.processor.id_to_piece(one)[1:] for one in range(pieces.size))


def test_a_size_below_the_alphabet_is_explained():
    with pytest.raises(UserError, match="can't make 260 pieces"):
        train_pieces(TEXTS, Vocabulary(kind="unigram", size=260))
