"""No model of a user's own file holds a term that only one of its texts has."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from inprocess import reproduce
from tickets import save, tickets, workspace_for

from headtohead.experiment.plan import make_plan
from headtohead.experiment.workspace import Workspace
from headtohead.files import read_json
from headtohead.nn.encoders.vectors import word_vectors
from headtohead.papers.stop_phrases.settings import Vocabulary
from headtohead.papers.stop_phrases.vocabularies.pieces import Pieces
from headtohead.papers.stop_phrases.vocabularies.stage import train_pieces

SECRETS = ["quarkowski", "4929123456781234", "龘"]
PRIVATE = "Help with the refund for " + " and again ".join([" ".join(SECRETS)] * 4)
TEXTS = [*(text for text, _ in tickets(60)), PRIVATE, PRIVATE, PRIVATE.upper(), f"Hello, {PRIVATE}! "]


def holders(part):
    return len({text.lower() for text in TEXTS if part in f" {text.lower()}"})


@pytest.fixture(scope="module", params=["unigram", "bpe"])
def settings(request):
    return Vocabulary(kind=request.param, size=30_000, across_words=request.param == "bpe", phrases=500)


@pytest.fixture(scope="module")
def pieces(settings):
    return train_pieces(TEXTS, settings, shared_only=True)


def spelt(pieces):
    """Every piece but the special ones and the bytes, and every phrase."""
    found = map(pieces.processor.id_to_piece, range(259, pieces.first_phrase))
    return [*(one.replace("▁", " ") for one in found), *map(pieces.decode, pieces.phrases)]


def test_every_piece_and_phrase_is_in_two_texts(pieces, settings):
    assert min(map(holders, spelt(pieces))) >= 2
    assert pieces.phrases and any("refund" in one for one in spelt(pieces))
    assert any("quark" in one for one in spelt(train_pieces(TEXTS, settings)))


@given(st.lists(st.sampled_from([*SECRETS, *TEXTS[0].lower().split(), "é借"]), max_size=8).map(" ".join))
def test_the_pieces_that_are_left_still_spell_any_text(pieces, text):
    assert pieces.decode(pieces.encode([text])[0]) == text


def test_a_file_of_vectors_adds_no_word_of_a_single_text(tmp_path):
    (tmp_path / "vectors.txt").write_text("2 2\nrefund 1 2\nquarkowski 3 4\n")
    words, _ = word_vectors(TEXTS, tmp_path / "vectors.txt", 1, shared_only=True)
    assert "refund" in words.ids and not words.ids.keys() & SECRETS
    assert list(words.ids) == sorted(words.ids)


@pytest.mark.parametrize(("method", "several"), [("cnn-thre", True), ("bpe", False)])
def test_the_model_of_a_users_file_holds_no_secret(tmp_path, method, several):
    rows = [*tickets(60, several=several), [PRIVATE, "billing"], [f"Hi, {PRIVATE}. ", "billing"]]
    file, test = (
        save(tmp_path / "a.csv", rows),
        save(tmp_path / "test.csv", tickets(9, start=60, several=several)),
    )
    folder = workspace_for(file, dev=test, test=test, methods=[method], epochs=1, seeds=1)
    reproduce(folder)
    workspace = Workspace(folder)
    assert PRIVATE in workspace.data(f"a-{method}-s1").texts("train")
    encoder = workspace.model(f"a-{method}-s1") / "encoder"
    terms = read_json(encoder / "words.json")["words"] if several else spelt(Pieces.load(encoder))
    assert any("refund" in term for term in terms)
    assert not any(secret[:5] in term for secret in SECRETS for term in terms)

    # The runs of a release that kept such terms are outdated, and stay readable until they are trained again.
    plan = make_plan(workspace, f"a-{method}-s1")
    earlier = plan.model_copy(deep=True)
    (earlier.step or earlier).shared_terms_only = False
    assert earlier.fingerprint != plan.fingerprint and earlier.same_but_for_code(plan)
