"""Kinds of model, and a task, that a user defines in their workspace, with no change to our source."""

import csv
import json
import shutil
import sys

import mlflow
import pytest
from inprocess import reproduce
from ruamel.yaml import YAML
from tickets import TOPICS, save, tickets, workspace_for

import headtohead
from headtohead.data.intake import ReadOptions, read_file
from headtohead.errors import UserError
from headtohead.experiment.outcomes import outcomes
from headtohead.experiment.scaffold.create import add, init
from headtohead.experiment.scaffold.grids import Request
from headtohead.experiment.scaffold.template import TEMPLATE
from headtohead.experiment.trained import read_outputs
from headtohead.experiment.workspace import Workspace
from headtohead.report.tracking.store import tracking_uri

VOTES = '''
import json
from collections import Counter

import numpy as np

from headtohead import Kind, Trained, TrainingRecord


class Votes(Kind):
    """Each word votes for the labels that it has been seen with."""

    tasks = ("classify",)
    deterministic = True

    shortest: int = 1

    def train(self, spec):
        counts = {label: Counter() for label in spec.data.labels}
        for record in spec.records("train"):
            words = [word for word in record["text"].split() if len(word) >= self.shortest]
            counts[record["label"]].update(words)
        record = TrainingRecord(seconds=0, parameters=0, hardware="CPU", chosen={})

        def save(folder):
            (folder / "votes.json").write_text(json.dumps(counts))

        return Trained.of(spec, record, lambda split: outputs(counts, spec.records(split)), save)

    def load(self, saved):
        counts = json.loads((saved.folder / "votes.json").read_text())
        return lambda records: outputs(counts, records)


def outputs(counts, records):
    votes = np.ones((len(records), len(counts)), np.float32)
    for row, record in enumerate(records):
        for word in record["text"].split():
            seen = np.array([of_label.get(word, 0) for of_label in counts.values()])
            votes[row] += (seen / max(seen.sum(), 1)) ** 2
    return {"scores": votes / votes.sum(axis=1, keepdims=True)}
'''

TAGS = '''
import json
from collections import Counter, defaultdict

import numpy as np
from scipy.sparse import csr_array

from headtohead import Kind, Task, Trained, TrainingRecord

TAGS = ["O", "TOPIC", "NUMBER"]


class Tagging(Task):
    metrics = ("word_accuracy", "exact")
    outputs = {"tags": list[str], "score": float}

    def read_answer(self, cell, record):
        tags, words = cell.split(), record["text"].split()
        if len(tags) != len(words):
            raise ValueError(f"{len(tags)} tags for {len(words)} words.")
        return tags

    def predictions(self, records, outputs):
        rows = zip(outputs["tags"], outputs["known"].tolist())
        return [{"tags": [TAGS[tag] for tag in tags if tag >= 0], "score": known} for tags, known in rows]

    def count(self, gold, predictions, labels):
        pairs = [(np.array(one["tags"]), np.array(other["tags"])) for one, other in zip(gold, predictions)]
        rows = [[(one == other).sum(), len(one), (one == other).all(), 1] for one, other in pairs]
        return csr_array(np.array(rows, float).reshape(-1, 4))

    def from_counts(self, sums):
        right, words, exact, texts = np.moveaxis(sums, -1, 0)
        return {"word_accuracy": 100 * right / words, "exact": 100 * exact / texts}


class Lookup(Kind):
    """Gives each word the tag that it has had most often."""

    tasks = ("toy_tags:Tagging",)
    deterministic = True

    unknown: str = "O"

    def train(self, spec):
        seen = defaultdict(Counter)
        for record in spec.records("train"):
            for word, tag in zip(record["text"].split(), record["tags"]):
                seen[word][tag] += 1
        table = {word: tags.most_common(1)[0][0] for word, tags in seen.items()}
        record = TrainingRecord(seconds=0, parameters=len(table), hardware="CPU", chosen={})

        def save(folder):
            (folder / "table.json").write_text(json.dumps(table))

        return Trained.of(spec, record, lambda split: self.outputs(table, spec.records(split)), save)

    def load(self, saved):
        table = json.loads((saved.folder / "table.json").read_text())
        return lambda records: self.outputs(table, records)

    def outputs(self, table, records):
        texts = [record["text"].split() for record in records]
        tags = np.full((len(texts), max(map(len, texts))), -1)
        for row, words in enumerate(texts):
            tags[row, : len(words)] = [TAGS.index(table.get(word, self.unknown)) for word in words]
        known = [sum(word in table for word in words) / max(len(words), 1) for words in texts]
        return {"tags": tags, "known": np.array(known)}
'''

