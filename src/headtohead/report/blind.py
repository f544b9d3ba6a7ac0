"""Does a method beat answers that ignore the text? Where one label dominates, a high score can't tell."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.sparse import vstack

from headtohead.data.prepared import DatasetCard
from headtohead.data.text import shown, some
from headtohead.scoring.task import Task
from headtohead.scoring.verdicts import DatasetCounts, RunCounts, compare, wording
from headtohead.scoring.verdicts.resampling import resample_counts

Answer = tuple[str, ...]
"""A row's labels."""


def no_better_than_blind(data: DatasetCounts, method: str, title: str, card: DatasetCard) -> str:
    """Return a sentence on the first blind way of answering that the method doesn't beat, if there is one.

    The method beats one where the interval of its gain lies above 0. The question is about the model that is
    handed over, so the interval covers the test rows alone: those of the first run, or of the first round.
    """
    if not data.task.has_labels:
        return ""
    labels, runs = sorted(card.labels), data.runs[method]
    first_round = [runs[seed] for seed in data.rounds(runs)[0]]
    rows = np.concatenate([run.rows for run in first_round])
    own = RunCounts(rows, vstack([run.counts for run in first_round], "csr"))
    gold = _gold(own, labels)
    blind = {
        name: RunCounts(rows, data.task.count(_records(gold), _records(answers), labels))
        for name, answers in _blind_answers(gold, data.task)
    }
    sides = {name: {1: run} for name, run in {method: own, **blind}.items()}
    together = DatasetCounts(data.task, data.groups, sides, deterministic=set(sides))
    candidate, *baselines = resample_counts(together, [(name, (1,)) for name in sides]).values()
    for name, baseline in zip(blind, baselines, strict=True):
        found = compare(baseline, candidate)
        if found.low <= 0:
            return wording.not_better(found, name, title)
    return ""


def _gold(run: RunCounts, labels: list[str]) -> dict[int, Answer]:
    """Return each tested row's labels, which are those that the run either found or missed."""
    width = len(labels)
    found, missed = run.counts[:, :width], run.counts[:, 2 * width :]
    marks = (found + missed).sorted_indices()
    return {
        row: tuple(labels[column] for column in marks.indices[start:end])
        for row, (start, end) in zip(run.rows.tolist(), pairwise(marks.indptr), strict=True)
    }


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
