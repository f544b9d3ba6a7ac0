"""Do the intervals cover the truth on real data? `pytest -s -m trial` prints how often.

Many files of a user's size are drawn from one large data set, and real learners are trained on their folds.
The rows that a file leaves over tell the truth.
"""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import solve
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import MultiLabelBinarizer, normalize

from headtohead.data.folds import deal, split_of
from headtohead.papers.case_factors.loaders import read_paddlenlp
from headtohead.papers.stop_phrases.loaders import read_imdb
from headtohead.scoring.tasks import get_task
from headtohead.scoring.verdicts import DatasetCounts, Question, RunCounts, judge

FILES, ROWS, FOLDS, ROUNDS = 200, 2000, 5, 3
PAIRS = {
    "like": ("bayes", "smoother bayes"),
    "unlike": ("bayes", "ridge"),
    "seeded": ("ridge", "sgd"),
    "tie": ("sgd", "sgd again"),
}


class Population:
    def __init__(self, name, mirror):
        if name == "imdb":
            corpus, self.task = read_imdb(mirror / "imdb" / "aclImdb_v1.tar.gz"), get_task("classify")
            terms = {"preprocessor": lambda text: text[-400:].lower()}
        else:
            corpus = read_paddlenlp(mirror / "cail2019_divorce_paddlenlp" / "train.txt")
            self.task, terms = get_task("multilabel"), {"analyzer": "char", "ngram_range": (1, 2)}
        rows = pd.concat([corpus.rows, corpus.test]).drop_duplicates("text")
        self.labels = rows["labels"].tolist() if "labels" in rows else [[label] for label in rows["label"]]
        self.marks = MultiLabelBinarizer().fit_transform(self.labels).astype(bool)
        counter = CountVectorizer(binary=True, min_df=10, dtype=np.float32, **terms)
        self.features = normalize(counter.fit_transform(rows["text"]))

    def kinds(self, scores, gold):
        """[rows, 3 * labels]: true positives, false positives and false negatives."""
        given = scores > 0 if self.task.name == "multilabel" else np.hstack([scores > 0, scores <= 0])
        return np.hstack([gold & given, ~gold & given, gold & ~given])

    def file(self, number):
        """A file's counts, and each of its runs' summed counts on the rows left over."""
        random = np.random.default_rng(number)
        mine, left = np.split(random.permutation(len(self.marks)), [ROWS])
        x, gold, left_x, left_gold = (
            self.features[mine],
            self.marks[mine],
            self.features[left],
            self.marks[left],
        )
        y = (gold if self.task.name == "multilabel" else gold[:, :1]).astype(np.float32)
        gram = (x @ x.T).toarray()
        places = deal(range(ROWS), [self.labels[row] for row in mine], FOLDS, number, {})
        runs, truths = {}, {}
        for seed in range(1, ROUNDS * FOLDS + 1):
            splits = np.array([split_of(place, seed, FOLDS) for place in places])
            train, test = (np.flatnonzero(splits == split) for split in ("train", "test"))
            for name, (weights, bias) in learn(x[train], y[train], gram[train][:, train], random).items():
                counts = csr_array(self.kinds(x[test] @ weights + bias, gold[test]).astype(np.int8))
                runs.setdefault(name, {})[seed] = RunCounts(test, counts)
                truths.setdefault(name, []).append(self.kinds(left_x @ weights + bias, left_gold).sum(axis=0))
        return runs, truths


def learn(x, y, gram, random):
    """Each learner's weights and biases. Ridge and SGD are worked in the dual, which is quicker."""
    share = (y.sum(axis=0) + 1) / (len(y) + 2)
    prior, present = np.log(share / (1 - share)), x.sign().T
    with_label, without = present @ y, present @ (1 - y)

    def bayes(smoothing):
        inside, outside = ((one + smoothing) / (one + smoothing).sum(axis=0) for one in (with_label, without))
        return 8 * np.log(inside / outside), prior  # A row's length is about 8 before it is normalised.

    def sgd():
        dual = np.zeros_like(y)
        for _ in range(5):
            for batch in np.array_split(random.permutation(len(y)), len(y) // 16):
                dual[batch] += 0.7 * (y[batch] - expit(gram[batch] @ dual + prior))
        return x.T @ dual, prior

    ridge = solve(gram + np.eye(len(y), dtype=np.float32), y - share, assume_a="pos", check_finite=False)
    learnt = {"bayes": bayes(0.1), "smoother bayes": bayes(0.3), "ridge": (x.T @ ridge, share - 0.5)}
    return learnt | {"sgd": sgd(), "sgd again": sgd()}


def intervals(task, files, rounds):
    """A row for each file and pair, with the true difference of the very models that were trained."""
    last = rounds * FOLDS
    for runs, truths in files:
        kept = {name: {seed: own[seed] for seed in range(1, last + 1)} for name, own in runs.items()}
        data = {"file": DatasetCounts(task, np.arange(ROWS), kept, FOLDS)}
        true = {
            name: task.from_counts(np.sum(own[:last], axis=0))[task.metric()] for name, own in truths.items()
        }
        for kind, (old, new) in PAIRS.items():
            two = {"file": DatasetCounts(task, np.arange(ROWS), {old: kept[old], new: kept[new]}, FOLDS)}
            found = judge(two, [Question(old, new, tuple(data))], resamples=300).verdicts[0].comparison
            yield {"pair": kind, "low": found.low, "high": found.high, "truth": float(true[new] - true[old])}


def coverage(task, files, rounds):
    found = pd.DataFrame(intervals(task, files, rounds))
    on_average = found.groupby("pair")["truth"].transform("mean")
    columns = {
        "true difference": on_average,
        "half-width": (found["high"] - found["low"]) / 2,
        "covers this file's models": 100 * found["truth"].between(found["low"], found["high"]),
        "covers the mean over files": 100 * on_average.between(found["low"], found["high"]),
    }
    return pd.DataFrame(columns).groupby(found["pair"], sort=False).mean()


@pytest.mark.trial
@pytest.mark.parametrize("name", ["imdb", "divorce"])
def test_the_intervals_cover_the_truth(name, mirror):
    population = Population(name, mirror)
    files = [population.file(number) for number in range(FILES)]
    for rounds in range(1, ROUNDS + 1):
        table = coverage(population.task, files, rounds)
        print(f"\n{name}, {FOLDS} folds, rounds: {rounds}\n{table.round(1).to_string()}")
        assert table["covers this file's models"].mean() >= 93
        assert table["covers the mean over files"].mean() >= 93
