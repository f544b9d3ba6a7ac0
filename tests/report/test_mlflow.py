"""Verdicts, folds and precomputed studies in MLflow, from invented outputs."""

import pytest
from mlflow import MlflowClient

from headtohead.pipeline import track as stage
from headtohead.pipeline.report import write_report
from headtohead.precomputed import store
from headtohead.report.origins import PRECOMPUTED
from headtohead.report.summary import summarise, summary_of
from headtohead.report.tracking.links import all_links, precomputed_title, verdict_title
from headtohead.report.tracking.start import FIRST_CLAIM
from headtohead.report.tracking.store import opened, tracking_uri


def runs(workspace, experiment, condition=""):
    client = MlflowClient(tracking_uri(workspace))
    return client.search_runs([client.get_experiment_by_name(experiment).experiment_id], condition)


def test_folds_their_verdict_and_precomputed_studies_each_have_their_place(staged, monkeypatch):
    workspace = staged.add("loan", folds=2, seeds={"bert-thre": 4, "bert-lstm": 4}).finish().save()
    staged.report()
    stage.track(workspace)
    own = summarise(workspace)
    lstm, found = own.methods["loan", "bert-lstm"], own.verdicts[0].comparison

    (summary,) = runs(workspace, "loan", "tags.kind = 'summary' AND params.method = 'bert-lstm'")
    assert summary.data.metrics["average"] == lstm.main.mean
    assert summary.data.metrics["per_label_f1/A 返还借款"] == lstm.per_label["A"].f1
    folds = runs(workspace, "loan", f"tags.`mlflow.parentRunId` = '{summary.info.run_id}'")
    assert {run.info.run_name for run in folds} == {
        f"Round {round_}, fold {fold} of BERT-LSTM" for round_ in (1, 2) for fold in (1, 2)
    }
    (verdict,) = runs(workspace, "reports/verdicts", "tags.role = 'main'")
    assert verdict.info.run_name == (
        f"{found.label}: BERT-LSTM {found.candidate_mean:.2f} against BERT-thre {found.baseline_mean:.2f} "
        f"on loan, {found.difference:+.2f} (95% interval {found.low:+.2f} to {found.high:+.2f})"
    )
    description = verdict.data.tags["mlflow.note.content"]
    assert summary.info.run_id in description
    header, _, thre_row, lstm_row = description.splitlines()[:4]
    assert header == "| Data set | Method | Macro P | Macro R | Macro F1 | Average |"
    assert thre_row.startswith("| loan | BERT-thre |")
    assert lstm_row.endswith(f"| {lstm.estimates['macro_f1'].mean:.2f} | {found.candidate_mean:.2f} |")
    claim = description.split("\n\n")[1]
    assert (
        claim.startswith("The paper's claim for BERT-LSTM against BERT-thre")
        and "Macro F1: published" in claim
    )

    tables = {run.info.run_name[:7]: run.data for run in runs(workspace, "tables/case-factors")}
    assert tables.keys() == {"Table 3", "Table 4", "Table 5", "Tables "}
    assert tables["Table 4"].metrics["ours/BERT-LSTM/loan/ma-F"] == lstm.estimates["macro_f1"].mean
    assert tables["Table 4"].metrics["published/BERT-LSTM/loan/ma-F"] == 53.81
    assert "*53.81*" in tables["Table 4"].tags["mlflow.note.content"]

    outcomes = [one for method in own.methods.values() for one in method.outcomes]
    published = summary_of(own.experiment, outcomes, own.read_counts, own.cards, precomputed=True)
    for name in ("small", "large"):
        write_report(workspace, published, folder := workspace.reports / "precomputed" / name)
        stage.track_precomputed(workspace, published, name, folder)
    stage.track(workspace)
    assert len(runs(workspace, "loan")) == 10
    for name in ("small", "large"):
        for experiment, count in (("loan", 2), ("reports/verdicts", 1), ("tables/case-factors", 4)):
            stored = runs(workspace, f"precomputed/{name}/{experiment}")
            assert [run.info.run_name.endswith("(precomputed)") for run in stored] == [True] * count
    assert PRECOMPUTED in runs(workspace, "precomputed/small/loan")[0].data.tags["mlflow.note.content"]

    with opened(workspace) as mirror:
        links = {one.title: one.url for one in all_links(mirror)}
    assert list(links)[:2] == ["All verdicts", pair := "BERT-thre beside BERT-LSTM, on loan"]
    assert verdict.info.run_id in links[pair] != links[f"Precomputed small: {pair}"]
    assert links["Precomputed large: The report"] == "/report/precomputed/large/index.html"

    # With nothing changed, MLflow isn't opened at all. After a change in it, it is.
    monkeypatch.setattr(stage, "opened", None)
    stage.track(workspace)
    MlflowClient(tracking_uri(workspace)).delete_run(verdict.info.run_id)
    with pytest.raises(TypeError):
        stage.track(workspace)


def test_the_start_pages_first_claim_is_a_stored_main_verdict():
    titles = [verdict_title(one) for one in store.load("case-factors").verdicts if one.role == "main"]
    assert FIRST_CLAIM in [precomputed_title("case-factors", title) for title in titles]
