"""The order of work, with neither DVC nor Prefect."""

import threading

import pytest

from headtohead.errors import HeadToHeadError
from headtohead.orchestration.graph import Stage
from headtohead.orchestration.processes import StageStopped
from headtohead.orchestration.scheduling import PlaceToRun, Scheduler

EDGES = {
    "prepare@x": [],
    "prepare@y": [],
    "plan": ["prepare@x", "prepare@y"],
    "train@a": ["plan", "prepare@x"],
    "evaluate@a": ["train@a"],
    "train@b": ["plan"],
    "evaluate@b": ["train@b"],
    "train@c": ["plan"],
    "best": ["evaluate@a", "evaluate@b"],
    "report": ["best", "evaluate@a", "evaluate@b"],
    "track": ["report"],
    "publish": ["report", "evaluate@a"],
}
GRAPH = {name: Stage(name, tuple(before)) for name, before in EDGES.items()}


class Fake(PlaceToRun):
    def __init__(self, limit=1, failing=(), during=lambda stage: None):
        super().__init__()
        self.scheduler = Scheduler(GRAPH, self)
        self.limit, self.failing, self.during = limit, failing, during
        self.ran, self.forced, self.most = [], [], 0

    def schedule(self, chosen=GRAPH):
        assert self.scheduler.run(chosen)
        return self.scheduler.progress

    def has_room(self, stage, running):
        self.most = max(self.most, len(running))
        return len(running) < self.limit

    def run(self, stage, force):
        self.ran.append(stage.name)
        if force:
            self.forced.append(stage.name)
        self.during(stage)
        if stage.name in self.failing:
            raise HeadToHeadError("no")


def test_one_at_a_time_it_keeps_the_order():
    fake = Fake()
    assert fake.schedule().done == set(GRAPH)
    assert (fake.ran, fake.forced) == (list(GRAPH), [])


def test_runs_go_side_by_side_up_to_the_limit():
    both = threading.Barrier(2, timeout=60)
    fake = Fake(limit=2, during=lambda stage: stage.name in ("train@a", "train@b") and both.wait())
    assert fake.schedule().done == set(GRAPH)
    assert fake.most == 2
    assert all(fake.ran.index(one) < fake.ran.index(name) for name in GRAPH for one in EDGES[name])


def test_a_failed_run_stops_only_its_own_and_the_rest_is_summed_up():
    fake = Fake(failing={"train@a"})
    progress = fake.schedule()
    assert (set(progress.failed), progress.skipped) == ({"train@a"}, {"evaluate@a", "publish"})
    assert fake.forced == ["best", "report", "track"]
    assert "evaluate@b" in progress.done


def test_a_failure_that_all_runs_share_leaves_the_report_alone():
    for failing in ({"plan"}, {"prepare@x", "prepare@y"}):
        assert Fake(failing=failing).schedule().skipped == set(GRAPH) - {"prepare@x", "prepare@y", *failing}


def test_a_data_set_that_fails_stops_only_its_own_runs():
    assert Fake(failing={"prepare@x"}).schedule().skipped == {"train@a", "evaluate@a", "publish"}


def test_the_closing_stages_do_without_runs_that_were_left_out():
    fake = Fake(limit=3)
    fake.schedule({"prepare@x", "prepare@y", "plan", "train@a", "evaluate@a", "best", "report", "track"})
    assert fake.ran[2:] == ["plan", "train@a", "evaluate@a", "best", "report", "track"]
    assert fake.forced == ["best", "report", "track"]


def test_an_interruption_stops_the_stages_beside():
    def during(stage):
        if stage.name == "train@b":
            raise KeyboardInterrupt
        if stage.name == "train@a":
            told.append(fake.stopping.wait(60))

    told, fake = [], Fake(limit=2, during=during)
    with pytest.raises(KeyboardInterrupt):
        fake.schedule()
    assert told == [True]
    assert sorted(fake.ran) == ["plan", "prepare@x", "prepare@y", "train@a", "train@b"]


def test_a_later_call_repeats_only_the_closing_stages():
    fake = Fake(failing={"train@c"})
    fake.schedule({"prepare@x", "prepare@y", "plan", "train@a", "evaluate@a", "train@c", "best", "report"})
    fake.ran.clear()
    fake.schedule()
    assert fake.ran == ["train@b", "evaluate@b", "best", "report", "track", "publish"]
    assert fake.forced == ["best", "report"]


def test_a_stage_that_is_stopped_when_the_time_is_spent_has_not_failed():
    def during(stage):
        if stage.name == "train@a":
            fake.stopping.wait(60)
            raise StageStopped

    fake = Fake(during=during)
    fake.schedule({"prepare@x", "prepare@y", "plan"})
    assert not fake.scheduler.run(GRAPH, seconds=0.1)
    progress = fake.schedule({"best", "report"})
    assert (progress.failed, progress.skipped) == ({}, set())
    assert fake.ran[3:] == ["train@a", "best", "report"]
