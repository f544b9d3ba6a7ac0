"""`compare` beside its peers: each learns from a set's `file.csv`, and is scored on its `fresh.csv`."""

import json
import shutil
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from headtohead.baselines.linear.model import ENCODER
from headtohead.bench import peers
from headtohead.bench.timing import Figures, run_logged, timed
from headtohead.comparing.choices import choose, language_of
from headtohead.comparing.options import Files, Options
from headtohead.comparing.preparing import Proposal
from headtohead.console import say
from headtohead.data.intake import ReadOptions, read_file
from headtohead.data.records import Record, labels_of
from headtohead.errors import UserError, require
from headtohead.experiment.best import read_best
from headtohead.experiment.scaffold.template import TEMPLATE
from headtohead.files import read_json, write_json
from headtohead.inference.model import load
from headtohead.scoring.tasks import get_task
from headtohead.strict import read_yaml

OURS = {"first": 0, "default": None}
"""`--minutes`, for the ladder's first model alone and for the whole of it."""
CONTENDERS = (*OURS, "int8", *peers.PEERS)
BATCH_TOKENS = (256, 512, 1024, 4096)
"""The sizes of batch that Transformers may choose from. Each is tried on `TRIED_TEXTS` texts."""
TRIED_TEXTS = 100
COMMAND = (sys.executable, "-P", "-c", "from headtohead.cli.main import main; main()")


@dataclass(frozen=True)
class PeerLimits:
    """How long the peers train, where the defaults don't suit a file or a machine. The results name each."""

    setfit_steps: int | None = None
    autotune_seconds: int | None = None
    trainer_layers: int | None = None
    trainer_epochs: int | None = None


