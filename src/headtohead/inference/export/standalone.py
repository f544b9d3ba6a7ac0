"""Predict with the ONNX model beside this file. `headtohead export` copies it, and the copy is yours.

    pip install -r requirements.txt
    python predict.py [--min-accuracy P] < records.jsonl

Or, from Python, `Predictor(folder).predict(records)`.
"""

import argparse
import json
import math
import os
import re
import runpy
import signal
import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import compress, count, islice, repeat
from pathlib import Path
from typing import Any

import numpy as np

FORMAT = 1
BATCH_TOKENS = 256
"""Few enough for an encoder's batch to stay in a core's cache."""
BATCH_TEXTS = 32
"""For a model with no encoder."""

Record = dict[str, Any]
Inputs = dict[str, list[int]]
"""One row of each of the graph's inputs, by name."""


class SubwordTokenizer:
    def __init__(self, path: Path) -> None:
        from tokenizers import Tokenizer

        self.inner = Tokenizer.from_file(str(path))
        self.inner.no_truncation()
        self.inner.no_padding()
        self.inner.encode_special_tokens = True  # "[SEP]" in a text is text.

    def ids(self, text: str) -> list[int]:
        return self.inner.encode(text, add_special_tokens=False).ids


class PieceTokenizer:
    """SentencePiece, with listed phrases merged into one token each: leftmost first, then longest."""

    def __init__(self, folder: Path) -> None:
        from sentencepiece import SentencePieceProcessor

        self.inner = SentencePieceProcessor(model_proto=(folder / "sentencepiece.model").read_bytes())
        phrases = json.loads((folder / "merged.json").read_bytes())["phrases"]
        self.merged = {tuple(phrase): id_ for id_, phrase in enumerate(phrases, self.inner.get_piece_size())}
        self.sizes = sorted({len(phrase) for phrase in phrases}, reverse=True)

    def ids(self, text: str) -> list[int]:
        pieces, ids, at = self.inner.encode(text), [], 0
        while at < len(pieces):
            ahead = (tuple(pieces[at : at + size]) for size in self.sizes)
            phrase = next((one for one in ahead if one in self.merged), None)
            ids.append(self.merged[phrase] if phrase else pieces[at])
            at += len(phrase) if phrase else 1
        return ids


class TermCounter:
    """The words and runs of characters that a linear model knows."""

    def __init__(self, folder: Path) -> None:
        cutters, numbers = runpy.run_path(str(folder / "terms.py"))["ANALYZERS"], count()
        known = json.loads((folder / "terms.json").read_bytes())
        self.kinds = [
            (cutters[kind], {term: next(numbers) for term in terms})
            for kind, terms in known.items()
            if kind != "format"
        ]

    def inputs(self, text: str) -> dict[str, list[int]]:
        counts = Counter(ids[term] for cut, ids in self.kinds for term in cut(text) if term in ids)
        if not counts:
            counts[0] = 0  # The graph needs one term, and a count of 0 is padding.
        return {"term_ids": list(counts), "term_counts": list(counts.values())}