NETWORK = """
import torch
from safetensors.torch import load_model, save_model
from torch.nn.functional import binary_cross_entropy_with_logits

from headtohead import Trained
from headtohead.experiment.settings.kind import Network
from headtohead.nn.fitting import Fitting
from headtohead.nn.loading import LoadedNetwork, load_encoder
from headtohead.nn.training.loop import Job
from headtohead.nn.training.predict import plan_batches, predict
from headtohead.scoring.epochs import epoch_score


class Head(torch.nn.Module):
    def __init__(self, encoder, labels):
        super().__init__()
        self.encoder, self.out = encoder, torch.nn.Linear(encoder.width, labels)

    def logits(self, tokens):
        return self.out(self.encoder(tokens, summary_only=True).summary[0]).float()

    def forward(self, batch):
        tokens, marks = batch
        return binary_cross_entropy_with_logits(self.logits(tokens), marks, reduction="sum")

    def predict(self, tokens):
        return {"scores": self.logits(tokens).sigmoid()}


class OneLayer(Network):
    tasks = ("multilabel",)
    encoder: str

    def train(self, spec):
        fitting = Fitting(spec)
        machine, (encoder, tokenizer) = fitting.machine, fitting.encoder()
        texts, marks = fitting.tokenize(tokenizer), torch.from_numpy(spec.marks("train")).float()
        model = Head(encoder, len(spec.data.labels))

        def batch(rows):
            return texts["train"].pack(rows, machine.device), marks[rows].to(machine.device)

        def outputs(split):
            tokens = texts[split]
            batches = plan_batches(tokens.lengths, 1024, machine)
            return predict(lambda rows: model.predict(tokens.pack(rows, machine.device)), batches, machine)

        def dev_score():
            return epoch_score(spec.task, outputs("dev"), spec.marks("dev"))

        def save(folder):
            encoder.save(folder / "encoder")
            tokenizer.save(folder / "encoder")
            save_model(model.out, folder / "head.safetensors")

        job = Job(spec.name, model, batch, texts["train"].lengths, encoder.pads, dev_score)
        return Trained.of(spec, fitting.fit(job, texts), outputs, save)

    def load(self, saved):
        encoder, tokenizer = load_encoder(saved)
        model = Head(encoder, len(saved.labels))
        load_model(model.out, saved.folder / "head.safetensors")
        return LoadedNetwork(saved, model, tokenizer)
"""


def tags_of(text):
    topics = {word for words in TOPICS.values() for word in words}
    return " ".join(
        "TOPIC" if word in topics else "NUMBER" if word.isdigit() else "O" for word in text.split()
    )


def extend(path, section, **entries):
    yaml = YAML()
    content = yaml.load(path)
    content[section].update(entries)
    yaml.dump(content, path)


