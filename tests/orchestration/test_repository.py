"""Each thing that we ask of DVC's internals, on a pipeline of shell commands."""

import json
import os
import re
import shutil
import subprocess
from contextlib import chdir
from functools import partial
from pathlib import Path

import pytest
from dvc.repo import Repo

import headtohead
from headtohead.errors import HeadToHeadError, UserError
from headtohead.orchestration.commands import run_command
from headtohead.orchestration.processes import Transient
from headtohead.orchestration.repository import Repository, default_remote, remote_file_system
from headtohead.orchestration.workers import Worker

PIPELINE = """\
stages:
  last: {cmd: cp second.txt last.txt, deps: [second.txt], params: [{methods.yaml: [a.b]}], outs: [last.txt]}
  first: {cmd: head -n 1 input.txt > first.txt && sh hook, deps: [input.txt], outs: [first.txt]}
  second:
    foreach: [one]
    do: {cmd: cp first.txt second.txt && echo >> count, deps: [first.txt], outs: [second.txt]}
"""
ALL = ["first", "second@one", "last"]


@pytest.fixture
def toy(empty):
    (empty / "dvc.yaml").write_text(PIPELINE)
    (empty / "methods.yaml").write_text("a: {b: [1e-5, 是], c: 1}")
    (empty / "input.txt").write_text("a\nb\n")
    (empty / "hook").touch()
    return empty


WORKER = Worker(Path("/"), {}, subprocess.PIPE)


@pytest.fixture(autouse=True, scope="module")
def worker_ended():
    yield
    WORKER.close()


def run_stage(repo, name):
    if (start := repo.begin(name)) == "begun":
        (command,) = repo.graph[name].commands
        WORKER.call(partial(run_command, command, repo.graph[name].folder, {}))
        repo.finish(name)
    return start


def reproduce(folder, wanted="begun", **more):
    with Repository(folder, **more) as repo:
        return [name for name in repo.graph if run_stage(repo, name) == wanted]


def status(folder):
    with chdir(folder), Repo() as repo:
        return repo.status()


def test_no_other_module_reaches_into_dvc():
    files = Path(headtohead.__file__).parent.rglob("*.py")
    inside = re.compile(r"^\s*(from|import) dvc(?!\.api|\.exceptions)", re.M)
    assert [file.name for file in files if inside.search(file.read_text("utf-8"))] == ["repository.py"]


def test_only_what_is_stale_runs_and_dvc_agrees(toy, edit):
    assert (reproduce(toy), reproduce(toy)) == (ALL, [])
    (toy / "input.txt").write_text("a\nchanged, but not its first line\n")
    assert reproduce(toy) == ["first"]
    (toy / "input.txt").write_text("new\n")
    assert reproduce(toy) == ALL
    assert (toy / "last.txt").read_text() == "new\n"
    edit(toy / "methods.yaml", "c: 1", "c: 2")
    assert reproduce(toy) == []
    edit(toy / "methods.yaml", "1e-5", "2e-5")
    edit(toy / "dvc.yaml", "sh hook", "sh ./hook")
    assert reproduce(toy) == ["first", "last"]
    assert status(toy) == {}


def test_we_and_dvc_restore_what_the_other_made(toy):
    def by_dvc(text):
        (toy / "input.txt").write_text(text)
        with chdir(toy), Repo() as repo:
            repo.reproduce()

    reproduce(toy)
    by_dvc("new\n")
    by_dvc("a\nb\n")
    (toy / "input.txt").write_text("new\n")
    assert reproduce(toy, "restored") == ALL
    assert ((toy / "last.txt").read_text(), (toy / "count").read_text()) == ("new\n", "\n\n")


def test_added_data_is_recorded_and_a_frozen_stage_is_left(toy, edit):
    with chdir(toy), Repo() as repo:
        repo.add("input.txt")
    reproduce(toy)
    edit(toy / "dvc.yaml", "last: {", "last: {frozen: true, ")
    (toy / "input.txt").unlink()
    (toy / "input.txt").write_text("new\n")
    assert reproduce(toy) == ["first", "second@one"]
    assert ((toy / "last.txt").read_text(), status(toy)) == ("a\n", {})


