"""`headtohead.compare`, and the example notebook in a real kernel."""

from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient
from tickets import save, tickets

import headtohead
from headtohead.comparing import ladder
from headtohead.files import read_jsonl, write_text

NOTEBOOK = Path(__file__).parents[2] / "docs" / "compare.ipynb"


def test_the_example_notebook_runs(tmp_path):
    rows = [[text, label.replace("login", "<b>login")] for text, label in tickets(140, noise=0.2)]
    save(tmp_path / "tickets.csv", rows, ("text", "category"))
    notebook = nbformat.read(NOTEBOOK, 4)
    (parameters,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ()))
    parameters.source = 'SOURCE, ROWS, OPTIONS = "tickets.csv", 120, {"methods": "linear", "folds": 2}'
    check = """
assert result.verdicts.loc[0, ["baseline", "candidate", "role"]].tolist() == ["bayes", "linear", "main"]
assert list(result.scores.index) == ["linear", "bayes"] and result.scores["accuracy"].between(70, 95).all()
assert (result.model.predict(new["text"])["label"] == new["category"]).mean() > 0.7
"""
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    (shown,) = (one.data["text/html"] for one in notebook.cells[4].outputs if "data" in one)
    assert "Linear is the best of our models" in shown
    assert "<th>weighted_f1</th>" in shown


@pytest.fixture
def asked(tmp_path, monkeypatch):
    """`asked(...)` gives what `headtohead.compare` hands to the command's code."""

    def stop(files, options, out, quiet, unsaved):
        for path, text in unsaved.items():
            write_text(path, text)
        raise StopIteration(files, options, out)

    def asked(*arguments, **options):
        with pytest.raises(StopIteration) as stopped:
            headtohead.compare(*arguments, **options)
        return stopped.value.args

    monkeypatch.setattr(ladder, "compare", stop)
    monkeypatch.chdir(tmp_path)
    return asked


def test_lists_frames_and_paths_are_taken(asked):
    texts, labels = map(list, zip(*tickets(20), strict=True))
    files, _, out = asked(texts, label=labels)
    assert [[row["text"], row["label"]] for row in read_jsonl(files.path)] == tickets(20)
    assert asked(pd.DataFrame({"text": texts, "label": labels}))[2] == out
    assert asked(texts[1:], label=labels[1:])[2] != out
    files, options, out = asked("some/tickets.csv", text="body", encoder="one", group="customer")
    assert (files.path, out) == (Path("some/tickets.csv"), Path("tickets"))
    assert (options.encoder, options.read.text, options.read.group) == (["one"], "body", "customer")


def test_a_series_of_answers_goes_by_its_index(asked):
    rows = pd.DataFrame(tickets(20), columns=["body", "topic"], index=range(100, 120))
    _, options, _ = asked(rows, against={"old": rows["topic"][::-1][:15]})
    given = [[row["text"], row["prediction"]] for row in read_jsonl(Path(options.against["old"]))]
    assert given == tickets(15, start=5)


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"minuets": 1}, "Did you mean 'minutes'"),
        ({"label": ["a"]}, "2 texts and 1 labels"),
        ({"folds": 0}, "folds"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, options, told):
    with pytest.raises(headtohead.UserError, match=told):
        headtohead.compare(["one", "two"], out=tmp_path / "exp", **options)
    assert not (tmp_path / "exp").exists()
