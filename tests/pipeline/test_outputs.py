"""What a finished sample workspace holds."""

import json
import sys

import numpy as np
import pytest

from headtohead.data.prepared import Prepared
from headtohead.errors import UserError
from headtohead.experiment import code
from headtohead.experiment.outcomes import outcomes
from headtohead.experiment.plan import make_plan
from headtohead.experiment.registry import KINDS
from headtohead.experiment.trained import read_card, read_outputs
from headtohead.experiment.workspace import Workspace
from headtohead.files import read_json, read_jsonl
from headtohead.pipeline.planning import disk_needed, write_plans
from headtohead.scoring.multilabel import count, from_counts


def test_every_sample_score_is_well_above_guessing(finished):
    gold = Prepared(finished / "data/prepared/sample-cases").marks("test")
    by_chance = np.random.default_rng(0).random(gold.shape) < gold.mean(axis=0)
    guessing = max(from_counts(count(gold, guess))["average"] for guess in (by_chance, np.ones_like(gold)))
    scores = [one.result.scores["average"] for one in outcomes(Workspace(finished))]
    assert len(scores) == 5
    assert min(scores) > guessing + 30


def test_a_model_folder_holds_no_pickle(finished):
    assert {path.suffix for path in finished.glob("models/*-s1/**/[!.]*.*")} == {".json", ".safetensors"}


def test_score_gives_the_figures_of_the_pipeline(finished, run):
    name = "sample-cases-bert-lstm-s1"
    files = ("data/prepared/sample-cases/test.jsonl", f"results/{name}/predictions.jsonl")
    labels = ("--labels", "data/raw/sample-cases/tags.txt")
    printed = json.loads(
        run(finished, "headtohead", "score", "--task", "multilabel", *files, *labels, "--json")
    )
    assert printed == pytest.approx(
        read_json(finished / "results" / name / "result.json")["scores"], abs=1e-3
    )


def test_weights_are_stored_once_and_for_one_seed_and_checkpoints_are_gone(finished):
    paths = [
        finished / place / "encoder/model.safetensors"
        for place in ("models/sample-cases-bert-thre-s1", "trained/sample-cases-bert-thre-s1/model")
    ]
    assert paths[0].samefile(paths[1])
    assert any(path.samefile(paths[0]) for path in (finished / ".dvc/cache").rglob("*"))
    assert not list((finished / ".headtohead/finished").iterdir())
    assert [path.name for path in (finished / "models/sample-cases-bert-thre-s2").glob("[!.]*")] == [
        "not-kept.txt"
    ]
    assert not list((finished / ".headtohead").rglob("*.pt"))
    workspace = Workspace(finished)
    plans = [make_plan(workspace, name) for name in workspace.experiment.params.runs]
    assert disk_needed(workspace, plans)[0] > 2 * paths[0].stat().st_size


def test_the_plan_says_how_large_the_experiment_is(workspace, capsys):
    write_plans(Workspace(workspace))
    assert "The whole experiment is 5 runs from 5 trainings. Expect " in capsys.readouterr().err


def test_the_test_labels_choose_nothing(workspace, run):
    name, test = "sample-cases-linear-s1", workspace / "data/prepared/sample-cases/test.jsonl"
    before = read_outputs(workspace / "trained" / name, "test")["scores"]
    decision = read_json(workspace / "decisions/sample-cases-bert-thre-s1.json")
    rows = [json.dumps({"id": row["id"], "text": row["text"]}) + "\n" for row in read_jsonl(test)]
    test.unlink()
    test.write_text("".join(rows))
    for stage, run_name in (
        ("train", name),
        ("train", "sample-cases-bert-thre-s1"),
        ("thresholds", "sample-cases-bert-thre-s1"),
    ):
        run(workspace, sys.executable, f"stages/{stage}.py", run_name)
    assert np.array_equal(read_outputs(workspace / "trained" / name, "test")["scores"], before)
    assert read_json(workspace / "decisions/sample-cases-bert-thre-s1.json") == decision


@pytest.mark.trial
def test_the_train_stage_runs_in_two_processes(workspace, run, edit):
    name = "sample-cases-bert-thre-s1"
    edit(workspace / "params.yaml", "processes: 1", "processes: 2")
    edit(workspace / "params.yaml", "device: auto", "device: cpu")
    assert {one.status for one in outcomes(Workspace(workspace))} == {"done"}
    edit(workspace / "params.yaml", "epochs: 2", "epochs: 1")
    run(workspace, "dvc", "repro", f"train@{name}")
    assert read_card(workspace / "trained" / name).record.hardware.startswith("2 × ")
    assert not list((workspace / ".headtohead").rglob("*.pt"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("use: sample", "use: sample\n  layers: 2", "fuses 3 layers"),
        ("max_length: 64", "max_length: 600", "at most 512"),
    ],
)
def test_a_size_that_the_encoder_cant_meet_is_refused_by_the_plan(workspace, edit, old, new, message):
    edit(workspace / "params.yaml", old, new)
    with pytest.raises(UserError, match=message):
        make_plan(Workspace(workspace), "sample-cases-bert-lstm-s1")


STAGES = [code.SUMMARIES.get(stage) or code.PARTS[stage].module for stage in code.STAGES]
KIND_MODULES = [name.partition(":")[0] for name in KINDS.values()]


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ([*STAGES, *KIND_MODULES, "pipeline.track", "pipeline.planning", "cli.main"], ["torch"]),
        (
            [part.module for part in code.all_parts() if part.module not in STAGES],
            ["dvc", "prefect", "mlflow"],
        ),
        # Each of a flow's stages pays for these, even with nothing to do.
        (["pipeline.fetch", "pipeline.planning", *KIND_MODULES], ["requests", "pandas"]),
    ],
)
def test_each_part_imports_only_its_own_tools(tmp_path, run, modules, unwanted):
    imports = ", ".join(f"headtohead.{module.removeprefix('headtohead.')}" for module in modules)
    printed = run(
        tmp_path, sys.executable, "-c", f"import sys, {imports}; print(set(sys.modules) & set({unwanted}))"
    )
    assert printed.splitlines()[-1] == "set()"
