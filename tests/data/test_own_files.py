"""A user's file as a data set of params.yaml."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
from inprocess import reproduce
from tickets import save, tickets, workspace_for

from headtohead import stages
from headtohead.data.prepared import Prepared
from headtohead.errors import UserError
from headtohead.experiment.settings.experiment import Experiment
from headtohead.pipeline import own_files


def prepared(folder, name="tickets"):
    reproduce(folder, "prepare")
    return Prepared(folder / "data/prepared" / name)


def rows(data):
    return sum(split.rows for split in data.card.splits.values())


def refusal(folder, capsys, code=2):
    with pytest.raises(SystemExit) as raised:
        prepared(folder)
    assert raised.value.code == code
    return capsys.readouterr().err.splitlines()[-1]


@pytest.fixture
def project(tmp_path):
    """A folder with tickets.csv, and a workspace `exp` that names it by a relative path."""
    with chdir(save(tmp_path / "project/tickets.csv", tickets(60)).parent):
        workspace_for(Path("tickets.csv"))
    return tmp_path / "project"


def test_the_same_rows_saved_in_another_way_or_place_prepare_the_same_files(project, edit):
    before = {path.name: path.read_bytes() for path in prepared(project / "exp").folder.iterdir()}
    save(project / "renamed.txt", tickets(60), header=("Body ", "TOPIC"), encoding="utf-16")
    edit(project / "exp/params.yaml", "tickets.csv", "renamed.txt")
    assert {path.name: path.read_bytes() for path in prepared(project / "exp").folder.iterdir()} == before
    assert [path.name for path in (project / "exp/data/raw/tickets").iterdir()] == ["main.txt"]


def test_renaming_a_column_or_asking_for_a_slice_retrains_nothing(project, edit, run):
    folder, stage = project / "exp", "train@tickets-linear-s1"
    run(folder, "dvc", "repro", stage)
    before = (folder / "trained/tickets-linear-s1/training.json").read_bytes()  # It holds the time taken.
    header = ("message", "topic", "channel")
    save(project / "tickets.csv", [[*row, "web"] for row in tickets(60)], header=header)
    edit(folder / "params.yaml", "text: body", "text: message")
    edit(folder / "params.yaml", "source: file", "source: file\n    slices: [channel]")
    run(folder, "dvc", "repro", "report")
    assert next(Prepared(folder / "data/prepared/tickets").records("test"))["slices"] == {"channel": "web"}

    # Other values in that column alone change no result, and yet the report must show them.
    save(project / "tickets.csv", [[*row, "phone"] for row in tickets(60)], header=header)
    run(folder, "dvc", "repro", "report")
    assert "phone" in (folder / "reports/tables/slices-tickets-column-1.csv").read_text(encoding="utf-8")
    assert (folder / "trained/tickets-linear-s1/training.json").read_bytes() == before


def test_a_workspace_survives_being_moved_with_its_file_or_without_it_but_fails_once_the_file_is_gone(
    project, capsys, edit
):
    prepared(project / "exp")
    together = project.rename(project.with_name("moved"))
    save(together / "tickets.csv", tickets(70))
    assert rows(prepared(together / "exp")) == 70
    assert "is gone" not in capsys.readouterr().err

    alone = (together / "exp").rename(project.with_name("alone"))
    save(together / "tickets.csv", tickets(80))
    assert rows(prepared(alone)) == 80
    assert "where it last was" in capsys.readouterr().err

    shutil.rmtree(together)
    assert "../tickets.csv is gone" in refusal(alone, capsys)
    edit(alone / "params.yaml", "../tickets.csv", "data/raw/tickets/main.csv")
    assert rows(prepared(alone)) == 80


def test_the_users_files_in_the_raw_folder_stay(project, edit):
    raw = project / "exp/data/raw/tickets"
    prepared(project / "exp")
    mine = [save(raw / name, tickets(5)) for name in ("last-month.csv", "test.csv", "exports/a.csv")]
    edited_copy = save(raw / "main.csv", tickets(61)).read_bytes()
    assert rows(prepared(project / "exp")) == 60
    assert (project / "exp/rescued/data/raw/tickets/main.csv").read_bytes() == edited_copy

    # The file itself may lie there too, even under the name of a copy.
    for before, name in [("../tickets.csv", "main.txt"), ("data/raw/tickets/main.txt", "mine.tsv")]:
        mine.append(save(raw / name, tickets(70)))
        edit(project / "exp/params.yaml", before, f"data/raw/tickets/{name}")
        with chdir(project / "exp"):
            stages.download("tickets")
    assert all(path.exists() for path in mine)
    assert not (raw / "main.csv").exists()


def test_a_wrong_path_is_refused_though_there_is_an_older_copy(project, edit, capsys):
    prepared(project / "exp")
    edit(project / "exp/params.yaml", "tickets.csv", "ticket.csv")
    said = refusal(project / "exp", capsys)
    assert "datasets.tickets.path" in said
    assert "ticket.csv doesn't exist" in said


def test_an_edit_after_the_copy_waits_for_the_next_run(project):
    with chdir(project / "exp"):
        stages.download("tickets")
        save(project / "tickets.csv", tickets(90))
        stages.prepare("tickets")
    assert rows(Prepared(project / "exp/data/prepared/tickets")) == 60
    assert rows(prepared(project / "exp")) == 90


def test_an_edit_during_the_copy_gives_the_new_file_or_an_error(project, monkeypatch, capsys):
    def copy_and_edit(source, target):
        target.write_bytes(source.read_bytes()[: 100 if sizes else None])
        if sizes:
            save(source, tickets(sizes.pop()))

    monkeypatch.setattr(own_files.shutil, "copyfile", copy_and_edit)
    sizes = [75]
    assert rows(prepared(project / "exp")) == 75
    save(project / "tickets.csv", tickets(76))
    sizes = list(range(80, 99))
    assert "keeps changing" in refusal(project / "exp", capsys, code=1)
    assert (project / "exp/data/raw/tickets/main.csv").read_text().count("\n") == 76


@pytest.mark.parametrize(
    ("content", "header", "told"),
    [
        (tickets(60), ("body", "kind"), "keys of datasets.tickets.read"),
        (tickets(2), ("body", "topic"), "no row falls in"),
        ([[text, "same"] for text, _ in tickets(60)], ("body", "topic"), "'same' is the only label"),
    ],
)
def test_a_file_that_went_bad_is_named_and_not_its_copy(project, capsys, content, header, told):
    save(project / "tickets.csv", content, header)
    said = refusal(project / "exp", capsys)
    assert said.startswith("error: ../tickets.csv")
    assert told in said


def test_ready_made_splits_are_kept_and_their_problems_reach_the_report(tmp_path):
    train = save(tmp_path / "train.csv", tickets(60))
    dev = save(tmp_path / "dev.csv", tickets(20, start=60))
    test = save(tmp_path / "test.csv", [*tickets(30, start=79), ["<b>Where is my prize?", "<i>prizes"]])
    folder = workspace_for(train, dev=dev, test=test)
    assert reproduce(folder, "report")["train-linear-s1"].result.per_label["<i>prizes"].recall == 0
    card = json.loads((folder / "data/prepared/train/dataset.json").read_bytes())
    assert [split["rows"] for split in card["splits"].values()] == [60, 20, 31]
    page = (folder / "reports/index.html").read_text("utf-8")
    assert "dev.csv line 21 and test.csv line 2" in page
    assert "Labels missing from training" in page
    assert "<i>prizes" not in page


def test_max_rows_keeps_whole_groups_and_each_files_share(tmp_path):
    def grouped(name, count, start):
        content = [[*row, f"{name}{at // 4}"] for at, row in enumerate(tickets(count, start=start))]
        return save(tmp_path / f"{name}.csv", content, ("body", "topic", "group"))

    folder = workspace_for(grouped("tickets", 400, 0), test=grouped("test", 100, 400), max_rows=200)
    splits = prepared(folder).card.splits
    assert (splits["train"].rows + splits["dev"].rows, splits["test"].rows) == (160, 40)
    assert all(split.rows == 4 * split.groups for split in splits.values())


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("max_rows", "max_row", "datasets.tickets: unknown key 'max_row'. Did you mean 'max_rows'?"),
        ("    task: classify\n", "", "datasets.tickets: 'task' is missing."),
        ("text: body", "txt: body", "datasets.tickets.read: unknown key 'txt'. Did you mean 'text'?"),
        ("comparisons: []", "best: ticket", "Did you mean 'tickets'?"),
        ("tickets-linear-s1:", "best:", "models/best is kept for the best model"),
    ],
)
def test_a_mistake_in_the_entry_is_named(project, edit, old, new, told):
    edit(project / "exp/params.yaml", old, new)
    with pytest.raises(UserError) as raised:
        Experiment.read(project / "exp")
    assert told in str(raised.value)
