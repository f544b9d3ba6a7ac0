from functools import cache
from pathlib import Path

import pytest

from headtohead.errors import UserError
from headtohead.precomputed import store
from headtohead.precomputed.pages import MARKED, refreshed
from headtohead.report.summary import summarise


@pytest.fixture
def folded(staged):
    staged.text = "不许外传"
    return staged.add(seeds={"bert-thre": 4, "bert-lstm": 4, "linear": 2}, folds=2).finish()


def figures(summary):
    found = [one.comparison for one in summary.verdicts]
    verdicts = [(one.verdict, one.difference, one.low, one.high) for one in found]
    return verdicts, {key: (one.estimates, one.per_label) for key, one in summary.methods.items()}


def test_runs_of_two_days_add_up_to_the_same_verdicts_and_hold_no_text(folded, tmp_path):
    whole, root, later = summarise(folded.save()), tmp_path / "studies", folded.root / "results"
    (later / "mine-bert-lstm-s4").rename(tmp_path / "aside")
    assert store.keep(folded.save(), root) == 9
    assert figures(store.read(root)) != figures(whole)

    (tmp_path / "aside").rename(later / "mine-bert-lstm-s4")
    folded.lose("mine-bert-thre-s1")
    store.keep(folded.save(), root)
    stored = store.read(root)
    assert figures(stored) == figures(whole) and stored.precomputed and not stored.outdated_note
    results = [result.model_dump_json() for one in stored.methods.values() for result in one.results]
    assert all("an abacus" in result for result in results)
    assert len(stored.methods["mine", "bert-lstm"].records[0].losses) == 36  # Of 90 steps.
    assert folded.text not in "".join(results) + (root / "study.json").read_text("utf-8")

    page = "Ours: <!-- score loan mine linear average -->1.00<!-- end -->."
    score = whole.methods["mine", "linear"].main.mean
    assert refreshed(page, lambda _: stored) == page.replace("1.00", f"{score:.2f}")


@pytest.mark.parametrize("first_look", ["a report", "the study"])
def test_a_further_look_keeps_its_correction(staged, tmp_path, first_look):
    root = tmp_path / "studies"
    staged.add(seeds={"bert-thre": 2, "bert-lstm": 2}).finish().report()
    if first_look == "the study":
        store.keep(staged.save(), root)
    staged.add(seeds={"bert-thre": 4, "bert-lstm": 4}).finish()
    second_look = summarise(staged.save()).verdicts[0].comparison
    if first_look == "the study":
        (staged.root / "looks.json").unlink()
    store.keep(staged.save(), root)
    stored = store.read(root).verdicts[0]
    assert "This is look 2" in stored.finding
    assert (stored.comparison.low, stored.comparison.high) == (second_look.low, second_look.high)


def test_runs_of_another_experiment_are_not_mixed_in(folded, tmp_path):
    store.keep(folded.save(), tmp_path / "studies")
    folded.params["training"]["case-factors"]["epochs"] = 9
    with pytest.raises(UserError, match="other settings or data"):
        store.keep(folded.save(), tmp_path / "studies")
    del folded.params["runs"]["mine-bert-lstm-s1"]
    with pytest.raises(UserError, match=r"params\.yaml lacks"):
        store.keep(folded.save(), tmp_path / "studies")


def test_the_docs_give_the_figures_of_the_stored_runs():
    load = cache(store.load)
    for name in ("README.md", "docs/results.md"):
        page = (Path(__file__).parents[2] / name).read_text("utf-8")
        assert MARKED.search(page)
        assert refreshed(page, load) == page, "Run: make results"
