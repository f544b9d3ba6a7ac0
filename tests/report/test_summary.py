import sys
from statistics import fmean, stdev

import pytest

from headtohead.report.summary import MADE_UP, summarise


def pairs(summary):
    return {(one.baseline, one.candidate): one for one in summary.pairings}


def test_mean_and_spread_are_those_of_the_seeds(staged):
    summary = summarise(staged.add().finish().save())
    scores = [staged.scores(f"mine-bert-thre-s{seed}")["macro_f1"] for seed in (1, 2, 3)]
    method = summary.methods["mine", "bert-thre"]
    estimate = method.estimates["macro_f1"]
    assert estimate.mean == pytest.approx(fmean(scores))
    assert estimate.low < estimate.mean < estimate.high
    assert method.spread("macro_f1") == pytest.approx(stdev(scores))
    assert summary.methods["mine", "linear"].spread("macro_f1") is None
    assert (method.shortfall, method.encoder_note) == ("", "")


def test_each_method_meets_its_baseline_and_linear_once(staged):
    summary = summarise(staged.add().finish().save())
    assert [(one.baseline, one.candidate, one.comparison.verdict) for one in summary.pairings] == [
        ("linear", "bert-thre", "better"),
        ("bert-thre", "bert-lstm", "unclear"),
        ("linear", "bert-lstm", "better"),
    ]
    assert summary.pairings[0].sentence.startswith("BERT-thre is better than Linear: +")


def test_listed_pairs_keep_their_direction_and_all_are_corrected_together(staged):
    staged.methods["extra"] = staged.methods["bert-thre"] | {"baseline": None}
    staged.params["comparisons"] = [
        {"baseline": "bert-lstm", "candidate": "bert-thre"},
        {"baseline": "bert-lstm", "candidate": "extra"},
    ]
    staged.add(seeds={"linear": 1, "bert-thre": 2, "bert-lstm": 2, "extra": 2})
    summary = summarise(staged.add("second", seeds={"linear": 1, "bert-thre": 2}).finish().save())
    judged = [one for one in summary.pairings if one.comparison]
    assert {(one.dataset, one.baseline, one.candidate) for one in judged} == {
        *(("mine", "linear", method) for method in ("bert-thre", "bert-lstm", "extra")),
        *(("mine", "bert-lstm", method) for method in ("bert-thre", "extra")),
        ("second", "linear", "bert-thre"),
    }
    assert [one.comparison.comparisons for one in judged] == [6] * 6
    assert "BERT-LSTM has no run on this data set" in summary.pairings[-1].sentence


def test_pairs_that_can_get_no_verdict_widen_no_other_interval(staged):
    summary = summarise(staged.add(seeds={"linear": 1, "bert-thre": 3, "bert-lstm": 1}).finish().save())
    found = [(one.comparison.items_only, one.comparison.comparisons) for one in summary.pairings]
    assert found == [(False, 1), (True, 2), (True, 2)]
    assert "counted apart" in summary.correction


def test_unfinished_seeds_are_left_out_and_named(staged):
    staged.add().finish()
    staged.lose("mine-bert-thre-s3")
    staged.fail("mine-bert-thre-s3", "Out of memory")
    staged.methods["bert-lstm"]["train"]["fusion"] = "4Lattv"
    summary = summarise(staged.save())

    partial = pairs(summary)["linear", "bert-thre"]
    assert (partial.comparison.candidate_seeds, partial.comparison.comparisons) == (2, 1)
    assert partial.sentence.endswith("BERT-thre: 2 of 3 seeds done, 1 failed.")
    unjudged = pairs(summary)["bert-thre", "bert-lstm"]
    assert unjudged.comparison is None
    assert unjudged.sentence.endswith("BERT-LSTM has no result (stale).")
    assert summary.methods["mine", "bert-lstm"].estimates == {}


@pytest.mark.parametrize(
    ("encoders", "note"),
    [({"use": "sample"}, "stand-in encoder ‘sample’"), ({"layers": 4}, "first 4 of 12 layers")],
)
def test_the_sentence_owns_up_to_the_data_and_the_encoder(staged, encoders, note):
    staged.params["encoders"] = encoders
    summary = summarise(staged.add(source="sample-cases").finish().save())
    assert pairs(summary)["bert-thre", "bert-lstm"].caveats == [MADE_UP, f"BERT-LSTM and BERT-thre: {note}."]


def test_the_summary_loads_no_matplotlib_and_the_report_no_pytorch(staged, run):
    script = """
import sys
import headtohead.report.summary
assert "matplotlib" not in sys.modules
from headtohead import stages
stages.report()
assert "torch" not in sys.modules
"""
    run(staged.add().finish().root, sys.executable, "-c", script)
    assert len(staged.rows("verdicts.csv")) == 3
