"""What `compare` refuses, and that a refusal leaves the folder as it was."""

import pandas as pd
import pytest
from asking import ask, describe_encoder
from inprocess import reproduce
from tickets import tickets, workspace_for

import headtohead
from headtohead.comparing import ladder
from headtohead.comparing.options import Files, Options, asks_anew, require_ours
from headtohead.data.intake import ReadOptions
from headtohead.errors import UserError
from headtohead.experiment.settings.experiment import Experiment


def test_a_question_that_the_stages_refuse_leaves_the_workspace_as_it_was(file, tmp_path):
    first = ask(file, methods=["bert-thre"], encoder=[describe_encoder(tmp_path / "bert")])
    reproduce(out := file.parent / "exp", "plan")
    watched = [out / "params.yaml", out / ".headtohead/compare.json", *out.glob(".headtohead/plan/*.json")]
    before = [path.read_bytes() for path in watched]
    with pytest.raises(UserError, match="reads at most 512"):
        ladder.compare(Files(file), Options(methods=["bert-thre"], vary={"max_length": [256, 600]}), out)
    assert Experiment.read(out) == first
    assert [path.read_bytes() for path in watched] == before


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"methods": ["bert-lstn"]}, "Did you mean 'bert-lstm'"),
        ({"methods": ["multi-task"]}, "multi-task can't learn multilabel data"),
        ({"methods": ["bert-lstm"], "layers": 2}, "bert-lstm fuses 3 layers.* --layers"),
        ({"max_length": 600}, "reads at most 512 tokens.* --max-length"),
        ({"encoder": ["."]}, "--encoder: .* can't be used"),
        ({"encoder": ["./nowhere/bert"]}, "there is no folder"),
        ({"encoder": ["cnn"]}, "takes a Transformer"),
        ({"read": ReadOptions(label="none")}, "Training needs labels"),
        ({"vary": {"epoch": [1, 2]}}, "Did you mean 'epochs'"),
        ({"vary": {"epochs": [1, "many"]}}, "--vary: epochs: should be a valid integer"),
        ({"vary": {"epochs": [2, 2]}}, "all the same"),
        ({"folds": 20, "max_rows": 18}, "too few different texts"),
    ],
)
def test_a_refused_command_leaves_no_folder(file, options, told, tmp_path_factory, monkeypatch):
    # The stages run in other processes, which would ask the real hub for an encoder.
    monkeypatch.chdir(tmp_path_factory.mktemp("empty"))
    options = {"encoder": [describe_encoder(tmp_path_factory.mktemp("bert"))]} | options
    with pytest.raises(UserError, match=told):
        ladder.compare(Files(file), Options(**options), file.parent / "exp")
    assert list(file.parent.iterdir()) == [file]


def test_a_refusal_spares_what_the_folder_held(file):
    (out := workspace_for(file)).joinpath("params.yaml").unlink()
    (out / "notes.txt").write_text("mine")
    with pytest.raises(UserError, match="too few"):
        ladder.compare(Files(file), Options(methods=["linear"], folds=20, max_rows=18), out)
    assert (out / "notes.txt").read_text() == "mine"
    assert not (out / "params.yaml").exists()


def test_a_folder_keeps_its_data_and_takes_other_questions(file):
    out, same = workspace_for(file), Options(methods=["linear"], read=ReadOptions(text="body"))
    assert not asks_anew(out, Files(file), same)
    assert not asks_anew(out, Files(file), Options())
    assert asks_anew(out, Files(file), Options(methods=["frozen"]))
    with pytest.raises(UserError, match="made with another --folds"):
        asks_anew(out, Files(file), Options(folds=5))
    with pytest.raises(UserError, match=r"was made for .*tickets.csv"):
        asks_anew(out, Files(file.with_name("other.csv")), same)
    for taken in (file.parent, file):
        with pytest.raises(UserError, match="not an empty folder"):
            require_ours(taken)
    moved = file.parent.rename(file.parent.with_name(f"{file.parent.name} moved"))
    assert not asks_anew(moved / "exp", Files(moved / file.name), same)


def frame_of(rows):
    return pd.DataFrame(rows, columns=["body", "topic"])


def test_a_refused_frame_leaves_no_folder(tmp_path):
    with pytest.raises(UserError, match="Did you mean 'topic'"):
        headtohead.compare(frame_of(tickets(60)), label="topik", out=tmp_path / "new" / "exp")
    assert not list(tmp_path.iterdir())


def test_a_refused_frame_does_not_replace_the_one_that_the_workspace_has(tmp_path, monkeypatch):
    def stop(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(ladder, "go_on", stop)
    with pytest.raises(KeyboardInterrupt):
        headtohead.compare(frame_of(tickets(60)), out=tmp_path, methods="linear")
    given = tmp_path / ".headtohead" / "given"
    before = (given / "data.jsonl").read_bytes()
    with pytest.raises(UserError, match="made for"):
        headtohead.compare(frame_of(tickets(30)), out=tmp_path, test=frame_of(tickets(20, start=30)))
    assert {path.name: path.read_bytes() for path in given.iterdir()} == {"data.jsonl": before}
