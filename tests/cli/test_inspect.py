import json
import os
import subprocess
import sys

import pytest
import typer

from headtohead.cli.inspect import inspect
from headtohead.errors import reported


@pytest.fixture
def run(capsys):
    """Run the command as `main` does. Gives the exit code, standard output and standard error."""
    app = typer.Typer()
    app.command()(inspect)

    def call(*arguments):
        with pytest.raises(SystemExit) as stop, reported():
            app([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return call


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "工单 1.csv"
    path.write_text("Tickets\nBody;Tags;Doc\n无法登录。;bug,login;d1\nIt is slow.;bug;d2\n", encoding="utf-8")
    return path


def test_says_what_it_chose_and_what_is_wrong(run, file):
    code, out, err = run(file)
    assert (code, err) == (0, "")
    words = " ".join(out.split())
    assert "CSV, utf-8, delimiter semicolon, header on line 2 rows 2 task multilabel" in words
    assert "text column 'Body' label column 'Tags', divided at ','" in words
    assert "not used 'Doc'" in words
    assert "'bug' 2 0 0" in words
    assert "- Empty split." in out


def test_rows_are_records_and_notes_are_warnings(run, file):
    code, out, err = run(file, "--rows", "--group", "doc")
    assert code == 0
    assert (
        out.splitlines()[0] == '{"id": "1", "text": "无法登录。", "labels": ["bug", "login"], "group": "d1"}'
    )
    assert err == f"warning: {file}: Left out as a title: line 1.\n"


def test_a_file_without_labels(run, file):
    assert run(file, "--rows", "--label", "none")[1].splitlines()[1] == '{"id": "2", "text": "It is slow."}'
    assert "rows 2 text column 'Body'" in " ".join(run(file, "--label", "none")[1].split())


def test_ready_made_files(run, file):
    assert "Same text across splits. 2 texts" in run(file, "--test", file)[1]


def test_a_users_text_stays_text(run, file):
    odd = "[red]\x1b[2J\x9b\u202e"
    file.write_text(f"text,label,{odd}\n{odd},{odd},x\n", encoding="utf-8")
    rows, summary, error = run(file, "--rows")[1], run(file)[1], run(file, "--text", "absent")[2]
    assert json.loads(rows)["text"] == odd
    for output in (rows, summary, error):
        assert "[red]" in output
        assert output.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--task", "multi-label"], "Did you mean 'multilabel'?"),
        (["--encoding", "hex"], "'hex' is no text encoding"),
        (["--encoding", "idna"], "'idna' is no text encoding"),
        (["--delimiter", "::"], "Give one sign"),
        (["--header", "2", "--no-header"], "contradict"),
        (["--header", "9"], "line 9: there are no column names"),
        (["--label", "tag"], "Did you mean 'Tags'?"),
        (["--rows", "--dev", "dev.csv"], "don't go with --rows"),
    ],
)
def test_a_mistake_exits_with_2_and_one_message(run, file, arguments, words):
    code, out, err = run(file, *arguments)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert words in err


def test_imports_nothing_heavy_and_writes_utf8_in_any_locale(file):
    script = (
        "import atexit, sys; from headtohead.cli.main import main; "
        "atexit.register(lambda: print({'torch', 'pandas', 'numpy', 'pyarrow'} & sys.modules.keys())); main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "inspect", file, "--rows"],
        env={**os.environ, "PYTHONIOENCODING": "ascii"},
        capture_output=True,
        check=True,
    )
    first, _, heavy = done.stdout.decode().splitlines()
    assert (json.loads(first)["text"], heavy) == ("无法登录。", "set()")
