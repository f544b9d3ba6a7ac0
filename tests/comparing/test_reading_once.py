"""`compare` reads the file once, and does the `prepare` stage with those rows."""

from contextlib import chdir

import pytest
from tickets import questions, save, tickets, workspace_for

from headtohead import stages
from headtohead.comparing import preparing
from headtohead.comparing.options import Files, Options
from headtohead.data.intake import ReadOptions


@pytest.mark.parametrize("kind", ["folds", "ready-made", "questions", "numbers"])
def test_the_rows_that_compare_has_read_are_prepared_as_the_stage_would(tmp_path, kind):
    rows = [[*row, "ab"[at % 2]] for at, row in enumerate([*tickets(80, several=True), *tickets(5, noise=1)])]
    files, options = (
        Files(save(tmp_path / "a.csv", rows, ("Body", "topic", "channel"))),
        {"slice": ["channel"]},
    )
    if kind == "ready-made":
        files, options = (
            Files(files.path, test=save(tmp_path / "b.csv", tickets(30, start=70))),
            {"max_rows": 90},
        )
    elif kind == "questions":
        files, options = Files(save(tmp_path / "a.csv", questions(40), ("context", "question", "answer"))), {}
    elif kind == "numbers":
        numbered = [[text, at % 3] for at, (text, _) in enumerate(tickets(60))]
        files, options = Files(save(tmp_path / "a.csv", numbered, encoding="utf-16")), {"folds": 1}
    proposal = preparing.Proposal(out := tmp_path / "exp", files, Options(methods=["linear"], **options))
    proposal.write()

    def prepared():
        return {path.name: path.read_bytes() for path in (out / "data/prepared/a").iterdir()}

    with chdir(out):
        stages.download("a")
        assert proposal.shortcuts()["prepare@a"]()
        by_compare = prepared()
        stages.prepare("a")
        assert prepared() == by_compare

        save(files.path, tickets(70))
        stages.download("a")
        assert not proposal.shortcuts()["prepare@a"]()


def test_a_later_question_reads_a_changed_file_once_and_as_params_yaml_says(tmp_path, edit, capsys):
    def save_rows(count):
        rows = [
            [*row, "ab"[at % 2], "xyz"[at % 3]] for at, row in enumerate([*tickets(count), ["", "login"]])
        ]
        return save(tmp_path / "a.csv", rows, ("body", "topic", "channel", "region"))

    out = workspace_for(save_rows(60), slice=["channel"], read=ReadOptions(label="topic"))
    edit(out / "params.yaml", "split_seed: 0", "split_seed: 7")
    proposal = preparing.Proposal(out, Files(save_rows(90)), Options(methods=["linear"], slice=["region"]))
    proposal.write()

    def prepared_by(prepare):
        capsys.readouterr()
        prepare()
        return capsys.readouterr(), {path.name: path.read_bytes() for path in out.glob("data/prepared/a/*")}

    with chdir(out):
        stages.download("a")
        by_compare = prepared_by(proposal.shortcuts()["prepare@a"])
        assert "slices.json" in by_compare[1]
        assert by_compare == prepared_by(lambda: stages.prepare("a"))
