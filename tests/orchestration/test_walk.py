"""The order of work, with neither DVC nor Prefect."""

import threading

import pytest

from headtohead.errors import HeadToHeadError
from headtohead.orchestration.graph import Stage
from headtohead.orchestration.walk import Walk

EDGES = {
    "plan": [],
    "train@a": ["plan"],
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


class Fake:
    """Both the crew and the judge of what is stale."""

    def __init__(self, limit=1, fresh=(), failing=(), during=lambda stage: None):
        self.limit, self.fresh, self.failing, self.during = limit, fresh, failing, during
        self.ran, self.forced, self.most, self.halted = [], [], 0, threading.Event()

    def walk(self, chosen=GRAPH):
        return Walk(GRAPH, set(chosen), self, self).to_the_end(self.halted.set)

    def has_room(self, stage, running):
        self.most = max(self.most, len(running))
        return len(running) < self.limit

    def run(self, stage, force):
        self.ran.append(stage.name)
        self.forced += [stage.name] * force
        self.during(stage)
        if stage.name in self.failing:
            raise HeadToHeadError("no")

    def pass_over(self, stage):
        assert stage.name in self.fresh

    def of(self, stage, others):
        return stage.name not in self.fresh

    def doubt(self, names):
        pass


def test_one_at_a_time_it_keeps_the_order_and_leaves_what_is_fresh():
    fake = Fake(fresh={"train@a", "report"})
    assert fake.walk().through == set(GRAPH)
    assert (fake.ran, fake.forced) == ([name for name in GRAPH if name not in fake.fresh], [])


def test_runs_go_side_by_side_up_to_the_limit():
    both = threading.Barrier(2, timeout=60)
    fake = Fake(limit=2, during=lambda stage: stage.name in ("train@a", "train@b") and both.wait())
    assert fake.walk().through == set(GRAPH)
    assert fake.most == 2
    assert all(fake.ran.index(one) < fake.ran.index(name) for name in GRAPH for one in EDGES[name])


def test_a_failed_run_stops_only_its_own_and_the_rest_is_summed_up():
    fake = Fake(failing={"train@a"}, fresh={"report"})
    tally = fake.walk()
    assert (set(tally.failed), tally.skipped) == ({"train@a"}, {"evaluate@a", "publish"})
    assert fake.forced == ["best", "report", "track"]
    assert "evaluate@b" in tally.through


def test_a_failure_that_all_runs_share_leaves_the_report_alone():
    fake = Fake(failing={"plan"})
    assert fake.walk().skipped == set(GRAPH) - {"plan"}
    assert fake.ran == ["plan"]


def test_the_closing_stages_do_without_runs_that_were_left_out():
    fake = Fake(limit=3, fresh={"best"})
    fake.walk({"plan", "train@a", "evaluate@a", "best", "report", "track"})
    assert fake.ran == ["plan", "train@a", "evaluate@a", "report", "track"]
    assert fake.forced == ["report", "track"]


def test_an_interruption_halts_the_stages_beside():
    def during(stage):
        if stage.name == "train@b":
            raise KeyboardInterrupt
        if stage.name == "train@a":
            fake.halted.wait(60)

    fake = Fake(limit=2, during=during)
    with pytest.raises(KeyboardInterrupt):
        fake.walk()
    assert fake.halted.is_set()
    assert sorted(fake.ran) == ["plan", "train@a", "train@b"]
