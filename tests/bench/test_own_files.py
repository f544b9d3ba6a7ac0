"""The comparison with peers, with the one peer that needs nothing beyond our own libraries."""

import json
import sys
from pathlib import Path

import pytest
from tickets import save, tickets

from headtohead.bench import own_files, table
from headtohead.errors import UserError


def test_a_peer_is_scored_on_rows_that_it_never_saw_and_a_run_resumes(tmp_path, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.setattr(own_files, "CONTENDERS", ("tfidf",))
    save(tmp_path / "sets/a/file.csv", tickets(40))
    fresh = tickets(30, start=40)
    fresh[:6] = [[text, "login" if label != "login" else "billing"] for text, label in fresh[:6]]
    save(tmp_path / "sets/a/fresh.csv", fresh)
    bench = own_files.Bench(tmp_path / "sets", tmp_path / "out", Path(sys.executable), own_files.PeerLimits())

    results = bench.run(None, None)
    assert results["a"]["tfidf"]["score"] == pytest.approx(80, abs=2)  # It misses the six wrong labels.
    problem = json.loads((tmp_path / "out/a/tfidf/problem.json").read_bytes())
    assert (len(problem["targets"]), problem["fresh"]) == (40, [text for text, _ in fresh])
    assert bench.run(None, None) == results

    results["a"]["tfidf"] |= {"score": 80, "seconds": 7, "idle": True}
    assert "80.0 (7 s)" in table.of_own_files(results)
    results["a"]["tfidf"]["idle"] = False
    assert "7 s" not in table.of_own_files(results)
    with pytest.raises(UserError, match="Did you mean 'tfidf'"):
        bench.run(None, ["tf-idf"])


def test_the_docs_give_the_scores_of_the_stored_run():
    docs = Path(__file__).parents[2] / "docs"
    sets, page = json.loads((docs / "results/own-files.json").read_bytes())["sets"], docs / "performance.md"
    lines = page.read_text("utf-8").splitlines()
    for contender in {name for figures in sets.values() for name in figures}:
        row = [sets[name].get(contender) for name in sorted(sets)]
        cells = " | ".join(f"{one['score']:.1f}" if one else "not run" for one in row)
        assert any(line.startswith(f"| `{contender}`") and line.endswith(f"| {cells} |") for line in lines)
