"""A method that names its own loss, as the manual shows it."""

import re
import shutil
import sys

import pytest
from inprocess import reproduce
from pydantic import TypeAdapter, ValidationError
from ruamel.yaml import YAML

from headtohead import load
from headtohead.experiment.scaffold.create import add, init
from headtohead.experiment.scaffold.grids import Request
from headtohead.experiment.scaffold.template import TEMPLATE
from headtohead.experiment.settings.kind import Recipe
from headtohead.experiment.workspace import Workspace
from headtohead.report.terms import about

PAGE = (TEMPLATE / "docs/own-methods.md").read_text(encoding="utf-8").partition("## Your own loss")[2]
FOCAL, METHOD = (re.search(rf"```{kind}\n(.*?)```", PAGE, re.S)[1] for kind in ("python", "yaml"))
LIKE_OURS = """
from torch import nn

class Binary(nn.Module):
    def __init__(self, label_shares):
        super().__init__()

    def forward(self, logits, marks):
        return nn.functional.binary_cross_entropy_with_logits(logits, marks.float(), reduction="none").sum(1)

class Twice(Binary):
    def forward(self, logits, marks):
        return -2 * logits.log_softmax(1)[marks]
"""


def test_a_loss_takes_the_place_of_ours_and_only_training_needs_it(tmp_path, monkeypatch, edit, run):
    init(folder := tmp_path / "w", "sample", Request(datasets=["sample-cases"], methods=["linear"]))
    (folder / "mylosses").mkdir()
    (folder / "mylosses/focal.py").write_text(FOCAL)
    (folder / "mylosses/like_ours.py").write_text(LIKE_OURS)
    monkeypatch.syspath_prepend(folder)
    yaml = YAML(typ="safe")
    catalogue = yaml.load(folder / "methods.yaml")
    methods = catalogue["methods"]
    methods |= yaml.load(METHOD.replace("mylab", "mylosses"))["methods"]
    for name, like, change in (
        ("unfocused", "bert-focal", {"loss_options": {"gamma": 0}}),
        ("binary", "bert-lstm-binary", {"loss": "mylosses.like_ours:Binary"}),
        ("twice", "single-task", {"loss": "mylosses.like_ours:Twice"}),
    ):
        methods[name] = methods[like] | {"train": methods[like]["train"] | change}
    on_cases, on_reviews = (
        ["bert-thre", "bert-focal", "unfocused", "bert-lstm-binary", "binary"],
        ["single-task", "twice"],
    )
    for name in (*on_cases, *on_reviews):
        methods[name]["train"]["overrides"] = {"epochs": 1, "max_length": 8, "batch_size": 256}
    yaml.representer.ignore_aliases = lambda _: True
    yaml.default_flow_style = False
    yaml.dump(catalogue, folder / "methods.yaml")
    add(folder, Request(datasets=["sample-cases"], methods=on_cases, seeds=1))
    add(folder, Request(datasets=["sample-reviews"], methods=on_reviews, seeds=1))
    losses = {one.run.method: one.result.trained.record.losses for one in reproduce(folder).values()}

    assert losses["unfocused"] == pytest.approx(losses["bert-thre"], rel=1e-2)
    assert losses["bert-focal"][0] < 0.9 * losses["bert-thre"][0]
    assert losses["binary"][0] == pytest.approx(losses["bert-lstm-binary"][0], rel=1e-3)
    assert losses["twice"][0] == pytest.approx(2 * losses["single-task"][0], rel=1e-3)
    line = about(Workspace(folder).experiment, "bert-focal", "multilabel")
    assert "the loss mylosses.focal:Focal with gamma 2" in line

    before = {path: path.read_bytes() for path in folder.glob(".headtohead/plan/*.json")}
    edit(folder / "mylosses/focal.py", ".mean(1)", ".sum(1)")
    run(folder, sys.executable, "stages/plan.py")
    changed = {path.stem for path, plan in before.items() if path.read_bytes() != plan}
    assert changed == {"sample-cases-bert-focal-s1", "sample-cases-unfocused-s1"}

    shutil.rmtree(folder / "mylosses")
    for module in [name for name in sys.modules if name.startswith("mylosses")]:
        del sys.modules[module]
    for name in ("sample-cases-bert-focal-s1", "sample-reviews-twice-s1"):
        model = load(shutil.copytree(folder / "models" / name, tmp_path / name))
        assert list(next(model.predict(["good"]))["scores"]) == list(model.labels)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model": "classifier", "loss": "focal"}, "should name your own loss"),
        ({"model": "classifier", "loss_options": {"gamma": 2}}, "Name one, or remove them"),
        ({"model": "classifier", "loss": "a:B", "class_weights": "sqrt"}, "Remove `class_weights`"),
        ({"model": "neural", "decoder": "lstm", "loss": "binry"}, "Did you mean 'binary'"),
        ({"model": "neural", "decoder": "thre", "loss": "binary"}, "for the lstm decoder"),
        ({"model": "neural", "decoder": "a:Decoder", "loss": "a:Loss"}, "Remove `loss`"),
    ],
)
def test_keys_that_do_not_fit_are_refused(keys, message):
    with pytest.raises(ValidationError, match=message):
        TypeAdapter(Recipe).validate_python({"encoder": "bert", "training": "case-factors", **keys})
