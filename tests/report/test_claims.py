"""The papers' claims: what each finding means, and which runs and which interval it rests on."""

import re
from statistics import fmean
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from headtohead.baselines.linear.kinds import Blend
from headtohead.cli.main import app
from headtohead.experiment.scaffold import create
from headtohead.experiment.scaffold.grids import Request
from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.settings.wiring import check_wiring
from headtohead.papers.registry import PAPERS
from headtohead.precomputed import reproducing, store
from headtohead.report.claims import answer_to, claims_csv, findings, printed
from headtohead.report.summary import summarise
from headtohead.report.tracking.verdict_table import verdict_table


@pytest.mark.parametrize(
    ("published", "low", "high", "one_seed", "answer"),
    [
        (0, 1, 2, True, "no gain claimed"),
        (-1, -3, -2, False, "no gain claimed"),
        (1, 2, 3, True, "open"),
        (1, 0.5, 1, False, "supported"),
        (1, 2, 3, False, "supported"),
        (1, 0.1, 0.9, False, "smaller"),
        (1, 0, 0.9, False, "not reproduced"),
        (1, -3, -2, False, "not reproduced"),
        (1, 0, 1, False, "open"),
    ],
)
def test_the_finding_is_the_first_that_applies(published, low, high, one_seed, answer):
    assert answer_to(published, SimpleNamespace(low=low, high=high, items_only=one_seed)) == answer
    assert answer_to(published, None) == "untested"


def test_a_workspace_judges_a_claim_by_the_papers_metric_on_the_domains_that_it_has(staged):
    staged.params["encoders"]["layers"] = 4
    seeds = {"bert-thre": 3, "bert-lstm": 3, "bert-lstm-none": 1, "bilstm-lstm": 1}
    staged.add(seeds=seeds).finish().lose("mine-bilstm-lstm-s1")
    html = staged.report()
    decoder, fusion, encoder, roberta, _ = findings(PAPERS["case-factors"], summarise(staged.save()))

    def mean(method):
        return fmean(staged.scores(f"mine-{method}-s{seed}")["macro_f1"] for seed in (1, 2, 3))

    assert (decoder.published, decoder.datasets) == (0.67, ("mine",))
    assert decoder.ours.difference == pytest.approx(mean("bert-lstm") - mean("bert-thre"))
    assert decoder.savings == [
        "1 of the paper's 3 data sets (loan)",
        "4 of the encoder's 12 layers",
        "3% of the paper's training sentences",
    ]
    assert (fusion.answer_in_full, fusion.published) == ("open at this size", 4.54)
    # The main question has the first claim's pair and data, but not its metric. So all five are corrected.
    assert (decoder.ours.confidence, fusion.ours.confidence) == (99, 99)
    assert (encoder.answer_in_full, encoder.reason) == ("untested", "There is no result of BiLSTM-LSTM.")
    assert (roberta.answer, roberta.size) == ("untested", "") and "doesn't run both" in roberta.reason
    assert html.index("Liu") < html.index("Table 4. Decoders") < html.index("Which model should I use?")


def test_a_claim_has_the_level_of_a_main_question_with_its_metric(staged):
    staged.params["metric"] = "macro_f1"
    summary = summarise(
        staged.add(seeds={"bert-thre": 3, "bert-lstm": 3, "bert-lstm-none": 1}).finish().save()
    )
    decoder, fusion, *_ = findings(PAPERS["case-factors"], summary)
    main = summary.verdicts[0].comparison
    assert (decoder.ours.confidence, decoder.ours.low, decoder.ours.high) == (95, main.low, main.high)
    assert fusion.ours.confidence == 98.75


def test_made_up_data_tests_no_claim_and_recommends_nothing(staged):
    html = staged.add("toy", "sample-cases").finish().report()
    assert "<h1>A trial run on made-up data</h1>" in html
    for words in ('id="claims"', "Which model should I use?", "<b>Use ", "use this"):
        assert words not in html


def test_reproducing_a_study_names_the_methods_of_an_earlier_revision(tmp_path, monkeypatch):
    monkeypatch.setattr(Blend, "trainer", Blend.trainer._replace(revision="later"))
    done = CliRunner().invoke(app, ["init", str(tmp_path / "again"), "--reproduce", "case-factors"])
    named = re.search("The stored runs of (.*) come from an earlier revision", done.output)[1]
    assert named == "bert-thre-blend"


def test_a_stored_claim_has_the_interval_of_its_main_verdict():
    summary = store.load("stop-phrases")
    found = findings(PAPERS["stop-phrases"], summary)
    for finding, verdict in zip(found[:3], summary.verdicts[:3], strict=True):
        assert (finding.ours.low, finding.ours.high) == (verdict.comparison.low, verdict.comparison.high)
    assert [one.published for one in found] == [1.2, -2.7, -1.7, 2.4, 1.6]
    # The claim on vocabularies goes by another metric than its main question, and is corrected with Amazon's.
    assert found[4].ours.confidence == 97.5
    _, _, limit, _, amazon, _ = printed(found)
    assert "no gain claimed. Weighted F1: published -2.70, ours +" in limit and limit.endswith("at this size")
    assert "untested. Its publisher has withdrawn" in amazon
    vocabularies = summary.verdicts[3]
    header, _, *rows = verdict_table(summary, vocabularies).splitlines()
    assert header == "| Data set | Method | F1 of ‘pos’ | Weighted F1 |"
    before, after = (float(row.split("|")[3]) for row in rows)
    assert after - before == pytest.approx(found[4].ours.difference, abs=0.01)

    header, *_, amazon, _ = claims_csv(found).splitlines()
    assert header == (
        "study,claim,baseline,candidate,dataset,metric,published,difference,low,high,confidence,verdict,"
        "finding,size,reason"
    )
    assert ",2.4,,,,,,untested,," in amazon and "withdrawn" in amazon


def test_the_reading_study_states_its_savings_and_quotes_no_text():
    paper = PAPERS["clause-complexes"]
    summary = store.load(paper.name)
    size = findings(paper, summary)[0].size
    for words in ("4 of the", "192 tokens", "1 epoch", "20% of the others", "one parser", "frozen"):
        assert words in size
    assert (paper.stored / "study.json").read_text("utf-8").isascii()
    for name, reader in store.settings_of(paper.name).analyses["cmrc"]["readers"].items():
        result = next(one.result for one in summary.outcomes if one.name == name)
        assert 100 * sum(reader["em"]) / sum(reader["questions"]) == pytest.approx(result.scores["em"])


@pytest.mark.parametrize("name", PAPERS)
def test_a_workspace_reproduces_a_stored_study_with_its_questions(name, tmp_path):
    runs = reproducing.init(tmp_path / "again", name)
    study, again = store.settings_of(name), Experiment.read(tmp_path / "again")
    assert again == Experiment.of(study.params, study.methods) and again.params.questions
    assert {path.stem for path in PAPERS[name].stored.glob("runs/*")} <= set(runs)
    check_wiring(again)
    assert create.add(tmp_path / "again", Request()) == []


@pytest.mark.parametrize(
    ("options", "words"),
    [(["case-factor"], "case-factors"), (["case-factors", "--seeds", "2"], "Leave out the other options")],
)
def test_a_wrong_request_to_reproduce_makes_no_folder(options, words, tmp_path):
    done = CliRunner().invoke(app, ["init", str(tmp_path / "again"), "--reproduce", *options])
    assert words in str(done.exception) and not (tmp_path / "again").exists()
