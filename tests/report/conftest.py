"""Workspaces with invented outputs: a test knows what the report should say, and trains nothing."""

import csv
import json
import shutil

import numpy as np
import pytest
from ruamel.yaml import YAML
from safetensors.numpy import save_file

from headtohead.data.sources import SOURCES
from headtohead.experiment.plan import Fetched, fetched_encoders, make_plan
from headtohead.experiment.scaffold.template import TEMPLATE, read_profile
from headtohead.experiment.trained import TrainedCard, TrainingRecord
from headtohead.experiment.workspace import Workspace
from headtohead.files import write_json, write_text
from headtohead.pipeline.evaluate import evaluate
from headtohead.pipeline.prepare import prepare
from headtohead.pipeline.report import report
from headtohead.pipeline.thresholds import write_decision

LABELS = {"A": "返还借款", "B": "支付利息", "C": "连带保证", "D": "从未出现"}
"""The last is on no sentence."""
ERROR_RATES = {"linear": 0.2, "bert-thre": 0.03}


class Staged:
    """By default `linear` and three seeds of two methods, on invented sentences filed as the loan data."""

    def __init__(self, root):
        self.root, self.reports, self.yaml = root, root / "reports", YAML(typ="safe")
        self.yaml.sort_base_mapping_type_on_output = False
        self.params = {"format": 1, "profile": "paper", **self.yaml.load(read_profile("paper").sizes)}
        self.params |= {"comparisons": [], "datasets": {}, "runs": {}}
        self.catalogue = self.yaml.load(TEMPLATE / "methods.yaml")
        self.methods = self.catalogue["methods"]
        self.labels, self.text = dict(LABELS), "句子"

    def seconds(self, run):
        return 120 * run.seed

    def add(self, dataset="mine", source="cail2019-small/loan", seeds=None, **entry):
        self.params["datasets"][dataset] = {"source": source, **entry}
        for method, count in (seeds or {"linear": 1, "bert-thre": 3, "bert-lstm": 3}).items():
            for seed in range(1, count + 1):
                run = {"dataset": dataset, "method": method, "seed": seed}
                self.params["runs"][f"{dataset}-{method}-s{seed}"] = run | {
                    "needs": f"data/prepared/{dataset}"
                }
        return self

    def save(self):
        self.root.mkdir(exist_ok=True)
        self.yaml.dump(self.params, self.root / "params.yaml")
        self.yaml.dump(self.catalogue, self.root / "methods.yaml")
        return Workspace(self.root)

    def finish(self, unavailable=()):
        """Run the real stages, but for downloading and training."""
        workspace = self.save()
        size = {"asked_revision": None, "digest": "d", "layers": 12}
        encoders = {
            name: Fetched(source=entry["source"], **size).model_dump()
            for name, entry in self.catalogue["encoders"].items()
        }
        write_json(workspace.encoders / "encoders.json", {"encoders": encoders})
        for dataset, entry in self.params["datasets"].items():
            self._write_raw(workspace.raw(dataset), SOURCES[entry["source"]].documents)
            reason = "The server is down." if dataset in unavailable else None
            write_json(workspace.raw(dataset) / "download.json", {"not_run": reason})
            prepare(workspace, dataset)
        for number, (name, run) in enumerate(workspace.experiment.params.runs.items()):
            if run.dataset not in unavailable:
                self._train(workspace, name, run, np.random.default_rng(number))
                write_decision(workspace, name)
                evaluate(workspace, name)
        return self

    def _write_raw(self, folder, documents):
        random, used = np.random.default_rng(0), list(self.labels)[:-1]

        def sentence(number):
            return {"sentence": f"{self.text}{number}", "labels": [c for c in used if random.random() < 0.3]}

        lines = (json.dumps([sentence(4 * row + place) for place in range(4)]) for row in range(150))
        write_text(folder / documents, "\n".join(lines))
        write_text(folder / "tags.txt", "\n".join(self.labels))
        write_text(folder / "selectedtags.txt", "\n".join(self.labels.values()))

    def _train(self, workspace, name, run, random):
        plan, data = make_plan(workspace, name), workspace.data(name)
        folder = workspace.trained(name)
        (folder / "model").mkdir(parents=True, exist_ok=True)
        for split in ("dev", "test"):
            gold = data.marks(split)
            marks = gold ^ (random.random(gold.shape) < ERROR_RATES.get(run.method, 0.03))
            save_file({"scores": 0.1 + 0.8 * marks, "generated": marks}, folder / f"{split}.safetensors")
        record = TrainingRecord(
            seconds=self.seconds(run), parameters=2_500_000, hardware="an abacus", chosen={}
        )
        card = TrainedCard(fingerprint=plan.fingerprint, plan=plan, version="0", record=record)
        if plan.encoder:
            card.encoder_source = fetched_encoders(workspace)[plan.encoder.name].source
            record.losses, record.dev_scores = [1 / step for step in range(1, 91)], [50.0, 70.0, 75.0]
            record.texts_cut = {"train": 7, "dev": 0, "test": 2}
        write_json(folder / "training.json", card.model_dump())

    def lose(self, run):
        shutil.rmtree(self.root / "results" / run)

    def fail(self, run, reason):
        workspace = self.save()
        write_json(
            workspace.failure(workspace.trained(run)),
            {"fingerprint": make_plan(workspace, run).fingerprint, "reason": reason},
        )

    def report(self):
        report(self.save())
        return self.read("index.html")

    def read(self, name):
        return (self.reports / name).read_text(encoding="utf-8-sig")

    def rows(self, name):
        return list(csv.DictReader(self.read(name).splitlines()))

    def scores(self, run):
        return json.loads((self.root / "results" / run / "result.json").read_bytes())["scores"]


@pytest.fixture
def staged(tmp_path):
    return Staged(tmp_path / "staged")