class Predictor:
    def __init__(self, folder: str | Path, threads: int = 0) -> None:
        """Open an export. `threads=0` takes one for each core. More than one holds the weights twice."""
        folder = Path(folder)
        self.about = json.loads((folder / "export.json").read_bytes())
        if self.about["format"] != FORMAT:
            raise ValueError(f"{folder} has another format than this script. Use its own predict.py.")
        self.tokenizer: Any = None
        if "before" in self.about:
            path = folder / "tokenizer.json"
            self.tokenizer = SubwordTokenizer(path) if path.exists() else PieceTokenizer(folder)
        # Each sentence encoder has a key in export.json: `sentences`, `sentences_2` and so on.
        encoders = [key for key in self.about if key.startswith("sentences")]
        self.sentences = {key: SubwordTokenizer(folder / f"{key}.json") for key in encoders}
        self.terms = TermCounter(folder) if (folder / "terms.json").exists() else None
        self.abstainer = runpy.run_path(str(folder / "abstaining.py"))["abstainer"]
        self.threads, graph = threads or _cores(), folder / "model.onnx"
        self.on_all_threads = _session(graph, self.threads)
        self.on_one_thread = _session(graph, 1) if self.threads > 1 else self.on_all_threads

    def predict(self, records: Iterable[Record | str], min_accuracy: float | None = None) -> list[Record]:
        """Return a prediction for each text or record, with its id if it has one.

        With `min_accuracy`, in percent, the model abstains as it does in `headtohead predict`.
        """
        finish = dict if min_accuracy is None else self.abstainer(self.about["cuts"], min_accuracy)
        given = [self._fields_of(record, place) for place, record in enumerate(records, start=1)]
        found = self._answer(given) if self.about["task"] == "qa" else self._label(given)
        return [
            {"id": str(record["id"]), **one} if "id" in record else one
            for record, one in zip(given, map(finish, found), strict=True)
        ]

    def _fields_of(self, given: Record | str, place: int) -> Record:
        """Return the record's id, and each text that the model reads, with its columns joined as in training.

        A key such as `text` can stand in for one column that the model learnt from, but not for several.
        """
        record = {"text": given} if isinstance(given, str) else given
        folded = {_folded(key): value for key, value in record.items()}
        fields = {"id": record["id"]} if "id" in record else {}
        for field, columns in self.about["columns"].items():
            texts: list[Any] = [record.get(name, folded.get(_folded(name))) for name in columns]
            if len(columns) == 1 and _folded(columns[0]) not in folded:
                texts = [folded.get(field)]
            for name, text in zip(columns, texts, strict=True):
                if not isinstance(text, str):
                    raise ValueError(f"Record {record.get('id', place)} has no text under {name!r}.")
            fields[field] = "\n".join(texts)
        return fields

    def _label(self, records: Sequence[Record]) -> Iterator[Record]:
        labels = self.about["labels"]
        for scores, chosen in self._run([self._inputs(one["text"]) for one in records]):
            own = list(compress(labels, chosen))
            answer: Record = {"label": own[0]} if self.about["task"] == "classify" else {"labels": own}
            # By way of text, which gives the fewest digits that still tell the 32-bit number.
            short_scores = [float(str(score)) for score in scores]
            yield answer | {"scores": dict(zip(labels, short_scores, strict=True))}

    def _inputs(self, text: str) -> dict[str, list[int]]:
        inputs: dict[str, list[int]] = {}
        if self.tokenizer:
            ids = _framed(self.tokenizer.ids(text), self.about)
            inputs |= {"input_ids": ids, "attention_mask": [1] * len(ids)}
        for key, tokenizer in self.sentences.items():
            about = self.about[key]
            prompted = about["prompt"] + text
            ids = _framed(tokenizer.ids(prompted.lower() if about["lowers_text"] else prompted), about)
            name = key.replace("sentences", "sentence")
            inputs |= {f"{name}_ids": ids, f"{name}_mask": [1] * len(ids)}
        return inputs | (self.terms.inputs(text) if self.terms else {})

    def _answer(self, records: Sequence[Record]) -> Iterator[Record]:
        """Yield each record's likeliest span in any window, as characters of its passage."""
        windows = [list(self._windows(record)) for record in records]
        lead = len(self.about["before"])
        outputs = iter(self._run([inputs for own in windows for inputs, _ in own]))
        for record, own in zip(records, windows, strict=True):
            start, end, best = 0, 0, -math.inf
            for (_, places), ((first, last), score) in zip(own, islice(outputs, len(own)), strict=True):
                if score > best:
                    start, end, best = places[first - lead][0], places[last - lead][1], score
            found = record["context"][start:end]
            start += len(found) - len(found.lstrip())
            answer = found.strip()
            yield {
                "answer": answer,
                "start": start,
                "end": start + len(answer),
                "score": round(math.exp(best), 6),
            }

    def _windows(self, record: Record) -> Iterator[tuple[dict[str, list[int]], list[tuple[int, int]]]]:
        """Yield `[CLS] part of the passage [SEP] question [SEP]`, with where that part's tokens lie."""
        about, passage = self.about, self.tokenizer.inner.encode(record["context"], add_special_tokens=False)
        ids, places, lead = passage.ids, passage.offsets, len(about["before"])
        second = self.tokenizer.ids(record["question"])[: about["question"]] + about["after"]
        room = about["max_length"] - lead - len(about["between"]) - len(second)
        step = about["stride"] or max(room // 2, 1)
        for start in range(0, max(len(ids) - room, 0) + step, step):
            if part := ids[start : start + room]:
                first = about["before"] + part + about["between"]
                inputs = {"input_ids": first + second, "token_type_ids": [0] * len(first) + [1] * len(second)}
                inputs["attention_mask"] = [1] * len(inputs["input_ids"])
                yield inputs | {"passages": [lead, lead + len(part)]}, places[start : start + room]

    def _run(self, rows: list[Inputs]) -> list[Any]:
        """Return the graph's outputs for each row of inputs."""
        batches = self._batches(rows)

        def run(session: Any, batch: list[int]) -> dict[int, Any]:
            inputs = {name: _padded([rows[row][name] for row in batch]) for name in rows[0]}
            outputs_by_row = zip(*session.run(None, inputs), strict=True)
            return dict(zip(batch, outputs_by_row, strict=True))

        # A batch for each core is quicker than all cores on each batch, if there are enough to go round.
        if len(batches) >= self.threads > 1:
            with ThreadPoolExecutor(self.threads) as pool:
                parts = list(pool.map(run, repeat(self.on_one_thread), batches))
        else:
            parts = [run(self.on_all_threads, batch) for batch in batches]
        outputs = {row: own for part in parts for row, own in part.items()}
        return [outputs[row] for row in range(len(rows))]

    def _batches(self, rows: list[Inputs]) -> list[list[int]]:
        """Put the rows' numbers in batches, in each of which the encoders' inputs are equally long.

        Padding would change the last bit of some sums. An int8 encoder may then round to another level,
        which makes the difference large enough to turn a close call.
        """
        alike = defaultdict(list)
        for number, row in enumerate(rows):
            lengths = tuple(len(values) for name, values in row.items() if name.endswith("_mask"))
            alike[lengths].append(number)
        batches = []
        for lengths, numbers in sorted(alike.items(), reverse=True):
            size = max(1, BATCH_TOKENS // max(lengths)) if lengths else BATCH_TEXTS
            batches += [numbers[start : start + size] for start in range(0, len(numbers), size)]
        return batches


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _folded(name: object) -> str:
    """Return what is left of a column's name without its case, width and spacing."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", str(name)).strip().casefold())


def _session(path: Path, threads: int) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # Slow on a busy machine.
    slower = ["SkipLayerNormFusion"]  # The fused operator takes several times as long as its parts.
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"], disabled_optimizers=slower)


def _framed(ids: list[int], about: Record) -> list[int]:
    """Put a text's ids between the special tokens. Of one that is too long, keep the head and the tail."""
    if len(ids) > about["head"] + about["tail"]:
        ids = ids[: about["head"]] + ids[len(ids) - about["tail"] :]
    framed = about["before"] + ids + about["after"]
    return framed or [about["blank"]]


def _padded(rows: list[list[int]]) -> Any:
    longest = max(map(len, rows))
    return np.array([row + [0] * (longest - len(row)) for row in rows], np.int64)


def _parsed(line: bytes, place: int) -> Record:
    try:
        return {"id": place} | json.loads(line)
    except (TypeError, ValueError):
        raise ValueError(f'Record {place} is not a line of JSON like {{"text": "..."}}.') from None


def main() -> None:
    if hasattr(signal, "SIGPIPE"):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # End quietly under `| head`.
    parser = argparse.ArgumentParser(description="Predict each line of JSON that is on standard input.")
    parser.add_argument(
        "--min-accuracy",
        type=float,
        metavar="P",
        help="abstain on odd or unsure rows, so the rest are P percent right",
    )
    min_accuracy = parser.parse_args().min_accuracy
    predictor = Predictor(Path(__file__).parent)
    if predictor.about["sample"]:
        print("warning: this model was trained on made-up sample data.", file=sys.stderr)
    lines = (line for line in sys.stdin.buffer if line.strip())
    given = (_parsed(line, place) for place, line in enumerate(lines, start=1))
    while some := list(islice(given, 1024)):
        for prediction in predictor.predict(some, min_accuracy):
            sys.stdout.buffer.write(json.dumps(prediction, ensure_ascii=False).encode() + b"\n")


if __name__ == "__main__":
    try:
        main()
    except ValueError as error:
        sys.exit(f"error: {error}")
