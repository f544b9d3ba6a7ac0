"""`predict --out` replaces its own earlier output, and nothing that would be lost."""

import pytest
from tickets import save, tickets


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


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
def test_an_empty_file_and_an_earlier_output_are_replaced(command, linear, tmp_path, suffix):
    (out := tmp_path / f"out{suffix}").touch()
    for count in (3, 4):
        code, _, err = command("predict", linear, save(tmp_path / "a.csv", tickets(count)), "--out", out)
        assert code == 0
        assert f"Wrote {count} rows" in err


def test_any_other_file_stays(command, linear, new, tmp_path):
    assert_refused(command, linear, new, new, "the file being read")
    (link := tmp_path / "link.csv").symlink_to(new)
    assert_refused(command, linear, new, link, "the file being read")
    assert_refused(command, linear, new, save(tmp_path / "labelled.csv", tickets(9)), "not an earlier output")
    (damaged := tmp_path / "damaged.xlsx").write_bytes(b"PK\x03\x04 and no more")
    assert_refused(command, linear, new, damaged, "not an earlier output")


def test_predictions_that_were_corrected_stay_and_so_does_a_file_in_their_form(
    command, linear, new, tmp_path
):
    out = tmp_path / "out.csv"
    command("predict", linear, new, "--out", out)
    out.write_bytes(out.read_bytes().replace(b"billing", b"login") + b"\n")
    assert_refused(command, linear, new, out, "edited since")
    rows = [[*row, 0.9] for row in tickets(9)]
    labelled = save(tmp_path / "labelled.csv", rows, ("text", "label", "confidence"))
    assert_refused(command, linear, new, labelled, "not an earlier output")
