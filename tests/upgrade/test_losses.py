"""Tiny seeded trainings must give the stored figures, unless a new revision of their code says why not."""

import json
import os
import shutil
import textwrap
from pathlib import Path

import pytest
from inprocess import reproduce
from ruamel.yaml import YAML

from headtohead.experiment import code
from headtohead.experiment.scaffold.template import FIRST_DATASETS, write_template
from headtohead.experiment.settings.kind import kind_named
from headtohead.experiment.trained import read_outputs
from headtohead.files import digest, write_json

HERE = Path(__file__).parent
STORED = HERE / "losses.json"
DATASETS = {"classify": "tickets", "multilabel": "cases", "qa": "questions"}


def run_of(name, method):
    """Return the line of params.yaml that runs a method on the first data set that its kind can learn."""
    tasks = kind_named(method["train"]["model"]).tasks
    dataset = next(dataset for task, dataset in DATASETS.items() if task in tasks)
    return f"  {name}: {{dataset: {dataset}, method: {name}, seed: 1, needs: data/prepared/{dataset}}}\n"


def plans_in(plan):
    return [plan, *(one for inner in (plan.parent, plan.parser) if inner for one in plans_in(inner))]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    write_template(folder := tmp_path_factory.mktemp("losses"))
    shutil.copytree(HERE / "first", folder, dirs_exist_ok=True)
    write_json(folder / FIRST_DATASETS, {"datasets": ["tickets"]})  # So it is split as it was then.
    later = (HERE / "later.yaml").read_text("utf-8")
    runs = "".join(run_of(name, method) for name, method in YAML(typ="safe").load(later).items())
    for name, more in (("methods.yaml", textwrap.indent(later, "  ")), ("params.yaml", runs)):
        with (folder / name).open("a", encoding="utf-8") as file:
            file.write(more)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(code, "version_of", lambda part: part.revision)
        return folder, {name: one.result for name, one in reproduce(folder).items()}


def measured(folder, name, result):
    plan = result.trained.plan
    revisions = [one.code for inner in plans_in(plan) for one in (inner, inner.step) if one]
    revisions += [code.PARTS[stage].revision for stage in ("prepare", "thresholds", "evaluate")]
    outputs = read_outputs(folder / "trained" / name, "test")
    figures = {f"loss {step}": loss for step, loss in enumerate(result.trained.record.losses[:6])}
    figures |= {f"mean {key}": float(abs(one).mean()) for key, one in outputs.items()} | result.scores
    figures |= {f"spread {key}": float(one.std()) for key, one in outputs.items()}
    return {"revisions": digest(revisions), "data": plan.data} | {k: round(v, 6) for k, v in figures.items()}


def nearly(figure):
    return figure if isinstance(figure, str) else pytest.approx(figure, rel=2e-4, abs=2e-6)


def test_no_figure_changes_without_a_new_revision(results):
    found = {name: measured(results[0], name, result) for name, result in results[1].items()}
    stored = json.loads(STORED.read_text("utf-8"))
    declared = {
        name for name, one in found.items() if one["revisions"] != stored.get(name, {}).get("revisions")
    }
    for name in sorted(found.keys() - declared):
        figures = {key: found[name].get(key) for key in stored[name]}
        cure = f"{name} has changed. If that is meant, give the part a new revision."
        assert figures == {key: nearly(one) for key, one in stored[name].items()}, cure
    if os.environ.get("HEADTOHEAD_RECORD"):
        kept = {name: one if name in declared else stored[name] for name, one in found.items()}
        STORED.write_text(json.dumps(kept, indent=1) + "\n", "utf-8")
    else:
        assert not declared, "`make release` stores the figures of new revisions."


def test_every_kind_of_model_has_a_training_here(results):
    plans = [plan for result in results[1].values() for plan in plans_in(result.trained.plan)]
    used = {plan.recipe.for_task(plan.task).trainer for plan in plans}
    assert used == set(code.trainers())
