"""Verdicts on real texts, with real cheap learners. `pytest -s -m trial` prints the figures.

HEADTOHEAD_MIRROR names the folder with the data.
"""

import os
import warnings
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge, SGDClassifier
from sklearn.preprocessing import MultiLabelBinarizer, normalize
from sklearn.svm import LinearSVC

from headtohead.baselines.linear.evidence import Labelled, ridge_evidence
from headtohead.baselines.linear.kinds import GRID
from headtohead.baselines.linear.ridge import ByRows
from headtohead.data.folds import deal, split_of
from headtohead.data.groups import text_key
from headtohead.data.splits import split_by_hash
from headtohead.papers.stop_phrases.loaders import read_imdb
from headtohead.scoring.tasks import get_task
from headtohead.scoring.verdicts import DatasetCounts, Question, RunCounts, judge
from headtohead.scoring.verdicts.intervals import compare
from headtohead.scoring.verdicts.resampling import resample_counts

MIRROR = Path(os.environ.get("HEADTOHEAD_MIRROR", "no mirror"))
ROWS, FOLDS = 2000, 5
pytestmark = [pytest.mark.trial, pytest.mark.skipif(not MIRROR.is_dir(), reason="no HEADTOHEAD_MIRROR")]


def bayes(features, marks, seed):
    features = features.sign()
    inside, outside = (features.T @ side.astype(np.float32) + 0.1 for side in (marks, ~marks))
    weights = np.log(inside / inside.sum(axis=0)) - np.log(outside / outside.sum(axis=0))
    prior = np.log((marks.sum(axis=0) + 1) / ((~marks).sum(axis=0) + 1))
    return lambda rows: rows.sign() @ weights + prior


def ridge(features, marks, seed):
    fitted = Ridge(fit_intercept=False, solver="cholesky").fit(features, marks.astype(np.float32))
    return lambda rows: fitted.predict(rows) - 0.5


def closed_form(features, marks, seed):
    """The regression of our cheap methods, which chooses its own penalty on held-out rows."""
    every_row = np.ones(len(marks), bool)
    rows = Labelled(marks, np.arange(len(marks)), held=every_row, distinct=every_row)
    evidence, _ = ridge_evidence("", "", ByRows(features, rows.targets, rows.groups), rows, GRID)
    return lambda new: new @ evidence.weights + marks.mean(axis=0) - 0.5


def each_label(estimator):
    def fit(features, marks, seed):
        weights, biases = (
            np.zeros((features.shape[1], marks.shape[1]), np.float32),
            np.full(marks.shape[1], -9.0),
        )
        for label in np.flatnonzero(marks.any(axis=0)):
            with warnings.catch_warnings(action="ignore"):
                fitted = estimator.set_params(random_state=seed).fit(features, marks[:, label])
            weights[:, label], biases[label] = fitted.coef_[0], fitted.intercept_[0]
        return lambda rows: rows @ weights + biases

    return fit


LEARNERS = {
    "naive Bayes": bayes,
    "SVM": each_label(LinearSVC(tol=0.05, class_weight="balanced")),
    "SGD": each_label(SGDClassifier(max_iter=5, tol=None)),
}
FOR_ALL_LABELS = {"naive Bayes": bayes, "ridge": ridge}
"""Quick enough for many draws with many labels."""
WITH_OURS = {"naive Bayes": bayes, "closed form": closed_form}


class Corpus:
    def __init__(self, texts, labels, task, learners=LEARNERS, *, chinese=False):
        self.learners, self.pairs = learners, list(combinations(learners, 2))
        self.texts, self.labels, self.task = list(texts), list(labels), get_task(task)
        vectorizer = CountVectorizer(binary=True, min_df=2, max_features=20_000, dtype=np.float32)
        vectorizer.set_params(**{"analyzer": "char", "ngram_range": (1, 2)} if chinese else {})
        self.features = normalize(vectorizer.fit_transform(self.texts))
        self.marks = MultiLabelBinarizer().fit_transform(self.labels).astype(bool)

    def counts(self, learner, train, seed):
        """[all rows, columns], of a model of the `train` rows."""
        scores = self.learners[learner](self.features[train], self.marks[train], seed)(self.features)
        given = scores == scores.max(axis=1, keepdims=True) if self.task.name == "classify" else scores > 0
        return np.hstack([given & self.marks, given & ~self.marks, ~given & self.marks])

    def score(self, counts):
        return self.task.from_counts(counts.sum(axis=0).astype(float))[self.task.metric()]

    def in_folds(self, rows, rounds, salt):
        """The file's counts, and each learner's scores on the rows left over, if there are any."""
        units, labels = ([own[row] for row in rows] for own in (self.texts, self.labels))
        places, left = deal(units, labels, FOLDS, salt, {}), np.delete(np.arange(len(self.texts)), rows)
        runs, truth = {name: {} for name in self.learners}, {name: [] for name in self.learners}
        for seed in range(1, rounds * FOLDS + 1):
            splits = np.array([split_of(place, seed, FOLDS) for place in places])
            test = np.flatnonzero(splits == "test")
            for name in self.learners:
                # As in a workspace, the closed form learns the dev rows too, so its folds overlap more.
                learnt = splits != "test" if name == "closed form" else splits == "train"
                counts = self.counts(name, rows[learnt], 1000 * salt + seed)
                runs[name][seed] = RunCounts(test, csr_array(counts[rows[test]].astype(float)))
                truth[name].append(self.score(counts[left]))
        return runs, truth

    def verdict(self, runs, pair, rounds):
        kept = {name: dict(list(runs[name].items())[: rounds * FOLDS]) for name in pair}
        data = DatasetCounts(self.task, np.arange(ROWS), kept, FOLDS)
        return judge({"": data}, [Question(*pair, ("",))], resamples=300).verdicts[0].comparison


