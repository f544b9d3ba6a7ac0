"""How long `compare` expects to take, and how it keeps to the minutes."""

import math
import re

import pytest
from asking import CPU, GPU, ask, pairs_of, runs_of
from tickets import save, tickets

from headtohead.baselines.linear import states
from headtohead.comparing import estimate, ladder, preparing, speed
from headtohead.comparing.options import Files, Options
from headtohead.experiment.costs import Costs, EncoderShape
from headtohead.experiment.workspace import Workspace
from headtohead.precomputed import reproducing


def test_fine_tuning_keeps_to_the_minutes_and_can_be_added_later(tmp_path, capsys):
    file = save(tmp_path / "a.csv", tickets(1000))
    assert list(runs_of(ask(file, minutes=1))) == ["linear", "frozen-blend"]
    needed, whole = map(
        int, re.search(r"--minutes (\d+), or (\d+) to have it", capsys.readouterr().err).groups()
    )
    later = ask(file, minutes=needed)
    assert runs_of(later)["finetuned"] == 5
    assert pairs_of(later) == [("linear", "frozen-blend"), ("frozen-blend", "finetuned")]
    ample = ask(file, out=tmp_path / "ample", minutes=whole)
    assert [one.params.training["finetuning"].epochs for one in (later, ample)] == [2, 3]
    top, usual = (one.recipe("finetuned").trained_layers for one in (later, ample))
    assert top in (2, 3) and usual is None
    told = capsys.readouterr().err
    assert f"the top {top} layers" in told and f"In full: --minutes {whole}" in told


def test_frozen_layers_that_are_not_stored_are_counted_in_each_epoch(file, monkeypatch):
    experiment = ask(file, methods=["finetuned"])
    texts = estimate.Texts([200], 6000, 4000, 0)

    def seconds(room):
        monkeypatch.setattr(states, "ROOM", room)
        return (
            estimate.Forecaster(Workspace(file.parent / "exp"), experiment, texts)
            .forecast(["finetuned"])
            .others
        )

    # Half the layers go forward and back, which is three passes. The other half adds one, and dev a little.
    assert 4 / 3 < seconds(0) / seconds(math.inf) < 1.5


def test_encoders_that_are_compared_train_as_many_layers(tmp_path, capsys):
    file, options = save(tmp_path / "a.csv", tickets(1000)), {"encoder": ["someone/one", "someone/two"]}
    ask(file, out=tmp_path / "short", minutes=1, **options)
    needed = int(re.search(r"To add it: --minutes (\d+)", capsys.readouterr().err)[1])
    experiment = ask(file, minutes=needed, **options)
    first, second = (experiment.recipe(one).trained_layers for one in ("finetuned", "finetuned-two"))
    assert first == second < 6


def test_the_estimate_counts_each_encoder(file):
    both, texts = ask(file, minutes=0), estimate.Texts([30], 1280, 720, 0)
    estimator = estimate.Forecaster(Workspace(file.parent / "exp"), both, texts)
    overhead = estimate.SECONDS_TO_REPORT + estimate.SECONDS_TO_IMPORT
    two, one = (
        estimator.forecast([name]).cheap - overhead for name in ("frozen-blend", "frozen-blend-topics")
    )
    assert two / one == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize(
    ("first", "seconds"), [({"methods": ["bert-thre"]}, math.inf), ({"minutes": 0}, 900)]
)
def test_the_file_alone_goes_on_without_a_limit_if_networks_were_asked_for(file, monkeypatch, first, seconds):
    ask(file, **first)
    budgets = []
    monkeypatch.setattr(ladder, "go_on", lambda out, budget, **_: budgets.append(budget))
    ladder.compare(Files(file), Options(), file.parent / "exp")
    assert budgets == [seconds]


def test_the_estimate_grows_with_the_work_and_shrinks_with_the_speed(tmp_path, monkeypatch):
    def seconds(epochs, machine):
        monkeypatch.setattr(speed, "measure", lambda: machine)
        proposal = preparing.Proposal(tmp_path / "exp", Files(file), Options(epochs=epochs, encoder=["bert"]))
        return proposal.forecast(["single-task"] * 5).others

    file = save(tmp_path / "a.csv", tickets(1000))
    assert seconds(8, CPU) / seconds(4, CPU) == pytest.approx(1.9, abs=0.1)
    assert seconds(8, GPU) < seconds(8, CPU) / 3
    assert [estimate.in_words(one) for one in (30, 600, 5 * 3600, 9e5)] == [
        "about a minute",
        "about 10 minutes",
        "about 5 hours",
        "about 10 days",
    ]


def test_half_precision_speeds_up_no_embedding_in_the_estimate(tmp_path, monkeypatch):
    def seconds(machine):
        monkeypatch.setattr(speed, "measure", lambda: machine)
        proposal = preparing.Proposal(tmp_path / "exp", Files(file), Options(minutes=0))
        return proposal.forecast(["frozen"] * 5).cheap

    file = save(tmp_path / "a.csv", tickets(1000))
    assert seconds(CPU.model_copy(update={"flops": 8 * CPU.flops, "fp32_flops": CPU.flops})) == seconds(CPU)


def test_the_estimate_that_fitted_the_minutes_is_the_one_that_is_told(file, monkeypatch):
    proposal = preparing.Proposal(file.parent / "exp", Files(file), Options(minutes=100))
    runs = [run.method for run in proposal.draft.added]
    fewer = proposal.forecast(runs[:-1])
    monkeypatch.delattr(estimate.Forecaster, "forecast")
    assert proposal.forecast(runs[::-1]).seconds > fewer.seconds


def test_a_readers_estimate_counts_only_the_windows_and_the_encoders_that_it_trains(tmp_path):
    reproducing.init(tmp_path, "clause-complexes")
    experiment = Workspace(tmp_path).experiment
    texts = estimate.Texts([600], train=1000, held_out=0, passages=200)
    costs = Costs(experiment, texts, lambda: CPU, lambda name: EncoderShape(12, 768))

    def passes(method, other_windows, **changes):
        recipe = experiment.recipe(method).model_copy(update=changes)
        block = experiment.training(method, recipe).model_copy(update={"other_windows": other_windows})
        return recipe.work(costs, block).passes

    # Going back takes two passes beside the one forward, and a frozen encoder only goes forward.
    assert passes("reader", 1) == pytest.approx(3000)
    assert passes("reader-two-encoders", 1, freeze=True) == pytest.approx(4000)
    assert passes("reader-two-encoders", 1, freeze=False) == pytest.approx(6000)
    # Such a passage has four or five windows, and about one of them holds the answer.
    assert 3000 / 5 < passes("reader", 0) < 3000 / 4
