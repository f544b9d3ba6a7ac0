import os
import sys

import pytest

from headtohead.errors import UserError
from headtohead.orchestration.repro import Repro

PIPELINE = """\
stages:
  last: {cmd: cp second.txt last.txt, deps: [second.txt], outs: [last.txt]}
  first: {cmd: head -n 1 input.txt > first.txt, deps: [input.txt], outs: [first.txt]}
  second:
    foreach: [one]
    do:
      cmd: cp first.txt second.txt && python3 -c 'import sys; print(sys.prefix)'
      deps: [first.txt]
      outs: [second.txt]
"""


def reproduce(folder):
    repro, ran, lines = Repro(folder), [], []
    for stage in repro.stages():
        if repro.may_be_stale(stage):
            repro.run(stage, lines.append)
            ran.append(stage)
    return ran, lines


def test_only_what_dvc_finds_stale_is_run(empty, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    (empty / "dvc.yaml").write_text(PIPELINE)
    (empty / "input.txt").write_text("a\nb\n")
    order = [("first", []), ("second@one", ["first"]), ("last", ["second@one"])]
    assert list(Repro(empty).stages().items()) == order
    ran, lines = reproduce(empty)
    assert ran == ["first", "second@one", "last"]
    assert sys.prefix in lines
    assert not any("git add" in line for line in lines)
    assert reproduce(empty)[0] == []

    (empty / "input.txt").write_text("a\nchanged, but not its first line\n")
    assert reproduce(empty)[0] == ["first"]
    (empty / "input.txt").write_text("new\n")
    assert reproduce(empty)[0] == ["first", "second@one", "last"]
    assert (empty / "last.txt").read_text() == "new\n"


def test_a_pipeline_that_dvc_cannot_read_is_a_users_mistake(empty, edit):
    edit(empty / "params.yaml", "runs:", "ruins:")
    with pytest.raises(UserError, match=r"(?s)DVC can't read the pipeline.*runs"):
        Repro(empty).stages()
