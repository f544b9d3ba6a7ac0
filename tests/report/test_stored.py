"""The bootstrap runs once for a set of results, and what it found is never read stale."""

import pytest

from headtohead.experiment import plan
from headtohead.files import read_json, read_jsonl, write_json, write_jsonl
from headtohead.pipeline.reported import reported_summary
from headtohead.report import summary as summary_module
from headtohead.report.advice import warnings
from headtohead.report.summary import summarise
from headtohead.report.tracking.entries import entries
from headtohead.report.tracking.overview import overview
from headtohead.scoring.verdicts import resampling


@pytest.fixture
def reported(staged):
    staged.text = "不许外传"
    staged.add(seeds={"linear": 1, "bert-thre": 2, "bert-lstm": 2}).finish().report()
    return staged


def stored_file(staged):
    return staged.root / ".headtohead" / "summary.json"


def figures(staged, read=reported_summary):
    summary = read(staged.save())
    return summary.verdicts, list(summary.methods.values())


def test_after_the_report_the_others_count_nothing_and_say_the_same(reported, monkeypatch):
    def said():
        summary = reported_summary(reported.save())
        return warnings(summary, None), list(overview(summary)), entries(summary)

    with monkeypatch.context() as patch:
        patch.delattr(summary_module, "counts_of")
        patch.delattr(resampling, "_scores")
        from_the_file = said()
    assert reported.text not in stored_file(reported).read_text(encoding="utf-8")
    stored_file(reported).unlink()
    assert said() == from_the_file


def test_after_the_report_one_plan_is_made_for_each_method(reported, monkeypatch):
    seeds_planned, make = [], plan._training_plan

    def counted(workspace, run):
        seeds_planned.append(run.seed)
        return make(workspace, run)

    monkeypatch.setattr(plan, "_training_plan", counted)
    assert [one.status for one in reported_summary(reported.save()).outcomes] == ["done"] * 5
    assert seeds_planned == [1, 1, 1]


def another_encoder(staged):
    path = staged.root / "encoders" / "encoders.json"
    fetched = read_json(path)
    fetched["encoders"]["bert"]["digest"] = "another"
    write_json(path, fetched)


def a_lost_second_run(staged):
    staged.lose("mine-bert-lstm-s2")


def other_predictions(staged):
    path = staged.root / "results" / "mine-bert-lstm-s1" / "predictions.jsonl"
    write_jsonl(path, [row | {"labels": ["A"]} for row in read_jsonl(path)])


def another_margin(staged):
    staged.params["margin"] = 30


def another_baseline(staged):
    staged.methods["bert-thre"]["baseline"] = "cnn-thre"


def a_stale_method(staged):
    staged.methods["bert-lstm"]["train"]["fusion"] = "4Lattv"


def an_earlier_look(staged):
    looks = '{"format": 1, "reports": [{"mine": {"bert-thre": [7, 8], "bert-lstm": [7, 8]}}]}'
    (staged.root / "looks.json").write_text(looks, encoding="utf-8")


@pytest.mark.parametrize(
    "change",
    [
        another_encoder,
        a_lost_second_run,
        other_predictions,
        another_margin,
        another_baseline,
        a_stale_method,
        an_earlier_look,
    ],
)
def test_a_change_is_seen_at_once(reported, change):
    before = figures(reported)
    change(reported)
    after = figures(reported)
    stored_file(reported).unlink()
    assert before != after == figures(reported, summarise)


def test_other_code_or_a_damaged_file_makes_the_figures_anew(reported, monkeypatch):
    before = figures(reported)
    stored_file(reported).write_text('{"format": 1, "key', encoding="utf-8")
    assert figures(reported) == before
    monkeypatch.setattr(resampling, "SEED", 1)
    assert figures(reported) == before
    monkeypatch.setattr(summary_module, "our_source", lambda: "another release")
    assert figures(reported) != before
