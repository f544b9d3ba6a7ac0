"""The closed-form learner, against scikit-learn and against models that really left the rows out."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy.sparse import csr_array, random_array
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import f1_score
from sklearn.svm import LinearSVC

from headtohead.baselines.linear import learning, ridge
from headtohead.baselines.linear.features import Layer, Terms, unit_rows
from headtohead.baselines.linear.kinds import Linear
from headtohead.baselines.linear.learning import Embedded, Learner, labelled
from headtohead.baselines.linear.model import LinearModel
from headtohead.baselines.linear.terms import ANALYZERS
from headtohead.scoring.deciding import decide
from headtohead.scoring.rules import Tuned
from headtohead.scoring.tasks import get_task

TUNED = Tuned(rule="tuned")


def by_sklearn(features, targets, penalty):
    dense = features.toarray() if hasattr(features, "toarray") else features
    return Ridge(alpha=penalty, fit_intercept=False).fit(dense, targets).coef_.T


@pytest.fixture
def problem():
    random = np.random.default_rng(0)
    features = csr_array(random_array((90, 40), density=0.1, rng=random, dtype=np.float32))
    return features, random.normal(size=(90, 3)).astype(np.float32), random.integers(30, size=90)


def test_each_group_is_predicted_as_by_a_model_that_never_saw_it(problem):
    features, targets, groups = problem
    regression = ridge.ByRows(features, targets, groups)
    held_out = regression.held_out(0.5)
    for group in set(groups):
        own = groups == group
        expected = features[own] @ by_sklearn(features[~own], targets[~own], 0.5)
        np.testing.assert_allclose(held_out[own], expected, atol=1e-4)
    np.testing.assert_allclose(regression.weights(0.5), by_sklearn(features, targets, 0.5), atol=1e-4)


@pytest.mark.parametrize("way", ["features", "steps", "kernel"])
def test_the_ways_for_many_rows_solve_the_same_regression(problem, way):
    features, targets, groups = problem
    held = groups < 6
    if way == "steps":
        regression = ridge.BySteps(features, targets, held)
    elif way == "kernel":
        regression = ridge.ByKernel(features, targets, held)
    else:
        regression = ridge.ByFeatures(features.toarray(), lambda rows: rows, targets, held)
    of_rest = by_sklearn(features[~held], targets[~held], 0.5)
    np.testing.assert_allclose(regression.weights_behind_held_out(0.5), of_rest, atol=0.05)
    np.testing.assert_allclose(regression.held_out(0.5), features[held] @ of_rest, atol=0.05)
    np.testing.assert_allclose(regression.weights(0.5), by_sklearn(features, targets, 0.5), atol=0.05)


@pytest.mark.parametrize("kind", ["words", "runs"])
def test_tf_idf_is_scikit_learns(kind):
    texts, new = (
        ["the cat sat on the mat", "the dog sat", "a cat and a dog", "退款 退货", "退款"],
        ["cat 退", ""],
    )
    theirs = TfidfVectorizer(analyzer=ANALYZERS[kind], sublinear_tf=True, min_df=2).fit(texts)
    terms, features = Terms.learn(kind, texts, most=1000)
    assert terms.vocabulary == theirs.get_feature_names_out().tolist()
    np.testing.assert_allclose(features.toarray(), theirs.transform(texts).toarray(), atol=1e-6)
    np.testing.assert_allclose(terms(new).toarray(), theirs.transform(new).toarray(), atol=1e-6)


def test_the_waves_of_two_texts_multiply_to_their_kernel():
    directions = unit_rows(np.random.default_rng(0).normal(size=(20, 64)).astype(np.float32) + 0.7)
    waves = Layer(np.zeros(64, np.float32), waves=2048).waves_of(directions)
    np.testing.assert_allclose(waves @ waves.T, np.exp(directions @ directions.T - 1), atol=0.06)


def learn(texts, given, embeddings=None, **settings):
    labels = sorted(set(given))
    records = [{"id": str(n), "text": text, "label": given[n]} for n, text in enumerate(texts)]
    settings = {"characters": True, "calibrated": True, "class_weights": ["none", "balanced"]} | settings
    rows = labelled(records, labels, dev_ids=set())
    learner = Learner(Linear(model="linear", **settings), rows, exclusive=True)
    learner.read_terms(texts, labels)
    if embeddings is not None:
        learner.read_layer(
            Embedded("layer", embeddings, np.zeros((len(labels), embeddings.shape[1]), np.float32))
        )
    learnt = learner.finish()
    decision = decide(get_task("classify"), TUNED, learnt.held_out_scores, rows.marks[rows.held], labels)

    def answer(new, *vectors):
        return [
            labels[n] for n in decision.apply({"scores": learnt.model.scores(new, vectors)}).argmax(axis=1)
        ]

    return learnt, answer


def reviews(random, count, telling, share=0.5):
    """Each of eight words hints at the label with the chance `telling`."""
    given = random.choice(["bad", "good"], count, p=[1 - share, share]).tolist()
    texts = [
        " ".join(
            f"{label[0] if random.random() < telling else random.choice(['b', 'g'])}x{random.integers(40)}"
            for _ in range(8)
        )
        for label in given
    ]
    return texts, given


def test_no_term_of_a_single_text_reaches_the_model_however_often_that_text_recurs(tmp_path):
    texts, given = reviews(np.random.default_rng(0), 60, 0.5)
    secret = "card 9876543298765432 password qwertyzzz qwertyzzz"
    learn([*texts, secret, secret], [*given, "bad", "bad"])[0].model.save(tmp_path)
    stored = (tmp_path / "terms.json").read_text("utf-8")
    assert not [part for part in ("9876", "qwer", "zzz", "card") if part in stored]


@pytest.mark.parametrize("copies", [1, 4])
def test_no_mix_of_the_labels_weights_gives_the_vector_of_a_labels_only_text(copies):
    random = np.random.default_rng(0)
    texts = [f"text {n}" for n in range(60)] + ["my card is 9876"] * copies
    given = ["a", "b"] * 30 + ["lone"] * copies
    vectors = (random.normal(size=(61, 256)) + 6 * np.eye(256)[[0, 1] * 30 + [2]]).astype(np.float32)
    vectors = vectors[[*range(60), *[60] * copies]]
    model = learn(texts, given, vectors)[0].model.unmixed()
    (layer,) = model.layers
    direction = layer.directions(vectors[-1:])
    secret = np.concatenate([direction, layer.waves_of(direction)], axis=1)[0]
    weights = model.weights[-len(secret) :]
    for block in (np.s_[:256], np.s_[256:]):
        mix = np.linalg.lstsq(weights[block], secret[block], rcond=1e-6)[0]
        assert np.linalg.norm(weights[block] @ mix) < 0.5 * np.linalg.norm(secret[block])


def test_words_keep_their_vowel_signs_and_a_stored_model_keeps_its_own_rule(tmp_path):
    texts, given = ["कल काम", "कुल कीमत"] * 10 + ["कल", "कुल"], ["a", "b"] * 11
    assert {"कल", "कुल"} <= set(learn(texts, given)[0].model.terms[0].vocabulary)

    (tmp_path / "terms.json").write_text(json.dumps({"format": 1, "terms": ["क", "ल"]}))
    weights, centres = np.arange(8, dtype=np.float32).reshape(4, 2), np.array([[1, 0]], np.float32)
    arrays = {"weights": weights**2 / 9, "biases": weights[0], "idf": np.ones(2), "centres": centres}
    save_file(arrays | {"exclusive": np.ones(1, bool)}, tmp_path / "linear.safetensors")
    scores = LinearModel.load(tmp_path).scores(["कुल"], [np.array([[1, 5]], np.float32)])
    features = np.array([[0.5**0.5, 0.5**0.5, 0, 1]])
    np.testing.assert_allclose(scores, softmax(features @ arrays["weights"] + weights[0], axis=1), atol=1e-6)


def test_on_weak_rows_it_never_gives_one_answer_and_keeps_up_with_an_untuned_svm():
    ours, theirs = [], []
    for seed in range(12):
        random = np.random.default_rng(seed)
        (texts, given), (new, gold) = (reviews(random, count, 0.08, share=0.6) for count in (240, 500))
        answers = learn(texts, given)[1](new)
        assert len(set(answers)) == 2
        words = TfidfVectorizer().fit(texts)
        svm = LinearSVC().fit(words.transform(texts), given).predict(words.transform(new))
        ours.append(f1_score(gold, answers, average="weighted"))
        theirs.append(f1_score(gold, svm, average="weighted"))
    assert np.mean(ours) > np.mean(theirs) - 0.01


@pytest.mark.parametrize("rows_a_label", [1, 1000], ids=["by steps", "by the kernel"])
def test_many_rows_give_as_good_a_model_as_few(monkeypatch, rows_a_label):
    monkeypatch.setattr(ridge, "ROWS_A_LABEL", rows_a_label)
    random = np.random.default_rng(0)
    (texts, given), (new, gold) = (reviews(random, 400, 0.5) for _ in range(2))
    exact = learn(texts, given)[1](new)
    monkeypatch.setattr(learning, "FEW_ROWS", 100)
    learnt, answer = learn(texts, given)
    assert 60 < learnt.held.sum() < 100
    assert f1_score(gold, answer(new), average="weighted") > f1_score(gold, exact, average="weighted") - 0.02


def test_a_labels_name_finds_texts_that_share_no_word_with_its_rows():
    random, names = np.random.default_rng(0), [f"{a}{b}{a}{b}topic" for a in "bcdfg" for b in "aeiou"]
    given = [name for name in names[1:] for _ in range(2)] + [names[0]] * 2
    texts = [
        f"about {name if n % 2 and name != names[0] else 'it'} {random.integers(9)}"
        for n, name in enumerate(given)
    ]
    assert learn(texts, given)[1]([f"about {names[0]}"]) == [names[0]]


@pytest.mark.parametrize(
    "settings", [{"c": [0.001]}, {"class_weights": ["none"]}, {"calibrated": False}, {"max_features": 9}]
)
def test_each_documented_key_takes_effect(settings):
    texts, given = reviews(np.random.default_rng(0), 120, 0.3)
    given[::7] = ["rare"] * len(given[::7])
    texts[::7] = [f"{text} rare{n % 3}x" for n, text in enumerate(texts[::7])]
    base = {"class_weights": ["balanced"]}
    usual, changed = (learn(texts, given, **one)[0].model.scores(texts) for one in (base, base | settings))
    assert np.abs(usual - changed).max() > 0.001


@pytest.mark.parametrize("texts", [["", ""], ["one", "two", "three"], ["same"] * 4])
def test_rows_with_nothing_to_learn_still_give_probabilities(texts):
    learnt, _ = learn(texts, ["a", "b", "a", "b"][: len(texts)])
    assert learnt.model.scores(["anything"]).sum() == pytest.approx(1)


@pytest.mark.parametrize("view", ["terms", "embeddings"])
@pytest.mark.parametrize("rows_in_training", [0, 1])
def test_a_rare_label_whose_rows_are_mostly_in_dev_is_as_rarely_given(monkeypatch, view, rows_in_training):
    monkeypatch.setattr(learning, "FEW_ROWS", 100)
    random = np.random.default_rng(0)
    texts, given = reviews(random, 900, 0.5)
    vectors = random.normal(size=(900, 16)).astype(np.float32)
    records = [{"id": str(n), "text": texts[n], "labels": [given[n]]} for n in range(600)]
    for record in [*records[:6], *records[300 : 300 + rows_in_training]]:
        record["labels"].append("rare")
    rows = labelled(records, ["bad", "good", "rare"], dev_ids={str(n) for n in range(120)})
    learner = Learner(Linear(model="linear"), rows, exclusive=False)
    if view == "terms":
        learner.read_terms(texts[:600], [])
        unseen = learner.terms[0](texts[600:])
    else:
        learner.read_layer(Embedded("layer", vectors[:600], vectors[:3]), waves=0)
        unseen = learner.layers[0].directions(vectors[600:])
    (evidence,) = learner.evidence
    spreads = (unseen @ evidence.weights * evidence.scale).std(axis=0)
    assert spreads.max() < 1.5  # The evidence was weighed at a spread of 1.