def imdb(learners):
    corpus = read_imdb(MIRROR / "imdb" / "aclImdb_v1.tar.gz")
    rows = pd.concat([corpus.rows, corpus.test]).drop_duplicates("text")
    return Corpus(rows["text"].str[-400:], ([label] for label in rows["label"]), "classify", learners)


def divorce(learners):
    paths = (MIRROR / "cail2019_divorce_paddlenlp" / name for name in ("train.txt", "dev.txt"))
    rows = dict(line.split("\t") for path in paths for line in path.read_text("utf-8").splitlines())
    return Corpus(rows, (labels.split(",") for labels in rows.values()), "multilabel", learners, chinese=True)


@pytest.mark.parametrize(
    ("read", "learners", "draws"),
    [
        (imdb, LEARNERS, 200),
        (divorce, FOR_ALL_LABELS, 100),
        (imdb, WITH_OURS, 300),
        (divorce, WITH_OURS, 100),
    ],
    ids=["imdb", "divorce", "ours-imdb", "ours-divorce"],
)
def test_intervals_cover_the_difference_on_the_rows_left_over(read, learners, draws):
    corpus, random, found = read(learners), np.random.default_rng(0), []
    for draw in range(draws):
        runs, truth = corpus.in_folds(random.choice(len(corpus.texts), ROWS, replace=False), 2, draw)
        for old, new in corpus.pairs:
            for rounds in (1, 2):
                one = corpus.verdict(runs, (old, new), rounds)
                own = np.subtract(truth[new], truth[old])[: rounds * FOLDS].mean()
                found.append((f"{new} - {old}", rounds, one.low, one.high, own))
    rates = []
    for (pair, rounds), one in pd.DataFrame(found, columns=["pair", "rounds", "low", "high", "own"]).groupby(
        ["pair", "rounds"]
    ):
        own, typical = (
            100 * ((one.low <= true) & (true <= one.high)).mean() for true in (one.own, one.own.mean())
        )
        print(
            f"\n{read.__name__}, {pair}, {rounds} rounds: truth {one.own.mean():+.2f}, "
            f"±{(one.high - one.low).median() / 2:.2f}; "
            f"covers this file's {own:.1f}%, any file's {typical:.1f}%"
        )
        rates.append((own, typical))
    assert np.mean(rates, axis=0).min() >= 93


@pytest.mark.parametrize("name", ["banking77", "chnsenticorp", "goemotions", "sst5"])
def test_folds_halve_the_interval_of_one_split_with_three_seeds_and_three_comparisons(name):
    file = pd.read_csv(MIRROR / "own_files" / name / "file.csv", dtype=str)
    task = "multilabel" if "labels" in file else "classify"
    labels = file.iloc[:, 1].str.split("[,;|]" if task == "multilabel" else "\n")
    corpus = Corpus(file["text"], labels, task, chinese=name == "chnsenticorp")
    units = [text_key({"text": text}) for text in corpus.texts]
    splits = np.array(split_by_hash(units, list(labels), 0))
    train, test = (np.flatnonzero(splits == split) for split in ("train", "test"))
    seeds = {learner: (1, 2, 3) if learner == "SGD" else (1,) for learner in LEARNERS}
    runs = {
        learner: {
            seed: RunCounts(test, csr_array(corpus.counts(learner, train, seed)[test].astype(float)))
            for seed in own
        }
        for learner, own in seeds.items()
    }
    data = DatasetCounts(corpus.task, np.arange(ROWS), runs, deterministic=("naive Bayes", "SVM"))
    scored = resample_counts(data, seeds.items())
    folded, _ = corpus.in_folds(np.arange(ROWS), 2, 0)
    ratios = []
    for pair in corpus.pairs:
        old = compare(*(scored[side, seeds[side]] for side in pair), comparisons=3)
        new = [corpus.verdict(folded, pair, rounds) for rounds in (1, 2)]
        before, *after = ((one.high - one.low) / 2 for one in (old, *new))
        print(f"\n{name}, {pair}: one split ±{before:.2f}, 1 and 2 rounds of folds {np.round(after, 2)}")
        ratios.append(after[-1] / before)
    assert np.median(ratios) <= 0.5
