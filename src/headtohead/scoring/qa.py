"""Exact match and F1 as the CMRC2018 script has them, from 0 to 100."""

import re
from collections.abc import Callable, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cache, lru_cache
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from headtohead.data.records import Record
from headtohead.scoring.task import LONGEST_SHOWN, Floats, Outputs, Task, shortened

METRICS = ("average", "f1", "em")

_DROPPED = str.maketrans("", "", "-:_*^/\\~`+=，。：？！“”；’《》·、「」（）－～『』")
_RUNS = re.compile("([\u4e00-\u9fa5]+)|([^\u4e00-\u9fa5]+)")
_KANA = re.compile("[\u3041-\u30ff]")
_JAPANESE_RUNS = re.compile("([\u3005\u3041-\u30ff\u4e00-\u9fa5]+)|([^\u3005\u3041-\u30ff\u4e00-\u9fa5]+)")


def normalise(answer: str) -> str:
    """Return an answer in lower case, without the punctuation that the script ignores."""
    return answer.lower().strip().translate(_DROPPED)


@cache
def _word_splitter() -> Callable[[str], list[str]]:
    # `nltk.word_tokenize` less its sentence splitter, which needs a download. NLTK is slow to import.
    from nltk.tokenize import NLTKWordTokenizer

    return NLTKWordTokenizer().tokenize


@lru_cache(maxsize=2**16)
def tokens(answer: str, japanese: bool = False) -> tuple[str, ...]:
    """Split an answer into Chinese characters, and what lies between them into Penn Treebank words."""
    runs = _JAPANESE_RUNS if japanese else _RUNS
    found: list[str] = []
    for characters, other in runs.findall(normalise(answer)):
        found += list(characters) if characters else _word_splitter()(other)
    return tuple(found)


def f1(gold: str, predicted: str, japanese: bool = False) -> float:
    """Return the F1 of two answers, from 0 to 1. Their overlap is the longest run of tokens in both."""
    wanted, given = tokens(gold, japanese), tokens(predicted, japanese)
    overlap = SequenceMatcher(None, wanted, given, autojunk=False).find_longest_match().size
    return 2 * overlap / (len(wanted) + len(given)) if overlap else 0.0


def count(gold: Sequence[Record], predictions: Sequence[Record]) -> csr_array:
    """Return [questions, 3]: the best F1 and the best exact match over the gold answers, and a 1."""
    rows = []
    for question, prediction in zip(gold, predictions, strict=True):
        wanted = {answer["text"] for answer in question["answers"]}
        given = prediction["answer"]
        # Kana count one by one too, but not where Chinese quotes a few, as in CMRC2018.
        passage = question.get("context") or "".join(wanted)
        japanese = len(_KANA.findall(passage)) * 4 > len(passage)
        best_f1 = max(f1(text, given, japanese) for text in wanted)
        exact = 1 if normalise(given) in map(normalise, wanted) else 0
        rows.append((best_f1, exact, 1))
    return csr_array(np.array(rows, dtype=np.float64).reshape(-1, 3))


def from_counts(counts: Floats) -> dict[str, Floats]:
    """Return every metric, each [...], from the summed counts [..., 3] of at least one question."""
    f1_sum, exact_sum, questions = np.moveaxis(counts, -1, 0)
    overlap, exact = 100 * f1_sum / questions, 100 * exact_sum / questions
    return {"average": (overlap + exact) / 2, "f1": overlap, "em": exact}


def answers_of(records: Sequence[Record], outputs: Mapping[str, NDArray[Any]]) -> list[dict[str, Any]]:
    """Return each question's prediction. Its answer is cut from the passage, never rebuilt from tokens."""
    found = zip(records, outputs["spans"].tolist(), outputs["scores"].tolist(), strict=True)
    return [
        {"answer": record["context"][start:end], "start": start, "end": end, "score": round(score, 6)}
        for record, (start, end), score in found
    ]


def scores_of(records: Sequence[Record], outputs: Mapping[str, NDArray[Any]]) -> dict[str, float]:
    """Return every metric of a reader's outputs."""
    return TASK.scores_of(count(records, answers_of(records, outputs)).sum(axis=0))


class QuestionAnswering(Task):
    """Point at the answer to a question in its passage. A model gives `spans` and their `scores`."""

    name = "qa"
    metrics = METRICS
    outputs: ClassVar = {"answer": str, "start": int, "end": int, "score": float}
    fields = ("context", "question")
    meanings: ClassVar = {"average": "the mean of exact match and F1"}
    libraries = ("nltk",)
    metric_of_parts = "f1"

    def predictions(self, records: Sequence[Record], outputs: Outputs) -> list[Record]:
        return answers_of(records, outputs)

    def to_keep(self, prediction: Record) -> Record:
        # As places in the passage, and not as its words, which may be private.
        return {"start": prediction["start"], "end": prediction["end"]}

    def from_kept(self, kept: Record, gold: Record) -> Record:
        return kept if "answer" in kept else {"answer": gold["context"][kept["start"] : kept["end"]]}

    def is_right(self, gold: Record, prediction: Record) -> bool:
        return normalise(prediction["answer"]) in {normalise(one["text"]) for one in gold["answers"]}

    def shown_text(self, record: Record) -> str:
        start = max((record["answers"][0].get("start") or 0) - LONGEST_SHOWN // 5, 0)
        return f"{shortened(record['question'])} — {shortened(record['context'], start, LONGEST_SHOWN // 3)}"

    def shown_gold(self, record: Record) -> tuple[str, ...]:
        return tuple(dict.fromkeys(shortened(one["text"]) for one in record["answers"]))

    def count(
        self, gold: Sequence[Record], predictions: Sequence[Record], labels: Sequence[str]
    ) -> csr_array:
        return count(gold, predictions)

    def from_counts(self, sums: Floats) -> dict[str, Floats]:
        return from_counts(sums)


TASK = QuestionAnswering()
