import pytest
from inprocess import reproduce

from headtohead.errors import UserError
from headtohead.experiment.scaffold.create import add, init
from headtohead.experiment.scaffold.grids import Request
from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.workspace import Workspace
from headtohead.files import read_jsonl


def test_each_fold_is_a_run_that_tests_other_documents_than_it_learns(tmp_path):
    runs = init(tmp_path, "sample", Request(datasets=["sample-cases"], methods=["linear"], folds=2))
    assert len(runs) == 4
    assert all(one.result for one in reproduce(tmp_path).values())
    workspace, tested = Workspace(tmp_path), []
    for run in runs[:2]:
        data = workspace.data(run)
        train, dev, test = ({row["group"] for row in data.records(one)} for one in ("train", "dev", "test"))
        assert dev and not (train & dev or train & test or dev & test)
        tested += [row["id"] for row in read_jsonl(workspace.results(run) / "predictions.jsonl")]
    assert sorted(tested) == sorted(row["id"] for row in data.records("all"))


def test_each_fold_mines_its_own_phrases(tmp_path):
    init(tmp_path, "sample", Request(datasets=["sample-reviews"], methods=["multi-task"], seeds=1, folds=3))
    assert len({run.needs for run in Experiment.read(tmp_path).params.runs.values()}) == 3


def test_folds_come_beside_a_split_that_has_runs(tmp_path):
    init(tmp_path, "sample", Request(datasets=["sample-cases"], methods=["bert-thre"], seeds=1))
    assert add(tmp_path, Request(folds=2)) == [f"sample-cases-2-folds-bert-thre-s{seed}" for seed in (1, 2)]
    assert add(tmp_path, Request(folds=2)) == []
    assert Experiment.read(tmp_path).folds("sample-cases") is None


def test_an_official_test_split_stays(tmp_path):
    with pytest.raises(UserError, match="test split of its own"):
        init(tmp_path, "laptop", Request(datasets=["imdb"], folds=5))
    init(tmp_path, "laptop", Request(datasets=["imdb", "loan"], methods=["linear"], folds=5))
    assert [Experiment.read(tmp_path).folds(name) for name in ("imdb", "loan")] == [None, 5]
