"""Does a method beat answers that ignore the text? Where one label dominates, a high score can't tell."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from headtohead.data.prepared import DatasetCard
from headtohead.data.text import shown, some
from headtohead.scoring.task import Task
from headtohead.scoring.verdicts import DatasetCounts, RunCounts, compare, wording
from headtohead.scoring.verdicts.resampling import resample_counts

Answer = tuple[str, ...]
"""A row's labels."""


def no_better_than_blind(data: DatasetCounts, method: str, title: str, card: DatasetCard) -> str:
    """Return a sentence on the first blind way of answering that the method doesn't beat, if there is one.

    The method beats one where the interval of its gain lies above 0. With one seed, that interval covers
    the test rows alone, and so speaks of the one model.
    """
    if not data.task.has_labels:
        return ""
    labels, runs = sorted(card.labels), data.runs[method]
    gold = _gold(data, method, labels)
    place = {row: number for number, row in enumerate(gold)}
    # With folds, blind answers must have the method's runs. On one split, they are the same in every run.
    seeds = tuple(runs) if data.folds else tuple(runs)[:1]
    blind: dict[str, dict[int, RunCounts]] = {}
    for name, answers in _blind_answers(gold, data.task):
        counts = data.task.count(_records(gold), _records(answers), labels)
        blind[name] = {
            seed: RunCounts(runs[seed].rows, counts[[place[row] for row in runs[seed].rows.tolist()]])
            for seed in seeds
        }
    together = replace(data, runs={method: runs, **blind}, deterministic={*data.deterministic, *blind})
    wanted = [(method, tuple(runs)), *((name, seeds) for name in blind)]
    candidate, *baselines = resample_counts(together, wanted).values()
    for name, baseline in zip(blind, baselines, strict=True):
        found = compare(baseline, candidate)
        if found.low <= 0:
            return wording.not_better(found, name, title)
    return ""


def _gold(data: DatasetCounts, method: str, labels: list[str]) -> dict[int, Answer]:
    """Return each tested row's labels, which are those that a run either found or missed."""
    width = len(labels)
    gold: dict[int, Answer] = {}
    for run in data.runs[method].values():
        if gold.keys() >= set(run.rows.tolist()):
            continue
        found, missed = run.counts[:, :width], run.counts[:, 2 * width :]
        marks = (found + missed).sorted_indices()
        for row, (start, end) in zip(run.rows.tolist(), pairwise(marks.indptr), strict=True):
            gold[row] = tuple(labels[column] for column in marks.indices[start:end])
    return gold


def _blind_answers(gold: dict[int, Answer], task: Task) -> Iterator[tuple[str, dict[int, Answer]]]:
    """Yield each way of answering without the text: what to call it, and its answer for each row."""
    if task.focus:  # By one label's F1, no other blind answers do as well.
        yield f"always giving {shown(task.focus.label)}", dict.fromkeys(gold, (task.focus.label,))
        return
    answers = list(gold.values())
    ((commonest_answer, _),) = Counter(answers).most_common(1)
    commonest_label = Counter(label for answer in answers for label in answer).most_common(1)
    for constant in dict.fromkeys([commonest_answer, tuple(label for label, _ in commonest_label)]):
        yield f"always giving {_in_words(constant)}", dict.fromkeys(gold, constant)
    # Where labels are about equally common, F1 gives a random guess more than any constant answer.
    order = np.random.default_rng(0).permutation(len(answers))
    yield "guessing the labels at random", dict(zip(gold, (answers[row] for row in order), strict=True))


def _in_words(answer: Answer) -> str:
    if not answer:
        return "no label"
    return f"the commonest {'labels' if len(answer) > 1 else 'label'}, {some(list(map(shown, answer)))}"


def _records(answers: dict[int, Answer]) -> list[dict[str, Answer]]:
    return [{"labels": answer} for answer in answers.values()]