@pytest.fixture(autouse=True)
def forgotten(monkeypatch):
    """Each test finds the user's modules afresh, as a new process would."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name in [name for name in sys.modules if name.startswith("toy_")]:
        del sys.modules[name]


@pytest.fixture(scope="module")
def done(tmp_path_factory, run):
    """A workspace with the toys, after `dvc repro`. Read only."""
    folder = workspace_for(save(tmp_path_factory.mktemp("toys") / "tickets.csv", tickets(150, noise=0.1)))
    (folder / "toy_votes.py").write_text(VOTES)
    votes = {"baseline": "linear", "train": {"model": "toy_votes:Votes", "shortest": 4}}
    extend(folder / "methods.yaml", "methods", votes=votes)
    (folder / "toy_tags.py").write_text(TAGS)
    save(folder.parent / "tagged.csv", [[text, tags_of(text)] for text, _ in tickets(100)], ("text", "tags"))
    tagged = {"source": "file", "path": "../tagged.csv", "task": "toy_tags:Tagging"}
    extend(folder / "params.yaml", "datasets", tagged=tagged)
    guessing = {"baseline": "lookup", "train": {"model": "toy_tags:Lookup", "unknown": "NUMBER"}}
    extend(
        folder / "methods.yaml", "methods", lookup={"train": {"model": "toy_tags:Lookup"}}, guessing=guessing
    )
    with (folder / "params.yaml").open("a") as file:
        file.write("best: tagged\n")
    run(folder, "headtohead", "add", "--datasets", "tickets,tagged", "--methods", "votes,lookup,guessing")
    run(folder, "dvc", "repro")
    return folder


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_manual_shows_the_code_that_is_tested_here():
    page = (TEMPLATE / "docs/own-methods.md").read_text(encoding="utf-8")
    assert VOTES.strip() in page
    assert TAGS[TAGS.index("class Tagging") : TAGS.index("class Lookup")].strip() in page


def test_a_kind_gets_a_verdict_and_a_line_in_the_report(done):
    (verdict,) = [row for row in rows_of(done / "reports/verdicts.csv") if row["candidate"] == "votes"]
    assert (
        verdict["baseline"] == "linear"
        and verdict["verdict"]
        and float(verdict["low"]) <= float(verdict["high"])
    )
    assert "Each word votes for the labels" in (done / "reports/index.html").read_text(encoding="utf-8")


def test_its_run_is_in_mlflow_with_its_settings(done):
    client = mlflow.MlflowClient(tracking_uri(Workspace(done)))
    runs = client.search_runs([one.experiment_id for one in client.search_experiments()])
    found, *_ = [one.data for one in runs if one.data.params.get("train.model") == "toy_votes:Votes"]
    assert found.params["train.shortest"] == "4"
    assert max(value for name, value in found.metrics.items() if "accuracy" in name) > 80


def test_its_model_predicts_and_needs_trust_away_from_its_workspace(done, run, tmp_path):
    (tmp_path / "new.txt").write_text("Where is the parcel\nMy password is locked\n")
    run(
        done,
        "headtohead",
        "predict",
        "models/tickets-votes-s1",
        tmp_path / "new.txt",
        "--out",
        tmp_path / "out.csv",
    )
    assert [row["label"] for row in rows_of(tmp_path / "out.csv")] == ["shipping", "login"]

    moved = shutil.copytree(done / "models/tickets-votes-s1", tmp_path / "model")
    sys.path.append(str(done))
    with pytest.raises(UserError, match="--trust-code"):
        headtohead.load(moved)
    assert "toy_votes" not in sys.modules
    assert next(headtohead.load(moved, trust_code=True).predict(["a refund"]))["label"] == "billing"


def test_an_edit_of_a_kind_makes_only_its_runs_stale_even_if_their_settings_no_longer_fit(
    done, tmp_path, edit
):
    folder = shutil.copytree(done, tmp_path / "copy", symlinks=True)
    (folder / "toy_votes.py").write_text(VOTES.replace("shortest", "fewest_letters"))
    with pytest.raises(UserError, match=r"methods.votes.train: unknown key 'shortest'"):
        outcomes(Workspace(folder))
    edit(folder / "methods.yaml", "shortest: 4", "fewest_letters: 4")
    assert {one.name for one in outcomes(Workspace(folder)) if one.status != "done"} == {"tickets-votes-s1"}


def test_a_task_gets_a_verdict_by_its_own_metric_and_examples_in_the_report(done):
    (verdict,) = [row for row in rows_of(done / "reports/verdicts.csv") if row["candidate"] == "guessing"]
    # Of a text's eight words, only its number is new.
    assert (verdict["metric"], verdict["verdict"]) == ("word_accuracy", "better")
    assert float(verdict["difference"]) == pytest.approx(100 / 8)
    page = (done / "reports/index.html").read_text(encoding="utf-8")
    assert "O O O O TOPIC O O NUMBER" in page and "word-overlap" not in page


def test_its_best_model_predicts_here_and_in_mlflow(done, run):
    text, tags = "my parcel 9999", ["NUMBER", "TOPIC", "NUMBER"]
    (done.parent / "new.txt").write_text(f"{text}\n")
    printed = run(done, "headtohead", "predict", "models/best", "../new.txt")
    assert [json.loads(line)["tags"] for line in printed.splitlines() if line.startswith("{")] == [tags]
    (logged,) = done.glob("mlartifacts/models/best/models/*/artifacts")
    assert mlflow.pyfunc.load_model(logged).predict([{"text": text}])["tags"].tolist() == [tags]


def test_a_task_is_not_imported_without_trust(done, run, tmp_path):
    shutil.copytree(done / "models/best", tmp_path / "model")
    (tmp_path / "toy_tags.py").write_text("open('imported', 'w')")
    (tmp_path / "new.txt").write_text("A text\n")
    printed = run(tmp_path, "headtohead", "predict", "model", "new.txt", ok=False, env={"PYTHONPATH": "."})
    assert "--trust-code" in printed and not (tmp_path / "imported").exists()


def test_a_task_refuses_a_row_by_its_line(done, tmp_path):
    sys.path.append(str(done))
    file = save(tmp_path / "tagged.csv", [["One word", "O O"], ["Two more words", "O O"]], ("text", "tags"))
    with pytest.raises(UserError, match="line 3: 2 tags for 3 words"):
        read_file(file, ReadOptions(task="toy_tags:Tagging"))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("toy_absent:Votes", "toy_absent:Votes can't be imported: No module named"),
        ("json:JSONDecoder", "should be a subclass of headtohead.Kind"),
        ("lineer", "Did you mean 'linear'?"),
    ],
)
def test_a_name_that_is_no_kind_is_explained(done, tmp_path, edit, name, message):
    for settings in ("params.yaml", "methods.yaml"):
        shutil.copy(done / settings, tmp_path)
    sys.path.append(str(done))
    edit(tmp_path / "methods.yaml", "toy_votes:Votes", name)
    with pytest.raises(UserError, match=message):
        outcomes(Workspace(tmp_path))


def test_a_new_multilabel_network_loads_with_its_test_scores_and_can_be_blended(tmp_path, edit):
    init(tmp_path, "sample", Request(datasets=["sample-cases"], methods=["linear"]))
    (tmp_path / "toy_network.py").write_text(NETWORK)
    network = {"model": "toy_network:OneLayer", "encoder": "bert", "training": "case-factors"}
    network["overrides"] = {"epochs": 1}
    blend = {"model": "blend", "method": "one-layer"}
    extend(
        tmp_path / "methods.yaml", "methods", **{"one-layer": {"train": network}, "mixed": {"train": blend}}
    )
    add(tmp_path, Request(methods=["mixed"], seeds=1))
    reproduce(tmp_path)
    for name in ("sample-cases-one-layer-s1", "sample-cases-mixed-s1"):
        records = list(Workspace(tmp_path).data(name).records("test"))
        given = [
            list(one["scores"].values())
            for one in headtohead.load(tmp_path / "models" / name).predict(records)
        ]
        assert given == pytest.approx(read_outputs(tmp_path / "trained" / name, "test")["scores"], abs=1e-2)
