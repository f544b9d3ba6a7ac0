"""`predict --out` replaces its own earlier output, and nothing that would be lost."""

import shutil

import pytest
from inprocess import reproduce
from tickets import save, tickets, workspace_for


@pytest.fixture
def new(tmp_path):
    return save(tmp_path / "new.csv", tickets(5))


def assert_refused(command, model, file, out, reason):
    before = out.read_bytes()
    code, _, err = command("predict", model, file, "--out", out)
    assert code == 2
    assert reason in err
    assert out.read_bytes() == before


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".jsonl"])
@pytest.mark.parametrize("header", [("body", "topic"), ("body", "label"), ("body", "confidence")])
def test_an_empty_file_and_an_earlier_output_are_replaced(command, linear, tmp_path, suffix, header):
    (out := tmp_path / f"out{suffix}").touch()
    for count in (3, 4):
        code, _, err = command(
            "predict", linear, save(tmp_path / "a.csv", tickets(count), header), "--out", out
        )
        assert code == 0
        assert f"Wrote {count} rows" in err


def test_any_other_file_stays(command, linear, new, tmp_path):
    assert_refused(command, linear, new, new, "the file being read")
    (link := tmp_path / "link.csv").symlink_to(new)
    assert_refused(command, linear, new, link, "the file being read")
    assert_refused(command, linear, new, save(tmp_path / "labelled.csv", tickets(9)), "not an earlier output")
    (damaged := tmp_path / "damaged.xlsx").write_bytes(b"PK\x03\x04 and no more")
    assert_refused(command, linear, new, damaged, "not an earlier output")


def test_corrected_predictions_that_a_workspace_trains_on_stay(command, new, tmp_path):
    rows = [[*row, 0.9] for row in tickets(60)]
    file = save(tmp_path / "data/corrected.csv", rows, ("text", "label", "confidence"))
    reproduce(far := workspace_for(file, out=tmp_path / "far"), "best")
    assert_refused(command, far / "models/best", new, file, f"a file that {far} trains on")

    model = shutil.copytree(far / "models/best", tmp_path / "copy")
    assert_refused(command, model, new, far / "data/raw/corrected/main.csv", f"a file that {far} stores")
    predictions = far / "results/corrected-linear-s1/predictions.jsonl"
    assert_refused(command, model, new, predictions, "not an earlier output")
    beside = workspace_for(file)
    assert_refused(command, model, new, file, f"a file that {beside} trains on")
