import sys
from statistics import fmean, stdev

import pytest

from headtohead.data.prepared import Prepared
from headtohead.files import read_jsonl
from headtohead.report.origins import MADE_UP
from headtohead.report.summary import summarise
from headtohead.scoring.tasks import get_task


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


def test_the_papers_claim_is_main_and_each_method_also_meets_linear(staged):
    summary = summarise(staged.add().finish().save())
    assert [(one.baseline, one.candidate, one.role, one.comparison.verdict) for one in summary.verdicts] == [
        ("bert-thre", "bert-lstm", "main", "unclear"),
        ("linear", "bert-thre", "exploratory", "better"),
        ("linear", "bert-lstm", "exploratory", "better"),
    ]
    assert [one.comparison.comparisons for one in summary.verdicts] == [1, 2, 2]
    assert summary.pairings[1].sentence.startswith("BERT-thre is better than Linear: +")


def test_more_methods_and_data_sets_move_no_main_verdict(staged):
    staged.params["questions"] = [{"baseline": "bert-lstm", "candidate": "bert-thre", "datasets": ["mine"]}]
    before = summarise(staged.add(seeds={"bert-thre": 2, "bert-lstm": 2}).finish().save()).verdicts[0]
    staged.methods["extra"] = staged.methods["bert-thre"] | {"baseline": None, "title": "extra"}
    staged.params["comparisons"] = [{"baseline": "extra", "candidate": "linear"}]
    staged.add(seeds={"linear": 1, "extra": 2}).add("second", seeds={"linear": 1, "bert-thre": 2})
    main, *others = summarise(staged.finish().save()).verdicts
    assert main == before
    assert {(one.dataset, one.baseline, one.candidate) for one in others if one.comparison} == {
        *(("mine", "linear", method) for method in ("bert-thre", "bert-lstm")),
        ("mine", "extra", "linear"),
        ("second", "linear", "bert-thre"),
    }
    assert {one.comparison.comparisons for one in others if one.comparison} == {4}
    assert "extra has no run on this data set" in others[-1].sentence


def test_pairs_that_can_get_no_verdict_widen_no_other_exploratory_interval(staged):
    seeds = {"linear": 1, "bert-thre": 3, "bert-lstm": 1, "cnn-thre": 1}
    summary = summarise(staged.add(seeds=seeds).finish().save())
    found = [(one.comparison.items_only, one.comparison.comparisons) for one in summary.pairings[1:]]
    assert found == [(False, 1), (True, 2), (True, 2)]
    assert "counted apart" in summary.correction


def test_a_claim_on_several_data_sets_has_one_main_verdict_unless_they_share_rows(staged):
    seeds = {"bert-thre": 2, "bert-lstm": 2}
    staged.add("loan", seeds=seeds).add("labor", "cail2019-small/labor", seeds).add("again", seeds=seeds)
    summary = summarise(staged.finish().save())
    assert [one.dataset for one in summary.verdicts if one.role == "main"] == ["loan+labor", "again"]
    [across] = summary.across
    each = [one.comparison for one in summary.pairings if one.comparison and one.dataset in across.datasets]
    assert across.comparison.difference == pytest.approx(fmean(one.difference for one in each))
    assert "mean over loan and labor, and says nothing about other data sets" in across.finding


def test_folds_are_pooled_and_compared_on_the_rounds_that_both_have(staged):
    staged.add(seeds={"linear": 6, "bert-thre": 3, "bert-lstm": 1}, folds=3).finish().report()
    workspace = staged.save()
    summary, data = summarise(workspace), Prepared(workspace.prepared("mine"))
    folds = (workspace.results(f"mine-bert-thre-s{seed}") / "predictions.jsonl" for seed in (1, 2, 3))
    pooled = [row for path in folds for row in read_jsonl(path)]
    expected = get_task("multilabel").score(list(data.records("all")), pooled, data.labels)
    method = summary.methods["mine", "bert-thre"]
    assert {key: one.mean for key, one in method.estimates.items()} == pytest.approx(expected)
    assert fmean(one.f1 for one in method.per_label.values()) == pytest.approx(expected["macro_f1"])

    uneven, partial = (pairs(summary)[key] for key in (("linear", "bert-thre"), ("bert-thre", "bert-lstm")))
    assert (uneven.comparison.items, uneven.comparison.verdict) == (600, "better")
    assert uneven.finding.endswith("They are compared on the 3 runs that both have.")
    assert partial.comparison.items_only and partial.comparison.items < 300
    assert "BERT-LSTM: 1 of 3 folds." in partial.caveats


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
