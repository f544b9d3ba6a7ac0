"""DVC's part in a stage, in this process, on a pipeline of shell commands."""

import json
import os
import shutil
import subprocess

import pytest

from headtohead.errors import UserError
from headtohead.orchestration import step
from headtohead.orchestration.exits import Exit, Passing
from headtohead.orchestration.graph import Staleness, read_graph

PIPELINE = """\
stages:
  last: {cmd: cp second.txt last.txt, deps: [second.txt], outs: [last.txt]}
  first: {cmd: head -n 1 input.txt > first.txt && sh hook, deps: [input.txt], outs: [first.txt]}
  second:
    foreach: [one]
    do: {cmd: cp first.txt second.txt && echo >> count, deps: [first.txt], outs: [second.txt]}
"""
ALL = ["first", "second@one", "last"]


@pytest.fixture
def toy(empty, monkeypatch):
    monkeypatch.chdir(empty)
    (empty / "dvc.yaml").write_text(PIPELINE)
    (empty / "input.txt").write_text("a\nb\n")
    (empty / "hook").touch()
    return empty


def reproduce(folder):
    graph, staleness, ran = read_graph(folder), Staleness(folder), []
    for name, stage in graph.items():
        if staleness.of(stage, graph) and step.main("run", name) == Exit.DONE:
            ran.append(name)
            staleness.doubt(one for one in graph if name in graph[one].before)
    return ran


def test_only_what_is_stale_runs_and_dvc_agrees(toy, run):
    assert reproduce(toy) == ALL
    assert reproduce(toy) == []
    (toy / "input.txt").write_text("a\nchanged, but not its first line\n")
    assert reproduce(toy) == ["first"]
    (toy / "input.txt").write_text("new\n")
    assert reproduce(toy) == ALL
    assert (toy / "last.txt").read_text() == "new\n"
    assert "up to date" in run(toy, "dvc", "status")


def test_a_deleted_cache_and_files_that_a_kill_cut_short_repeat_no_work(toy):
    reproduce(toy)
    (toy / ".dvc" / "tmp" / "rwlock").write_text("")
    (toy / "dvc.lock").write_text((toy / "dvc.lock").read_text().partition("md5:")[0] + "md")
    assert reproduce(toy) == ALL
    assert (toy / ".headtohead" / "dvc.lock.damaged").exists()
    shutil.rmtree(toy / ".dvc" / "cache")
    assert reproduce(toy) == []
    assert (toy / "count").read_text() == "\n"


def test_an_input_edited_while_its_stage_runs_is_not_taken_for_used(toy):
    (toy / "hook").write_text("echo edited > input.txt; : > hook")
    with pytest.raises(Passing, match=r"input\.txt changed while the stage ran"):
        step.main("run", "first")
    assert reproduce(toy) == ALL
    assert (toy / "last.txt").read_text() == "edited\n"


@pytest.mark.parametrize(("hook", "code"), [("exit 2", 2), ("exit 3", 1), ("kill -9 $$", 137)])
def test_the_exit_code_tells_a_mistake_from_a_kill(toy, hook, code):
    (toy / "hook").write_text(hook)
    assert step.main("run", "first") == code


def claim(folder, pid):
    claims = {"write": {str(folder / "first.txt"): {"pid": pid, "cmd": "dvc repro"}}}
    (folder / ".dvc" / "tmp").mkdir(exist_ok=True)
    (folder / ".dvc" / "tmp" / "rwlock").write_text(json.dumps(claims))


def test_it_waits_for_a_stage_that_another_command_has(toy, monkeypatch, capsys):
    with subprocess.Popen(["sleep", "600"]) as other:
        claim(toy, other.pid)
        monkeypatch.setattr(step.time, "sleep", lambda _: (other.kill(), other.wait()))
        try:
            assert step.main("run", "first") == Exit.DONE
        finally:
            other.kill()
    assert "Waiting for it" in capsys.readouterr().err


def test_a_claim_from_before_a_restart_holds_nothing_up(toy, monkeypatch):
    claim(toy, os.getppid())
    os.utime(toy / ".dvc" / "tmp" / "rwlock", (0, 0))
    assert step.run(toy, "first", force=False) == Exit.DONE


def test_a_slip_in_the_pipelines_yaml_is_named_by_its_line(empty):
    (empty / "dvc.yaml").write_text("stages:\n  one:\n    cmd: a: b\n")
    with pytest.raises(UserError, match=r"dvc\.yaml.*at line 3$"):
        read_graph(empty)


def test_a_pipeline_that_dvc_cannot_read_is_a_users_mistake(empty, edit):
    edit(empty / "params.yaml", "runs:", "ruins:")
    with pytest.raises(UserError, match=r"(?s)DVC can't read the pipeline.*runs"):
        read_graph(empty)
