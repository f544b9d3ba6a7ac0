"""The word-overlap baseline, which stands in the `linear` row of question answering. It learns nothing.

It finds the clause that shares most with the question, and answers with what is new there. A term is
a Chinese character, a word of any other script, or a pair of those. A rare one counts for more.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby, pairwise
from math import log
from pathlib import Path

import numpy as np

from headtohead.data.records import Record
from headtohead.experiment.trained import Outputs, Trained, TrainingRecord, TrainingSpec
from headtohead.files import write_text
from headtohead.papers.clause_complexes.clauses.passage import Span
from headtohead.papers.clause_complexes.clauses.splitting import split

_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")
ENOUGH = 2
"""Characters in an answer. With fewer that are new in the best clause, the next clause is the answer's."""


def _terms(text: str) -> set[object]:
    words = _WORD.findall(text.lower())
    return {*words, *pairwise(words)}


@lru_cache(maxsize=8)
def _clauses(context: str) -> tuple[list[Span], list[set[object]], Counter[object]]:
    spans = split(context)
    terms = [_terms(context[start:end]) for start, end in spans]
    return spans, terms, Counter(term for some in terms for term in some)


def _new_run(context: str, clause: Span, asked: set[object]) -> list[re.Match[str]]:
    """Return the clause's longest run of words that don't repeat the question."""
    found = list(_WORD.finditer(context, *clause))
    words = [one[0].lower() for one in found]
    # A lone character, such as 的, is in the question by chance.
    repeated = {at for at, word in enumerate(words) if len(word) > 1 and word in asked}
    repeated |= {at + step for at, pair in enumerate(pairwise(words)) if pair in asked for step in (0, 1)}
    runs = [list(run) for old, run in groupby(range(len(found)), repeated.__contains__) if not old]
    return [found[at] for at in max(runs, key=len, default=[])]


def answer(context: str, question: str) -> tuple[Span, float]:
    """Return the answer's span, and the share of the question's terms that the best clause has."""
    spans, terms, counts = _clauses(context)
    asked = _terms(question)
    if not spans:
        return (0, 0), 0.0
    # Rounded, since a set's order, and so a sum's last digit, differs between processes.
    weights = [round(sum(log(1 + len(spans) / counts[term]) for term in some & asked), 6) for some in terms]
    best = weights.index(max(weights))
    runs = [_new_run(context, clause, asked) for clause in spans[best : best + 2]]
    run = next((run for run in runs if sum(len(word[0]) for word in run) >= ENOUGH), runs[0])
    span = (run[0].start(), run[-1].end()) if run else (0, 0)
    return span, len(terms[best] & asked) / max(len(asked), 1)


def outputs_of(records: Sequence[Record]) -> Outputs:
    found = [answer(record["context"], record["question"]) for record in records]
    return {
        "spans": np.array([span for span, _ in found], np.int64).reshape(-1, 2),
        "scores": np.array([score for _, score in found], np.float32),
    }


def _save(folder: Path) -> None:
    """Write a note in place of weights, since DVC keeps no empty folder."""
    write_text(folder / "overlap.txt", "The word-overlap baseline has no weights.\n")


def train(spec: TrainingSpec) -> Trained:
    record = TrainingRecord(seconds=0.0, parameters=0, hardware="CPU, 1 thread", chosen={})
    return Trained.of(spec, record, lambda split: outputs_of(spec.records(split)), _save)
