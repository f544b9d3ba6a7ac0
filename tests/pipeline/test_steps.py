"""The stages that runs share: phrases, tokenizers and tune."""

import io
import json
import shutil
from contextlib import redirect_stderr

import pytest
from inprocess import reproduce

from headtohead.errors import UserError
from headtohead.experiment.outcomes import outcomes
from headtohead.experiment.scaffold.create import add, init
from headtohead.experiment.scaffold.grids import Request
from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.settings.wiring import check_wiring
from headtohead.experiment.trained import TrainingSpec
from headtohead.experiment.workspace import Workspace

RATE = "    epochs: 5\n    learning_rate: 1.0e-3"
"""Of the vocabularies block."""


@pytest.fixture(scope="module")
def reviews(tmp_path_factory, edit):
    folder = tmp_path_factory.mktemp("reviews") / "w"
    init(
        folder,
        "sample",
        Request(datasets=["sample-reviews"], methods=["linear", "multi-task", "unigram-3200"]),
    )
    edit(folder / "params.yaml", RATE, "    epochs: 5\n    learning_rate: [1.0e-9, 1.0e-3, 1.0e+30]")
    edit(folder / "params.yaml", "epochs: 6", "epochs: 1")  # The tagger takes most of the time.
    add(folder, Request())
    with redirect_stderr(output := io.StringIO()):
        reproduce(folder, "report")
    return folder, output.getvalue()


def small(folder, edit, rates, methods):
    init(folder, "sample", Request(datasets=["sample-reviews"], methods=methods, seeds=2))
    edit(folder / "params.yaml", "split_seed: 0", "split_seed: 0, max_documents: 60")
    edit(folder / "params.yaml", RATE, f"    epochs: 1\n    learning_rate: {rates}")


def test_sample_scores_are_well_above_guessing(reviews):
    results = {one.run.method: one.result for one in outcomes(Workspace(reviews[0]))}
    assert min(results[method].scores["weighted_f1"] for method in ("linear", "unigram-3200")) > 75
    assert len(results["multi-task"].phrases.attention) == 4


@pytest.mark.trial
def test_the_samples_tagger_learns_both_its_tasks(tmp_path):
    init(tmp_path, "sample", Request(datasets=["sample-reviews"], methods=["multi-task"], seeds=1))
    result = reproduce(tmp_path)["sample-reviews-multi-task-s1"].result
    assert result.scores["weighted_f1"] > 75
    assert result.phrases.tagging["test"]["f1"] > 80


def test_the_tags_can_be_read(reviews):
    folder = reviews[0] / "data/phrases/frequent-sample-on-sample-reviews"
    listed = {line.split("\t")[1] for line in (folder / "phrases.tsv").read_text().splitlines()}
    for split in ("train", "dev", "test"):
        first = json.loads(
            (reviews[0] / f"data/prepared/sample-reviews/{split}.jsonl").read_text().splitlines()[0]
        )
        heading, *lines = (folder / f"{split}.iob2").read_text().split("\n\n")[0].splitlines()
        tokens, tags = zip(*(line.split("\t") for line in lines), strict=True)
        assert (heading, "".join(tokens)) == (f"# id = {first['id']}", first["text"].replace(" ", ""))
        assert not listed & {token for token, tag in zip(tokens, tags, strict=True) if tag == "O"}
        assert "B" in tags


def test_the_table_names_the_rates_and_the_choice_and_a_smaller_vocabulary_is_told(reviews):
    folder, output = reviews
    table = (folder / "reports/tables/stop-phrases-1-sample.md").read_text("utf-8").replace("\\", "")
    assert "1e-09, 0.001, 1e+30 were tried on dev. Chosen: 0.001 for Unigram + 3,200 phrases" in table
    assert "at 1e+30 diverged" in output
    assert "smaller than asked for: the training text gives only" in output


@pytest.mark.trial
def test_a_change_to_the_phrases_reruns_only_what_reads_them(reviews, tmp_path, run, edit):
    folder = shutil.copytree(reviews[0], tmp_path / "w", symlinks=True)
    run(folder, "dvc", "repro", "report")
    edit(folder / "methods.yaml", "coverage: 0.05", "coverage: 0.06")
    run(folder, "dvc", "repro", "plan")
    stale = {stage for stage in json.loads(run(folder, "dvc", "status", "--json")) if "@" in stage}
    assert stale - {"download@sample-reviews"} == {
        "phrases@frequent-sample-on-sample-reviews",
        "train@sample-reviews-multi-task-s1",
    }


def test_a_list_of_rates_needs_its_lines_and_one_rate_leaves_them_idle(tmp_path, edit):
    small(tmp_path, edit, "[1.0e-4, 1.0e-3]", ["unigram"])
    with pytest.raises(UserError, match=r"needs should be tuned/unigram-on-sample-reviews.*headtohead add"):
        check_wiring(Experiment.read(tmp_path))
    assert add(tmp_path, Request()) == []
    check_wiring(Experiment.read(tmp_path))
    lines = (tmp_path / "params.yaml").read_text().splitlines(keepends=True)
    (tmp_path / "params.yaml").write_text("".join(line for line in lines if "method: unigram" not in line))
    line = "a: {dataset: sample-reviews, method: linear, seed: 1, needs: data/prepared/sample-reviews}"
    edit(tmp_path / "params.yaml", "runs:\n", f"runs:\n  {line}\n")
    reproduce(tmp_path, "tune")
    assert [path.name for path in (tmp_path / "tuned").rglob("*.*")] == ["not-run.txt"]


def test_tuning_reads_no_test_text_resumes_and_gives_every_seed_the_winner(tmp_path, edit, monkeypatch):
    small(tmp_path, edit, "[1.0e-9, 1.0e-3]", ["unigram"])
    add(tmp_path, Request())
    tried, train = [], TrainingSpec.train

    def watched(spec):
        tried.append((spec.plan.seed, spec.plan.training.learning_rate))
        if len(tried) <= 3:
            (spec.data.folder / "test.jsonl").unlink(missing_ok=True)
        if len(tried) == 2:
            raise KeyboardInterrupt
        trained = train(spec)
        trained.record.dev_scores = [spec.plan.training.learning_rate]  # So small a training would tie.
        return trained

    monkeypatch.setattr(TrainingSpec, "train", watched)
    with pytest.raises(SystemExit):
        reproduce(tmp_path, "tune")
    reproduce(tmp_path, "tune")
    assert tried == [(0, 1e-9), (0, 1e-3), (0, 1e-3)]

    cards = [one.result.trained for one in reproduce(tmp_path).values()]
    assert [(card.plan.seed, card.training.learning_rate) for card in cards] == [(1, 1e-3), (2, 1e-3)]


def test_a_step_that_fails_is_its_runs_reason(tmp_path, edit):
    small(tmp_path, edit, "[1.0e+29, 1.0e+30]", ["unigram"])
    add(tmp_path, Request())
    with pytest.raises(SystemExit):
        reproduce(tmp_path)
    assert {(one.status, "every learning rate" in one.reason) for one in outcomes(Workspace(tmp_path))} == {
        ("failed", True)
    }
