"""The example in the manual, from a package that is installed apart from ours."""

import re
import shutil
import sys
from contextlib import chdir

import pytest
import torch
from inprocess import reproduce
from ruamel.yaml import YAML

from headtohead import load
from headtohead.class_sources import check_class
from headtohead.errors import UserError
from headtohead.experiment.scaffold.create import add, init
from headtohead.experiment.scaffold.grids import Request
from headtohead.experiment.scaffold.template import TEMPLATE
from headtohead.nn.encoders.tokens import Packed
from headtohead.nn.encoders.words import WordEncoder
from headtohead.papers.case_factors.own_decoder import OwnDecoder

PAGE = (TEMPLATE / "docs/own-methods.md").read_text(encoding="utf-8")
PROJECT = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "mylab"
version = "1"
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory, run):
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    (source / "mylab").mkdir()
    (source / "mylab/__init__.py").touch()
    (source / "pyproject.toml").write_text(PROJECT)
    for name, code in re.findall(r"```python\n# (\S+)\n(.*?)```", PAGE, re.S):
        (source / name).write_text(code)
    run(
        source,
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        site,
        ".",
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        yield site


@pytest.fixture
def folder(tmp_path, edit):
    init(folder := tmp_path / "w", "sample", Request(datasets=["sample-cases"], methods=["linear"]))
    edit(folder / "params.yaml", "[1.0e-3, 3.0e-3]", "1.0e-2")
    yaml = YAML()
    catalogue = yaml.load(folder / "methods.yaml")
    for section, entries in yaml.load(re.findall(r"```yaml\n(.*?)```", PAGE, re.S)[0]).items():
        catalogue[section].update(entries)
    yaml.dump(catalogue, folder / "methods.yaml")
    add(folder, Request(methods=["bag-attention"]))
    return folder


def test_it_learns_and_reloads(site, folder):
    assert reproduce(folder)["sample-cases-bag-attention-s1"].result.scores["micro_f1"] > 70
    model = load(folder / (place := "models/sample-cases-bag-attention-s1"))
    assert "S1" in next(model.predict(["原告称，甲方请求返还借款。", ""]))["labels"]

    # A copy of the whole workspace is what anyone could put in an archive.
    for name in ("copy", "alone/model"):
        whole = name == "copy"
        copy = shutil.copytree(folder if whole else folder / place, folder.parent / name)
        with pytest.raises(UserError, match=r"'mylab.bag:Bag'.*--trust-code"):
            load(copy / place if whole else copy)
    assert load(copy, trust_code=True).labels == model.labels
    with chdir(folder.parent / "copy"):
        assert load(place).labels == model.labels


def test_its_code_is_a_dependency_of_its_own_runs_only(site, folder, tmp_path, run, edit):
    add(folder, Request(methods=["cnn-thre"]))
    reproduce(folder, "encoders")
    code = shutil.copytree(site / "mylab", folder / "mylab")

    def changed_by(file, old, new):
        before = {path: path.read_bytes() for path in folder.glob(".headtohead/plan/*.json")}
        edit(code / file, old, new)
        run(folder, sys.executable, "stages/plan.py")
        return [path.stem for path, plan in before.items() if path.read_bytes() != plan]

    (code / "shared.py").write_text("SCALE = 1\n")
    changed_by("bag.py", "from torch", "from .shared import SCALE\nfrom torch")
    assert changed_by("shared.py", "1", "2") == ["sample-cases-bag-attention-s1"]
    assert changed_by("attention.py", "bias=False", "bias=True") == ["sample-cases-bag-attention-s1"]
    assert changed_by("attention.py", "import torch", "# Reworded.\nimport torch") == []


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mylab.bag:Bagg", "Did you mean 'Bag'"),
        ("mylab.bags:Bag", "no module mylab.bags"),
        ("nolab:Bag", "no module"),
    ],
)
def test_a_wrong_name_is_refused_without_an_import(site, name, message):
    with pytest.raises(UserError, match=message):
        check_class(name)


def test_wrong_options_and_shapes_are_named(site):
    with pytest.raises(UserError, match=r"mylab.bag:Bag\(width, hidden\) doesn't fit its `options`"):
        WordEncoder(torch.zeros(3, 4), "mylab.bag:Bag", {"hiden": 2})
    decoder, tokens = (
        OwnDecoder("mylab.attention:LabelAttention", 4, torch.ones(3), {}),
        Packed(torch.zeros(5), [2, 3]),
    )
    decoder.own.register_forward_hook(lambda _, __, losses: losses.mean())
    with pytest.raises(UserError, match=r"a loss for each text, of shape \[2\], not \[\]"):
        decoder(torch.zeros(2, 4), torch.zeros(5, 4), tokens, torch.ones(2, 3).bool())
    decoder.own.predict = lambda *_: torch.full((2, 3), -4.0)
    with pytest.raises(UserError, match="`scores` from 0 to 1"):
        decoder.predict(torch.zeros(2, 4), torch.zeros(5, 4), tokens)
    with pytest.raises(UserError, match="should have a method `predict"):
        OwnDecoder("torch.nn:Identity", 4, torch.ones(3), {})