@dataclass(frozen=True)
class Bench:
    sets: Path
    out: Path
    python: Path | None
    """A Python in which the peers are installed."""
    cuts: PeerLimits

    def run(self, names: Sequence[str] | None, contenders: Sequence[str] | None) -> dict[str, Figures]:
        """Run the contenders, and return their figures by set and contender.

        What `out` has already is kept, unless `contenders` asks for it again.
        """
        found = sorted(one.parent.name for one in self.sets.glob("*/file.csv"))
        if not found:
            raise UserError(f"--files: {self.sets} has no folder with a file.csv and a fresh.csv.")
        for name in names or ():
            require(name, found, "--sets")
        for name in contenders or ():
            require(name, CONTENDERS, "--only")
        if not self.python and set(contenders or CONTENDERS) & peers.PEERS.keys():
            raise UserError(
                "--peers: name a Python with setfit, fasttext and jieba, or give --only first,default."
            )
        for name in names or found:
            for contender in contenders or CONTENDERS:
                if contenders or contender not in self.results().get(name, {}):
                    say(f"{name}: {contender}")
                    self._save(name, contender, self._measure(self.sets / name, contender))
        return self.results()

    def results(self) -> dict[str, Figures]:
        path = self.out / "results.json"
        return read_json(path)["sets"] if path.exists() else {}

    def _save(self, name: str, contender: str, figures: Figures) -> None:
        with FileLock(self.out / "results.lock"):
            sets = self.results()
            sets.setdefault(name, {})[contender] = figures
            write_json(self.out / "results.json", {"sets": sets})

    def _measure(self, folder: Path, contender: str) -> Figures:
        file = read_file(folder / "file.csv", ReadOptions())
        fresh = read_file(folder / "fresh.csv", ReadOptions(), like=file.options).records
        task, scratch = get_task(file.options.task or ""), self.out.resolve() / folder.name / contender
        if not task.has_labels:
            raise UserError(f"{folder}: the peers learn labels, and can't answer questions.")
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True)
        texts = [record["text"] for record in fresh]
        if contender in OURS:
            figures = _ours(folder.resolve() / "file.csv", scratch, OURS[contender])
            answers = [one[task.key] for one in load(scratch / "workspace/models/best").predict(texts)]
        elif contender == "int8":
            figures, predictions = _int8(scratch, texts)
            answers = [one[task.key] for one in predictions]
        else:
            figures, answers = self._peer(contender, file.records, task.name, texts, scratch)
        given = [{"id": row["id"], task.key: one} for row, one in zip(fresh, answers, strict=True)]
        scores = task.score(fresh, given, task.labels_in(file.records, fresh))
        return {"metric": task.metric(), "score": scores[task.metric()], **figures}

    def _peer(
        self, name: str, records: list[Record], task: str, fresh: list[str], scratch: Path
    ) -> tuple[Figures, list[Any]]:
        labels, texts = get_task(task).labels_in(records), [record["text"] for record in records]
        several = not get_task(task).one_label
        training_rows = records[: len(records) * 3 // 5]
        choices = choose(training_rows, task, Options(), None)
        targets = [
            [int(label in labels_of(row)) for label in labels] if several else labels.index(row["label"])
            for row in records
        ]
        problem = peers.PeerProblem(
            texts=texts,
            targets=targets,
            fresh=fresh,
            labels=len(labels),
            chinese=language_of(texts) == "Chinese",
            encoder=read_yaml(TEMPLATE / "methods.yaml")["encoders"][choices.frozen_encoder]["source"],
            training=choices.training,
            **asdict(self.cuts),
        )
        (scratch / "problem.json").write_text(json.dumps(vars(problem)))
        assert self.python
        script = [str(self.python.absolute()), "-P", peers.__file__]
        with timed() as figures:
            run_logged([*script, name, "problem.json", "answers.json"], scratch)
        figures |= json.loads((scratch / "answers.json").read_bytes())
        answers = figures.pop("answers")
        return figures, [list(compress(labels, one)) if several else labels[one] for one in answers]


def _ours(file: Path, scratch: Path, minutes: float | None) -> Figures:
    """Time `compare` as a user runs it, from the start of the process, and again with nothing changed."""
    proposal = Proposal(scratch / "workspace", Files(file), Options(minutes=minutes))
    estimate = proposal.forecast([run.method for run in proposal.draft.added]).seconds
    command = [*COMMAND, "compare", str(file), "--out", "workspace"]
    if minutes is not None:
        command += ["--minutes", str(minutes)]
    with timed() as figures:
        figures["first_model_seconds"] = run_logged(command, scratch, "Best model:")
    with timed() as again:
        run_logged(command, scratch)
    best = read_best(scratch / "workspace" / "reports")
    assert best
    return figures | {
        "estimate_seconds": estimate,
        "rerun_seconds": again["seconds"],
        "held_out": best.expected_score,
        "set_up": best.method,
    }


def _int8(scratch: Path, texts: list[str]) -> tuple[Figures, list[Record]]:
    """Time the whole int8 export, from texts to answers, beside Transformers on its encoders alone."""
    import torch

    from headtohead.inference.export.standalone import Predictor

    models = (scratch.with_name(one) / "workspace/models/best" for one in reversed(OURS))
    model = next((one for one in models if (one / ENCODER).is_dir()), None)
    if model is None:
        raise UserError(f"{scratch.parent.name} has no model with an encoder. Run --only first before int8.")
    run_logged([*COMMAND, "export", str(model), "--onnx", "onnx", "--int8"], scratch)
    predictor = Predictor(scratch / "onnx", torch.get_num_threads())
    with timed() as figures:
        predictions = predictor.predict(texts)
    theirs = [_transformers(one, texts) for one in model.glob(f"{ENCODER}*") if one.is_dir()]
    figures |= {
        "idle": all(one["idle"] for one in (figures, *theirs)),
        "transformers_seconds": sum(one["seconds"] for one in theirs),
        "set_up": f"the model of {model.parents[2].name}, timed as it predicts",
    }
    return figures, predictions


def _transformers(folder: Path, texts: list[str]) -> Figures:
    """Time an encoder in Transformers, in fp32.

    Texts of like length go together, in the size of batch that is quickest on those of middling length.
    """
    import torch
    from transformers import AutoModel, AutoTokenizer

    from headtohead.nn.training.batches import for_prediction

    tokenizer, encoder = (kind.from_pretrained(folder) for kind in (AutoTokenizer, AutoModel))

    def encode(some: list[str], tokens: int) -> Figures:
        with timed() as figures, torch.inference_mode():
            ids = tokenizer(some, truncation=True, max_length=256)["input_ids"]
            for rows in for_prediction(np.array(list(map(len, ids))), tokens):
                encoder(**tokenizer.pad({"input_ids": [ids[row] for row in rows]}, return_tensors="pt"))
        return figures

    middling = sorted(texts, key=len)[len(texts) // 2 :][:TRIED_TEXTS]
    encode(middling[:8], BATCH_TOKENS[0])  # The first call reads the weights from disk.
    return encode(texts, min(BATCH_TOKENS, key=lambda tokens: encode(middling, tokens)["seconds"]))
