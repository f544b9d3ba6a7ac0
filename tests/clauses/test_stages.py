import json
import shutil
from graphlib import TopologicalSorter
from types import SimpleNamespace

import pytest
from dvc.repo import Repo
from inprocess import reproduce
from typer.testing import CliRunner

from headtohead.cli.main import app
from headtohead.errors import UserError
from headtohead.experiment.plan import make_plan
from headtohead.experiment.scaffold.create import add, init
from headtohead.experiment.scaffold.grids import Request
from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.workspace import Workspace
from headtohead.papers.clause_complexes.clauses import stage
from headtohead.papers.clause_complexes.clauses.labeller import label
from headtohead.papers.clause_complexes.clauses.labels import read_labels_card, read_parser_card
from headtohead.papers.clause_complexes.clauses.passage import Source
from headtohead.papers.clause_complexes.settings import ClauseLabels
from headtohead.precomputed import store
from headtohead.report.paper_sections import paper_sections
from headtohead.report.summary import summarise

LABELS, PARSER = "data/clauses/ntc-on-sample-questions", "parsers/ntc-sample-on-sample-questions-s1"


@pytest.fixture(scope="module")
def parsed(tmp_path_factory, edit):
    """With a corpus of the user's, and the parser's encoder frozen in the reader."""
    folder = tmp_path_factory.mktemp("clauses") / "w"
    init(folder, "sample", Request(methods=["reader", "reader-ntc-add"]))
    corpus = (f"周平把{n}本书，{{+1 都卖了。}}\n    把家具都卖了。\n" for n in range(20))
    (folder / "我的.txt").write_text("\n".join(corpus), "utf-8")
    edit(folder / "methods.yaml", "ntc: {", "ntc: {corpus: 我的.txt, ")
    edit(folder / "methods.yaml", "clauses: added,", "clauses: added, freeze: true,")
    edit(folder / "params.yaml", "sample-questions, split_seed: 0", "sample-questions, max_documents: 10")
    reproduce(folder, "report")
    return folder


def test_a_corpus_is_learned_from_and_a_tenth_of_it_scored(parsed):
    assert read_labels_card(parsed / LABELS).clauses == {"corpus": 36, "silver": 30}
    assert read_parser_card(parsed / PARSER).scores["corpus"]["stack"].cases == 2
    assert "{+1 都卖了。}" in (parsed / LABELS / "corpus-train.txt").read_text("utf-8")


def test_a_frozen_encoder_stays_the_parsers(parsed):
    reader = parsed / "models/sample-questions-reader-ntc-add-s1"
    weights = [
        path / "model.safetensors" for path in (parsed / PARSER / "encoder", reader / "clause_encoder")
    ]
    assert weights[0].read_bytes() == weights[1].read_bytes()
    assert weights[0].read_bytes() != (parsed / "encoders/sample/model.safetensors").read_bytes()


def test_the_report_says_which_kinds_have_no_case_and_shows_passages(parsed):
    page = (parsed / "reports/index.html").read_text("utf-8")
    for words in ("no labelled case", "tenth of your corpus", "This is not accuracy", "newline-indent form"):
        assert words in page


def test_a_stored_study_keeps_the_papers_tables_and_no_text(parsed, tmp_path):
    workspace = Workspace(parsed)
    store.keep(workspace, tmp_path / "study")
    [live] = paper_sections(workspace, summarise(workspace))
    [stored] = paper_sections(Workspace(tmp_path / "nowhere"), store.read(tmp_path / "study"))

    def from_the_texts(section):
        numbers = ("clause-complexes-1", "clause-complexes-3", "clause-complexes-5")
        return {table.name: table.rows for table in section.tables if table.name.startswith(numbers)}

    assert from_the_texts(stored) == from_the_texts(live)
    assert {name.split("-")[2] for name in from_the_texts(stored)} == {"1", "3", "5"}
    assert live.excerpts and not stored.excerpts
    # The corpus's file name is a setting. No other Chinese may be kept.
    assert (tmp_path / "study" / "study.json").read_text("utf-8").replace("我的", "").isascii()


def test_the_command_uses_a_trained_parser(parsed, tmp_path):
    (text := tmp_path / "text.txt").write_text("林岚是本地人，喜欢音乐。\n\n", "utf-8")
    done = CliRunner().invoke(app, ["clauses", str(text), "--model", str(parsed / PARSER), "--json"])
    first, blank = map(json.loads, done.stdout.splitlines())
    assert (first["source"], [one["start"] for one in first["clauses"]], blank["clauses"]) == (
        "parser",
        [0, 7],
        [],
    )
    assert "made-up" in done.stderr


