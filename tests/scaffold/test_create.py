import re
import shutil
import sys

import pytest
import yaml

from headtohead.errors import UserError
from headtohead.experiment.scaffold.create import add, init, params_text
from headtohead.experiment.scaffold.grids import Request
from headtohead.experiment.scaffold.template import TEMPLATE
from headtohead.experiment.settings.experiment import Experiment
from headtohead.papers.case_factors.published import DOMAINS, TABLES

ONE_DIVORCE_SEED = Request(datasets=["divorce"], methods=["linear", "bert-thre", "bert-lstm"], seeds=1)


def test_the_root_is_the_sample_profile():
    assert (TEMPLATE / "params.yaml").read_text(encoding="utf-8") == params_text("sample", Request())[0]


def test_git_ignores_what_any_stage_puts_in_dvcs_cache(tmp_path, run):
    init(tmp_path, "sample", Request(datasets=["sample-cases"]))
    stages = yaml.safe_load((tmp_path / "dvc.yaml").read_bytes())["stages"].values()
    cached = [
        out for stage in stages for out in stage.get("do", stage).get("outs", []) if isinstance(out, str)
    ]
    assert "parsers/${key}" in cached
    assert run(tmp_path, "git", "check-ignore", *cached).splitlines() == cached


def test_dvc_lists_every_run_behind_the_papers_tables_once(tmp_path, run):
    init(tmp_path, "paper", Request(study="case-factors"))
    listed = re.findall(r"train.py '(.*)'", run(tmp_path, "dvc", "repro", "--dry", "-f"))
    behind = {
        f"{domain}-{row.method}-s{seed}"
        for table in TABLES
        for row in table.rows
        for domain in DOMAINS
        for seed in range(1, 6)
    }
    assert (len(behind), len(listed)) == (180, len(set(listed)))
    assert behind < set(listed)
    assert [name for name in listed if "linear" in name] == [f"{domain}-linear-s1" for domain in DOMAINS]


def test_a_request_keeps_methods_to_the_data_of_their_task():
    def runs(**options):
        return params_text("laptop", Request(seeds=1, **options))[1]

    assert runs(datasets=["loan", "limit"], methods=["cnn-thre", "bpe"]) == [
        "loan-cnn-thre-s1",
        "limit-bpe-s1",
    ]
    assert runs(datasets=["labor"], methods=["bert-lstm-beam"]) == [
        "labor-bert-lstm-s1",
        "labor-bert-lstm-beam-s1",
    ]
    assert "divorce-paddlenlp-bert-thre-s1" in runs(datasets=["divorce-paddlenlp"])
    assert {name.partition("-")[0] for name in runs(study="stop-phrases")} == {
        "imdb",
        "limit",
        "yelp",
        "amazon",
    }
    with pytest.raises(UserError, match="bpe would get no run"):
        runs(datasets=["loan"], methods=["linear", "bpe"])


def test_the_command_makes_a_committed_workspace_that_dvc_understands(tmp_path, run):
    said = run(
        tmp_path, "headtohead", "init", "w", "--profile", "laptop", "--datasets", "divorce", "--seeds", "1"
    )
    assert re.search(r"Expect about [\d,]+ (minutes|hours|days) for them here", said)
    assert run(tmp_path / "w", "git", "status", "--short") == ""
    listed = run(tmp_path / "w", "dvc", "repro", "--dry", "-f")
    assert [
        listed.count(f"train.py 'divorce-{method}-s1'") for method in ("linear", "bert-thre", "bert-lstm")
    ] == [1] * 3
    assert "loan" not in listed


def test_without_git_dvc_still_works(tmp_path, run, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda _: None)
    init(tmp_path, "sample", Request())
    assert not (tmp_path / ".git").exists()
    assert "train@sample-cases-linear-s1" in run(tmp_path, "dvc", "stage", "list", "--names-only")


def test_a_refused_init_touches_nothing(tmp_path):
    with pytest.raises(UserError, match="Did you mean 'divorce'"):
        init(tmp_path / "w", "laptop", Request(datasets=["divorse"]))
    with pytest.raises(UserError, match="Did you mean 'laptop'"):
        init(tmp_path / "w", "labtop", Request())
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(UserError, match="not an empty folder"):
        init(tmp_path, "sample", Request())
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_add_extends_what_is_there_and_keeps_the_users_edits(tmp_path, edit):
    init(tmp_path, "laptop", ONE_DIVORCE_SEED)
    edit(tmp_path / "params.yaml", "epochs: 3", "epochs: 2  # 我的")
    before = (tmp_path / "params.yaml").read_text(encoding="utf-8")
    assert add(tmp_path, Request(seeds=2)) == ["divorce-bert-thre-s2", "divorce-bert-lstm-s2"]
    assert (tmp_path / "params.yaml").read_text(encoding="utf-8").startswith(before)
    assert add(tmp_path, Request(seeds=2)) == []
    assert add(tmp_path, Request(datasets=["loan"], methods=["bert-thre"])) == [
        "loan-bert-thre-s1",
        "loan-bert-thre-s2",
    ]


def test_add_works_after_every_run_was_deleted(tmp_path):
    init(tmp_path, "laptop", ONE_DIVORCE_SEED)
    lines = (tmp_path / "params.yaml").read_text().splitlines(keepends=True)
    (tmp_path / "params.yaml").write_text("".join(line for line in lines if "{dataset:" not in line))
    assert add(tmp_path, Request(datasets=["loan"], methods=["linear"])) == ["loan-linear-s1"]
    assert list(Experiment.read(tmp_path).params.runs) == ["loan-linear-s1"]


def test_a_refused_add_changes_nothing(tmp_path):
    init(tmp_path, "laptop", ONE_DIVORCE_SEED)
    before = (tmp_path / "params.yaml").read_bytes()
    with pytest.raises(UserError, match="Did you mean 'bert-lstm'"):
        add(tmp_path, Request(methods=["bert-thre", "bert_lstm"], seeds=2))
    assert (tmp_path / "params.yaml").read_bytes() == before


def test_a_stage_under_the_wrong_python_says_so(run):
    said = run(TEMPLATE, sys.executable, "-S", "stages/train.py", "any", ok=False)
    assert "where headtohead is not installed" in said
    assert "Traceback" not in said
