"""`headtohead add-runs`, with invented outputs in place of training."""

import pytest

from headtohead.comparing import more_runs
from headtohead.errors import UserError
from headtohead.experiment.workspace import Workspace
from headtohead.report.summary import summarise


@pytest.fixture
def looks(staged, monkeypatch):
    """The number of runs each time that the pipeline is run."""
    sizes = []

    def reproduce(folder):
        staged.params = staged.yaml.load(folder / "params.yaml")
        sizes.append(len(staged.params["runs"]))
        return summarise(staged.finish().save())

    monkeypatch.setattr(more_runs, "_run", reproduce)
    staged.seconds = lambda run: 59
    staged.params["margin"] = 0.01
    staged.add(seeds={"linear": 1, "bert-thre": 2, "bert-lstm": 2}).finish()
    return sizes


def test_the_plan_fits_the_budget_and_is_spent_once(staged, looks, capsys):
    for _ in range(2):
        more_runs.add_runs(staged.root, minutes=16)
    assert staged.params["questions"] == [
        {
            "baseline": "bert-thre",
            "candidate": "bert-lstm",
            "datasets": ["mine"],
            "planned_rounds": [2, 4, 10],
        }
    ]
    assert looks == [9, 21]
    assert (told := capsys.readouterr().out).count("The plan is spent.") == 2
    assert "More runs" not in told and "times as many runs" not in told


def test_it_stops_at_the_look_that_settles_the_question(staged, looks, capsys):
    first = summarise(staged.save()).verdicts[0].comparison
    staged.params["margin"] = 0.99 * max(first.high, -first.low)
    staged.save()
    more_runs.add_runs(staged.root, minutes=16)
    assert looks == [9]
    assert "BERT-LSTM is equivalent to BERT-thre" in capsys.readouterr().out


def test_a_dry_run_and_a_small_budget_change_nothing(staged, looks, capsys):
    before = (staged.root / "params.yaml").read_bytes()
    more_runs.add_runs(staged.root, minutes=4, dry_run=True)
    assert "look again after 4 seeds" in capsys.readouterr().err
    with pytest.raises(UserError, match=r"about 4\.0 min"):
        more_runs.add_runs(staged.root, minutes=3)
    assert (looks, (staged.root / "params.yaml").read_bytes()) == ([], before)
    assert not Workspace(staged.root).experiment.params.questions