def test_an_edited_corpus_changes_the_plan_and_a_missing_one_is_named(parsed):
    def fingerprint():
        return make_plan(Workspace(parsed), "sample-questions-reader-ntc-add-s1").fingerprint

    corpus, before = parsed / "我的.txt", fingerprint()
    text = corpus.read_bytes()
    try:
        corpus.write_bytes(text + b"\n")
        assert fingerprint() != before
        corpus.unlink()
        with pytest.raises(UserError, match=r"parsers\.ntc\.corpus: there is no file"):
            fingerprint()
    finally:
        corpus.write_bytes(text)


def test_a_corpus_passage_gets_no_silver_labels(parsed, tmp_path):
    folder = shutil.copytree(parsed, tmp_path / "w", symlinks=True)
    shutil.copyfile(parsed / LABELS / "silver-train.txt", folder / "我的.txt")
    reproduce(folder, "report")
    assert read_labels_card(folder / LABELS).clauses == {"corpus": 30, "silver": 0}


def test_a_treebank_doesnt_make_english_passages_do(parsed, tmp_path, monkeypatch):
    treebank = {(Source.TREEBANK, "train"): [label("林岚是浙江人，读法律。")]}
    monkeypatch.setattr(stage, "_given", lambda plan, root: treebank)
    data = SimpleNamespace(
        card=SimpleNamespace(splits=["train"]), records=lambda split: [{"context": "It rained."}]
    )
    plan = SimpleNamespace(settings=ClauseLabels(silver=True))
    with pytest.raises(UserError, match="for Chinese text"):
        stage.make(plan, data, parsed, tmp_path)


def test_readers_share_a_parser_for_each_seed_and_a_tuned_one_also_waits_for_its_rate(tmp_path, edit):
    init(folder := tmp_path / "w", "sample", Request(methods=["reader-ntc", "reader-ntc-add"], seeds=2))
    assert [name[-2:] for name in Experiment.read(folder).params.steps["parser"]] == ["s1", "s2"]
    edit(
        folder / "methods.yaml", "clauses: first,", "clauses: first, overrides: {learning_rate: [0.1, 0.2]},"
    )
    add(folder, Request())
    graph = Repo(str(folder)).index.graph
    waits = {}
    for node in TopologicalSorter({node: set(graph[node]) for node in graph}).static_order():
        waits[node.name] = {name for one in graph[node] for name in (one.name, *waits[one.name])}
    assert waits["train@sample-questions-reader-ntc-s2"] >= {
        "parser@ntc-sample-on-sample-questions-s2",
        "tune@reader-ntc-on-sample-questions",
        "parser@ntc-sample-on-sample-questions-s0",
        "clauses@ntc-on-sample-questions",
    }


def test_a_parser_with_a_seed_serves_every_seed_of_the_readers_but_not_other_folds(tmp_path, edit):
    init(folder := tmp_path / "w", "sample", Request(methods=["reader-ntc"], seeds=2))
    edit(folder / "methods.yaml", "ntc: {", "ntc: {seed: 7, ")
    add(folder, Request())
    assert list(Experiment.read(folder).params.steps["parser"]) == ["ntc-sample-on-sample-questions-s7"]
    reproduce(folder, "plan")
    plans = [make_plan(Workspace(folder), f"sample-questions-reader-ntc-s{seed}") for seed in (1, 2)]
    assert plans[0].parser == plans[1].parser
    assert plans[0].parser.seed == 7

    edit(folder / "params.yaml", "sample-questions, split_seed: 0", "sample-questions, folds: 2")
    add(folder, Request())
    assert [name[-2:] for name in Experiment.read(folder).params.steps["parser"]] == ["s1", "s2"]


def test_cmrc_is_split_by_passage_and_its_offsets_are_counted(tmp_path, mirror):
    init(folder := tmp_path / "w", "laptop", Request(datasets=["cmrc"], methods=["linear"]))
    reproduce(folder, "prepare")
    data = folder / "data/prepared/cmrc"
    card = json.loads((data / "dataset.json").read_bytes())
    rows = {
        name: list(map(json.loads, (data / f"{name}.jsonl").read_bytes().splitlines()))
        for name in card["splits"]
    }
    assert (len(rows["train"]) + len(rows["dev"]), len(rows["test"])) == (10_142, 3_219)
    assert not {one["context"] for one in rows["train"]} & {one["context"] for one in rows["dev"]}
    assert "21 offsets miss" in card["notes"][0] and "200 offsets miss" in card["notes"][1]
    for one in rows["train"] + rows["test"]:
        for answer in one["answers"]:
            assert answer["start"] is None or one["context"].startswith(answer["text"], answer["start"])
