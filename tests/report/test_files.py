"""What the report stage writes, read as a user's script or editor would."""

import json
import re
from statistics import fmean

import pytest

from headtohead.experiment.scaffold.template import TEMPLATE
from headtohead.files import read_jsonl
from headtohead.report.page import Page
from headtohead.report.summary import summarise

SCORES = "dataset,method,seed,metric,value\n"
VERDICTS = (
    "dataset,baseline,candidate,metric,difference,low,high,verdict,role,items_only,baseline_failed,rows,"
    "confidence\n"
)


def everything(staged):
    return {
        path: re.sub(rb"Made .*? UTC", b"", path.read_bytes()) for path in staged.reports.rglob("[!.]*.*")
    }


def test_the_score_files_agree_with_the_results(staged):
    staged.add().finish().report()
    assert staged.read("scores.csv").startswith(SCORES)
    assert staged.read("verdicts.csv").startswith(VERDICTS)
    found = {}
    for row in staged.rows("scores.csv"):
        found.setdefault(f"{row['dataset']}-{row['method']}-s{row['seed']}", {})[row["metric"]] = float(
            row["value"]
        )
    assert found == {run: staged.scores(run) for run in staged.params["runs"]}

    mean = fmean(found[f"mine-bert-thre-s{seed}"]["average"] for seed in (1, 2, 3))
    main, first, _ = staged.rows("verdicts.csv")
    assert (main["candidate"], main["role"], main["items_only"]) == ("bert-lstm", "main", "false")
    assert (first["baseline"], first["candidate"], first["verdict"]) == ("linear", "bert-thre", "better")
    assert float(first["difference"]) == pytest.approx(mean - found["mine-linear-s1"]["average"])
    metrics = json.loads(staged.read("metrics.json"))
    assert list(metrics) == ["mine"]
    assert metrics["mine"]["bert-thre"] == {"average": pytest.approx(mean, abs=1e-4)}


def test_the_same_results_give_the_same_bytes(staged):
    staged.add().finish().report()
    before = everything(staged)
    staged.report()
    assert everything(staged) == before


def test_before_any_run_every_output_of_the_stage_exists(staged):
    html = staged.add().report()
    pipeline = staged.yaml.load(TEMPLATE / "dvc.yaml")
    stage = pipeline["stages"]["report"]
    listed = [path for entry in (*stage["outs"], *stage["metrics"], *pipeline["plots"]) for path in entry]
    assert [path for path in [*listed, "results"] if not (staged.root / path).exists()] == []
    assert (staged.read("scores.csv"), staged.read("verdicts.csv")) == (SCORES, VERDICTS)
    assert "There is no verdict yet" in html


def test_runs_with_no_result_give_their_reason_and_no_old_score(staged):
    staged.add().add("gone", "cail2019/labor", {"linear": 1}).finish(unavailable=["gone"])
    old = f"{fmean(staged.scores(f'mine-bert-lstm-s{seed}')['average'] for seed in (1, 2, 3)):.2f}"
    assert f">{old}<" in staged.report()

    staged.methods["bert-lstm"]["train"]["fusion"] = "4Lattv"
    staged.fail("mine-bert-lstm-s1", "The loss is not a number.")
    staged.lose("mine-bert-thre-s2")
    html = staged.report()
    rows = [(row["Method"], row["Seeds"], row["Status"]) for row in staged.rows("tables/unfinished.csv")]
    assert rows == [
        ("BERT-thre", "2", "missing"),
        ("BERT-LSTM", "1", "failed"),
        ("BERT-LSTM", "2, 3", "stale"),
        ("Linear", "1", "not run"),
    ]
    for words in ("The loss is not a number.", "The server is down.", "2 of 3 seeds done, 1 missing"):
        assert words in html
    assert f">{old}<" not in html
    for name in ("scores.csv", "verdicts.csv", "metrics.json", "plots/dev.json", "plots/scores.json"):
        assert "lstm" not in staged.read(name).lower()
    assert not list(staged.reports.glob("tables/labels-*lstm*"))
    assert json.loads(staged.read("metrics.json"))["mine"]["bert-thre"]["seeds_done"] == 2


def test_made_up_scores_are_marked_in_every_file_and_kept_from_published_ones(staged):
    staged.add("toy", "sample-cases").finish().report()
    unmarked = {path.name for path, text in everything(staged).items() if b"made-up" not in text.lower()}
    scoreless = {"curves.vl.json", "scores.vl.json", "unfinished.csv", "unfinished.md", "unfinished.tex"}
    scoreless.add("references.bib")
    for_scripts = {"scores.csv", "rounds.csv", "verdicts.csv", "best.json", "review.csv"}
    assert unmarked == for_scripts | scoreless
    assert 'class="published' not in staged.read("index.html")

    staged.add("real").finish().report()
    assert "toy" not in staged.read("tables/case-factors-3.md")
    assert "published" not in staged.read("tables/case-factors-3-sample.md")
    assert list(json.loads(staged.read("metrics.json"))) == ["made-up", "real"]


def test_a_method_in_no_paper_gets_a_table_with_linear(staged):
    staged.methods["mine"] = staged.methods["bert-thre"] | {"title": "My idea"}
    staged.add(seeds={"linear": 1, "bert-thre": 1, "mine": 1}).finish().report()
    linear, mine = staged.rows("tables/other-mine.csv")
    assert (linear["Method"], mine["Method"]) == ("Linear", "My idea")
    assert float(mine["Average"]) == pytest.approx(staged.scores("mine-mine-s1")["average"], abs=1e-4)
    assert "interval over items only" in mine["Notes"]


def test_label_differences_add_up_to_the_macro_difference(staged):
    staged.add(seeds={"linear": 1, "bert-thre": 1}).finish().report()
    gains = [float(row["Difference"]) for row in staged.rows("tables/labels-mine-bert-thre-vs-linear.csv")]
    new, old = (staged.scores(f"mine-{method}-s1")["macro_f1"] for method in ("bert-thre", "linear"))
    assert fmean(gains) == pytest.approx(new - old, abs=1e-3)
    assert gains == sorted(gains, reverse=True)


def test_examples_are_those_that_only_one_side_gets_right(staged):
    workspace = staged.add(seeds={"linear": 1, "bert-thre": 1}).finish().save()
    gold = {row["id"]: row["labels"] for row in read_jsonl(workspace.prepared("mine") / "test.jsonl")}

    def right(method):
        rows = read_jsonl(workspace.results(f"mine-{method}-s1") / "predictions.jsonl")
        return {row["id"] for row in rows if row["labels"] == gold[row["id"]]}

    [pair] = Page.of(workspace, summarise(workspace)).details[0].pairs
    expected = (right("bert-thre") - right("linear"), right("linear") - right("bert-thre"))
    for wins, ids in zip(pair.wins, expected, strict=True):
        assert wins.count == len(ids) > 0
        assert wins.examples and {example.id for example in wins.examples} <= ids
        assert all(example.gold != example.mistaken for example in wins.examples)


def test_the_page_names_kept_thresholds_and_cut_texts(staged):
    html = staged.add().finish().report()
    assert re.search(r"BERT-thre: [^<]*keep the threshold of 0\.5: D 从未出现", html)
    assert "texts were cut at 512 tokens, 7 of 360 in train, 0 of 120 in dev, 2 of 120 in test" in html