def test_a_deleted_cache_and_files_that_a_kill_cut_short_repeat_no_work(toy):
    reproduce(toy)
    (toy / ".dvc" / "tmp" / "rwlock").write_text("")
    whole = (toy / "dvc.lock").read_text()
    for cut in (whole.partition("md5:")[0] + "md", whole.partition("outs:")[0] + "outs:"):
        (toy / "dvc.lock").write_text(cut)
        assert reproduce(toy, "restored") == ALL
        assert (toy / ".headtohead" / "dvc.lock.damaged").read_text() == cut
    shutil.rmtree(toy / ".dvc" / "cache")
    assert reproduce(toy, "unchanged") == ALL


def test_an_input_edited_while_its_stage_runs_is_not_taken_for_used(toy):
    (toy / "hook").write_text("echo edited > input.txt; : > hook")
    with Repository(toy) as repo:
        with pytest.raises(Transient, match=r"input\.txt changed while the stage ran"):
            run_stage(repo, "first")
        assert run_stage(repo, "first") == "begun"
    assert (toy / "first.txt").read_text() == "edited\n"


@pytest.mark.parametrize(
    ("hook", "kind"), [("exit 2", UserError), ("exit 3", HeadToHeadError), ("kill -9 $$", Transient)]
)
def test_a_failure_has_its_kind_and_never_gets_the_old_output_back(toy, hook, kind):
    reproduce(toy)
    (toy / "input.txt").write_text("new\n")
    (toy / "hook").write_text(hook)
    with Repository(toy) as repo:
        for _ in range(2):
            with pytest.raises(HeadToHeadError) as failure:
                run_stage(repo, "first")
            assert failure.type is kind
    assert "first" in status(toy)


def test_a_missing_input_is_a_mistake_unless_the_stage_is_forced(toy):
    with Repository(toy) as repo:
        with pytest.raises(UserError, match=r"second\.txt"):
            repo.begin("last")
        assert repo.begin("last", force=True) == "begun"
        repo.finish("last")
    assert "last:" in (toy / "dvc.lock").read_text()


def test_dvc_keeps_off_a_stage_that_has_begun(toy, run):
    with Repository(toy) as repo:
        repo.begin("first")
        assert "is busy" in run(toy, "dvc", "repro", "first", ok=False)


def claim(folder, pid):
    claims = {"write": {str(folder / "first.txt"): {"pid": pid, "cmd": "dvc repro"}}}
    (folder / ".dvc" / "tmp").mkdir(exist_ok=True)
    (folder / ".dvc" / "tmp" / "rwlock").write_text(json.dumps(claims))


def test_it_waits_for_a_stage_that_another_command_has(toy, capsys):
    with subprocess.Popen(["sleep", "600"]) as other:
        claim(toy, other.pid)
        try:
            assert reproduce(toy, pause=lambda: (other.kill(), other.wait())) == ALL
        finally:
            other.kill()
    assert "Waiting for it" in capsys.readouterr().err


def test_a_claim_from_before_a_restart_holds_nothing_up(toy):
    claim(toy, os.getppid())
    os.utime(toy / ".dvc" / "tmp" / "rwlock", (0, 0))
    assert reproduce(toy, pause=pytest.fail) == ALL


def test_a_slip_in_the_pipelines_yaml_is_named_by_its_line(empty):
    (empty / "dvc.yaml").write_text("stages:\n  one:\n    cmd: a: b\n")
    with pytest.raises(UserError, match=r"dvc\.yaml.*at line 3$"):
        Repository(empty)


def test_a_pipeline_that_dvc_cannot_read_is_a_users_mistake(empty, edit):
    edit(empty / "params.yaml", "runs:", "ruins:")
    with pytest.raises(UserError, match=r"(?s)DVC can't read the pipeline.*runs"):
        Repository(empty)


def test_home_and_a_worker_open_the_same_remote(empty, tmp_path):
    assert default_remote(empty) is None
    (empty / ".dvc" / "config").write_text("[core]\n remote = team\n['remote \"team\"']\n url = ../../kept\n")
    name, options = default_remote(empty)
    assert {remote_file_system(name, one)[1] for one in (empty, options)} == {str(tmp_path / "kept")}
