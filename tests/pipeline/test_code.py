import ast

import pytest
from inprocess import reproduce

from headtohead import stages
from headtohead.experiment import code
from headtohead.experiment.code import modules_behind
from headtohead.experiment.registry import KINDS
from headtohead.experiment.scaffold.create import init
from headtohead.experiment.scaffold.grids import Request
from headtohead.experiment.settings.kind import Kind, Network, kind_named
from headtohead.experiment.settings.training import Training
from headtohead.experiment.trained import read_card
from headtohead.experiment.workspace import Workspace


def behind(module):
    return {name.removeprefix("headtohead.") for name in modules_behind(f"headtohead.{module}")}


def test_imports_are_followed_through_packages_and_stop_at_plumbing():
    report = behind("pipeline.report")
    assert {"scoring.verdicts", "scoring.verdicts.noise", "papers.case_factors.published"} <= report
    assert not any(module.startswith(("experiment.settings.wiring", "nn.training.loop")) for module in report)


def test_only_preparing_depends_on_a_papers_loaders():
    assert "papers.stop_phrases.loaders" in behind("pipeline.prepare") - behind("baselines.linear.frozen")


@pytest.mark.parametrize("model", [*(name for name in KINDS if name != "shared"), "parser"])
def test_a_training_depends_on_the_code_of_its_settings(model):
    kind = kind_named(model)
    defining = {base.__module__ for base in kind.__mro__ if issubclass(base, Kind)}
    if issubclass(kind, Network):
        defining.add(Training.__module__)
    assert defining <= modules_behind(kind.trainer.module).keys()


def test_a_trainer_depends_on_its_own_model_and_not_on_how_it_decides():
    neural, linear = behind("papers.case_factors.neural"), behind("baselines.linear.training")
    assert {"papers.case_factors.lstm_decoder", "nn.fitting", "nn.training.stepper"} <= neural - linear
    cheap = linear | behind("baselines.linear.blend")
    assert not {"papers.case_factors.cnn", "papers.stop_phrases.classifiers.model"} & (neural | cheap)
    assert not {"nn.loading", "baselines.linear.loading"} & (neural | cheap)
    assert "scoring.thresholds" not in neural | cheap
    assert "scoring.decision" not in cheap  # A network chooses its epoch by a decision.


def test_a_class_in_the_workspace_depends_on_the_modules_beside_it(tmp_path, monkeypatch):
    for name in ("methods.yaml", "my_helper.py", "my_other.py"):
        (tmp_path / name).touch()
    (tmp_path / "my_decoder.py").write_text("import json, my_helper")
    monkeypatch.syspath_prepend(tmp_path)
    assert modules_behind("my_decoder").keys() == {"my_decoder", "my_helper"}


def test_so_does_one_in_a_folder_without_an_init_file(tmp_path, monkeypatch):
    for name in ("my_lab", "my_tools", "json"):
        (tmp_path / name).mkdir()
    for name in ("methods.yaml", "my_sizes.py", "my_tools/scaling.py"):
        (tmp_path / name).touch()
    (tmp_path / "my_lab/bag.py").write_text("import json, my_sizes\nfrom my_tools import scaling")
    monkeypatch.syspath_prepend(tmp_path)
    assert modules_behind("my_lab.bag").keys() == {"my_lab.bag", "my_sizes", "my_tools.scaling"}


def test_the_digest_ignores_the_empty_string_that_python_3_12_adds_to_a_nested_field():
    plain, as_in_3_12 = (ast.parse('label = f"{name:<{width}}"') for _ in range(2))
    for tree, extra in ((plain, []), (as_in_3_12, [ast.Constant("")])):
        specification = tree.body[0].value.values[0].format_spec
        specification.values = specification.values[:2] + extra
    assert code._spell(plain) == code._spell(as_in_3_12)
    assert code._spell(plain) != code._spell(ast.parse('label = f"{name:>{width}}"'))
    assert code._spell(ast.parse('f("")')) != code._spell(ast.parse("f()"))


def test_a_training_follows_its_plan_and_refuses_code_that_has_changed_since(
    tmp_path, edit, monkeypatch, capsys
):
    init(tmp_path, "sample", Request(datasets=["sample-cases"], methods=["linear"]))
    reproduce(tmp_path, "plan")
    monkeypatch.chdir(tmp_path)
    name, planned = "sample-cases-linear-s1", Workspace(tmp_path).experiment.recipe("linear")
    with monkeypatch.context() as edited, pytest.raises(SystemExit):
        edited.setattr(code, "version_of", lambda part: "edited")
        stages.train(name)
    assert "changed after it was planned" in capsys.readouterr().err

    edit(tmp_path / "methods.yaml", "model: linear", "model: linear, max_features: 7")
    stages.train(name)
    assert (
        read_card(tmp_path / "trained" / name).plan.recipe
        == planned
        != Workspace(tmp_path).experiment.recipe("linear")
    )


def test_a_process_that_runs_many_stages_sees_an_edit_between_them(checkout, tmp_path, run):
    root, environment = checkout
    (tmp_path / "mine.py").write_text("class Mine: ...")
    script = f"""
from pathlib import Path
from headtohead.experiment import code

def look():
    code.look_again(Path())
    print(*code.of_training(code.kind_named("neural").trainer, ["mine:Mine"]))

look()
for path in ("mine.py", {str(root / "src/headtohead/nn/training/stepper.py")!r}):
    Path(path).write_text(Path(path).read_text() + "\\nmore = 1")
    look()
"""
    first, own_edit, our_edit = map(
        str.split, run(tmp_path, "python", "-c", script, env=environment).splitlines()
    )
    assert own_edit[0] == first[0] and own_edit[1] != first[1]
    assert our_edit[0] != first[0]

    # A later process takes the digests from the file, and parses none of our code.
    no_parsing = "code.modules_behind = lambda entry: {} if entry == 'mine' else 1 / 0"
    later = script.partition("\nlook()")[0] + f"\n{no_parsing}\nlook()"
    assert run(tmp_path, "python", "-c", later, env=environment).split()[0] == our_edit[0]
