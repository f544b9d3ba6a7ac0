import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import untrained
from cuts import with_cuts
from untrained import QUESTIONS, TEXTS

import headtohead
from headtohead import HeadToHeadError, UserError
from headtohead.baselines.linear.features import Terms
from headtohead.baselines.linear.model import LinearModel
from headtohead.cli.models import export
from headtohead.files import write_jsonl
from headtohead.inference.export import checking, folder, refusals
from headtohead.inference.export.standalone import Predictor
from headtohead.pipeline.best.gate import note_learnt

ROWS = [{"id": f"0{number}", "text": text} for number, text in enumerate(TEXTS)]
PAGE = (Path(__file__).parents[2] / "docs/using-models.md").read_text(encoding="utf-8")


def assert_alike(given, model, rows=ROWS, min_accuracy=None):
    original = headtohead.load(model, device="cpu").predict(rows, min_accuracy=min_accuracy)
    for one, wanted in zip(given, original, strict=True):
        assert one == {key: pytest.approx(value, abs=1e-5) for key, value in wanted.items()}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    root = tmp_path_factory.mktemp("导出 1")
    export(untrained.tagger(root / "model", "lstm", "none", "generated", keep="head-tail"), root / "onnx")
    return root


def predicted_alone(export_folder, *options):
    """Run an export's script where neither headtohead nor PyTorch can be imported."""
    script = """
import runpy, sys
sys.modules.update(headtohead=None, torch=None, transformers=None)
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""
    lines = "".join(json.dumps(row) + "\n" for row in ROWS)
    command = [sys.executable, "-c", script, export_folder / "predict.py", *options]
    return map(json.loads, subprocess.check_output(command, input=lines.encode()).splitlines())


def test_the_folder_predicts_alike_without_headtohead_or_pytorch(exported):
    assert_alike(predicted_alone(exported / "onnx"), exported / "model")


def test_two_encoders_every_kind_of_term_and_favoured_labels_export(tmp_path):
    model = with_cuts(untrained.frozen(tmp_path / "model", encoders=2), ROWS)
    export(model, tmp_path / "onnx")
    abstaining = list(predicted_alone(tmp_path / "onnx", "--min-accuracy", "90"))
    assert_alike(abstaining, model, min_accuracy=90)
    assert {one["label"] is None for one in abstaining} == {True, False}
    given = list(predicted_alone(tmp_path / "onnx"))
    assert_alike(given, model)
    assert any(one["label"] != max(one["scores"], key=one["scores"].get) for one in given)
    assert [one.name for one in onnx.load(tmp_path / "onnx/model.onnx").graph.input] == [
        *("sentence_ids", "sentence_mask", "sentence_2_ids", "sentence_2_mask", "term_ids", "term_counts")
    ]
    assert "regex>=" in (tmp_path / "onnx/requirements.txt").read_text()


def test_a_model_that_knows_no_term_exports(tmp_path):
    model = untrained.linear(tmp_path / "model")
    words, _ = Terms.learn("words", ["one", "two"], 10)
    LinearModel([words], [], np.zeros((0, 4), np.float32), np.arange(4, dtype=np.float32)).save(model)
    export(model, tmp_path / "onnx")
    assert_alike(Predictor(tmp_path / "onnx").predict(ROWS), model)


@pytest.mark.parametrize("copies", [0, 1, 40])
def test_batches_side_by_side_come_back_in_the_texts_order(exported, copies):
    rows = ROWS * copies
    assert_alike(Predictor(exported / "onnx", threads=3).predict(rows), exported / "model", rows)


def test_the_predictor_takes_plain_texts_as_they_come(exported):
    predictor = Predictor(exported / "onnx")
    assert predictor.predict(iter(TEXTS)) == predictor.predict([{"text": text} for text in TEXTS])


@pytest.mark.parametrize("line", ['{"Review": "late"}', '{"text": null}', "id,text", '["late"]'])
def test_the_script_names_a_record_that_it_cannot_use(exported, line):
    given = f'{{"text": "box"}}\n{line}\n'
    done = subprocess.run(
        [sys.executable, exported / "onnx/predict.py"], input=given, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("error: Record 2 ")


@pytest.mark.parametrize(("accuracy", "message"), [(0.9, "in percent"), (90, "can't abstain")])
def test_the_predictor_refuses_an_accuracy_that_it_cannot_go_by(exported, accuracy, message):
    with pytest.raises(ValueError, match=message):
        Predictor(exported / "onnx").predict(TEXTS, min_accuracy=accuracy)


def test_the_script_ends_quietly_when_its_reader_has_left(exported):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, exported / "onnx/predict.py"], **pipes) as script:
        script.stdout.close()
        _, said = script.communicate(json.dumps(ROWS[0]).encode())
    assert script.returncode != 0
    assert b"BrokenPipe" not in said


def test_the_decoders_loop_is_in_the_graph_and_no_path_of_ours(exported):
    path = exported / "onnx/model.onnx"
    onnx.checker.check_model(path)
    assert "Loop" in {node.op_type for node in onnx.load(path).graph.node}
    assert b"decoding.py" not in path.read_bytes()


def test_the_manuals_example_runs(exported, monkeypatch):
    monkeypatch.chdir(exported)
    example, names = (
        next(one for one in re.findall(r"```python\n(.*?)```", PAGE, re.S) if "onnxruntime" in one),
        {},
    )
    exec(example, names)
    wanted = next(headtohead.load("model", device="cpu").predict([names["text"]]))
    assert names["scores"][0].tolist() == pytest.approx(list(wanted["scores"].values()), abs=1e-5)


def test_it_reports_its_check_and_replaces_only_its_own_files(exported, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(folder, "convert", lambda _, path: path.hardlink_to(exported / "onnx/model.onnx"))
    (target := tmp_path / "out").mkdir()
    for name in ("export.json", "merged.json", "notes.txt"):
        (target / name).write_text("old")
    (tmp_path / "rows.csv").write_text("text\nthe box\nno box came\n")
    export(exported / "model", target, tmp_path / "rows.csv")
    out = capsys.readouterr().out
    assert "39 of 39 answers are the same" in out
    assert re.search(r"on 2 of your rows .*: PyTorch [\d,.]+, ONNX Runtime [\d,.]+", out)
    assert {path.name for path in target.iterdir()} == {
        *("export.json", "model.onnx", "predict.py", "requirements.txt", "tokenizer.json", "notes.txt"),
        "abstaining.py",
    }


def test_a_graph_of_other_weights_fails_the_check_and_is_not_written(exported, tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "convert", lambda _, path: path.hardlink_to(exported / "onnx/model.onnx"))
    with pytest.raises(HeadToHeadError, match="doesn't match PyTorch"):
        export(untrained.tagger(tmp_path / "other"), tmp_path / "out")
    assert not list(tmp_path.glob("out/*"))


def test_equal_scores_with_other_answers_fail_the_check():
    def answering(label):
        return lambda records: [{"label": label, "scores": {"a": 0.9, "b": 0.1}} for _ in records]

    with pytest.raises(HeadToHeadError, match="7 of 7 answers differ"):
        checking.agreement(answering("a"), answering("b"), [ROWS])


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"model": "blend", "method": "x"}, "reads word vectors"),
        (
            {"model": "neural", "encoder": "x", "training": "x", "decoder": "mylab:Mine"},
            "decoder of your own, mylab:Mine",
        ),
        ({"model": "neural", "encoder": "x", "training": "x", "decoder": "thre"}, "reads word vectors"),
    ],
)
def test_other_kinds_of_model_are_refused(tmp_path, recipe, message):
    model = untrained.describe(tmp_path / "model", "multilabel", recipe, "thresholds")
    (model / "encoder").mkdir()
    (model / "encoder/words.json").touch()
    with pytest.raises(UserError, match=f"{message}.*headtohead predict"):
        export(model, tmp_path / "out")


def test_a_wrong_target_or_a_missing_extra_is_refused(exported, tmp_path, monkeypatch):
    (tmp_path / "mine.txt").touch()
    targets = {
        tmp_path: "holds other files",
        tmp_path / "mine.txt": "is a file",
        exported / "model/x": "within",
    }
    for target, message in targets.items():
        with pytest.raises(UserError, match=message):
            export(exported / "model", target)
    monkeypatch.setattr(refusals, "find_spec", lambda name: None)
    with pytest.raises(UserError, match="pip install onnx onnxruntime onnxscript"):
        export(exported / "model", tmp_path / "out")


@pytest.mark.parametrize(
    "weights",
    [[0.7, 0.4, -0.1], [[0.7, 0.5, 0.1, 0.0], [0.4, 0.6, 0.9, 1.0], [-0.3, -0.2, -0.1, 0.0]]],
    ids=["for all labels", "by label"],
)
def test_a_blend_of_a_network_embeddings_and_words_exports(tmp_path, weights):
    export(untrained.blend(tmp_path / "model", weights=weights), tmp_path / "onnx")
    assert_alike(Predictor(tmp_path / "onnx").predict(ROWS), tmp_path / "model")


def test_the_script_joins_the_columns_and_gives_labels_their_type(tmp_path):
    labels = {"labels": ["-1", "0", "10", "2"], "label_type": "integer"}
    model = untrained.linear(tmp_path / "model", columns={"text": "Title,text"}, **labels)
    rows = [row | {"title": title} for row, title in zip(ROWS, reversed(TEXTS), strict=True)]
    write_jsonl(tmp_path / "rows.jsonl", rows)
    export(model, tmp_path / "onnx", check=tmp_path / "rows.jsonl")
    predictor = Predictor(tmp_path / "onnx")
    assert_alike(predictor.predict(rows), model, rows)
    for half in ("the box", {"text": "the box"}):
        with pytest.raises(ValueError, match="no text under 'Title'"):
            predictor.predict([half])
    printed = subprocess.check_output(
        [sys.executable, tmp_path / "onnx/predict.py"], input=json.dumps(rows[0]).encode()
    )
    assert json.loads(printed)["label"] in (-1, 0, 10, 2)

    predictor.about["columns"] = {"text": ["Body"]}
    assert predictor.predict([{"body": "late", "text": "the box"}]) == predictor.predict(["late"])


def test_int8_is_measured_on_rows_that_the_model_has_not_learnt(tmp_path, capsys):
    model = untrained.frozen(
        tmp_path / "model", encoders=2, calibration={"slope": 0.5, "bias": 0, "exclusive": True}
    )
    texts = [f"{one} {other}" for one in ("box", "late", "came", "the") for other in ("no", "盒子", "破了")]
    rows = [
        {"text": text, "label": one["label"]}
        for text, one in zip(texts, headtohead.load(model).predict(texts), strict=True)
    ]
    note_learnt(rows[:2], model)
    write_jsonl(tmp_path / "new.jsonl", rows)
    export(model, tmp_path / "onnx", int8=True, held_out=tmp_path / "new.jsonl")
    assert "On 10 held-out rows: weighted_f1 is 100.00 in fp32" in capsys.readouterr().out
    assert "MatMulInteger" in {node.op_type for node in onnx.load(tmp_path / "onnx/model.onnx").graph.node}
    for one, wanted in zip(
        Predictor(tmp_path / "onnx").predict(rows), headtohead.load(model).predict(rows), strict=True
    ):
        assert one["scores"] == pytest.approx(wanted["scores"], abs=0.02)


@pytest.mark.trial
def test_a_reader_with_two_encoders_exports(tmp_path):
    export(untrained.reader(tmp_path / "model", "control", stride=7), tmp_path / "onnx")
    assert_alike(Predictor(tmp_path / "onnx").predict(QUESTIONS), tmp_path / "model", QUESTIONS)


@pytest.mark.trial
@pytest.mark.parametrize(
    "make",
    [
        pytest.param(untrained.linear, id="linear"),
        pytest.param(lambda at: untrained.blend(at, "classify"), id="blend"),
        pytest.param(lambda at: untrained.classifier(at, "roberta"), id="roberta"),
        pytest.param(lambda at: untrained.classifier(at, "distilbert"), id="distilbert"),
        pytest.param(lambda at: untrained.classifier(at, pieces=untrained.pieces()), id="scratch"),
        pytest.param(lambda at: untrained.tagger(at, "thre", "4Lconcat"), id="thre"),
        pytest.param(lambda at: untrained.tagger(at, "lstm", "3Lattv", "beam"), id="beam"),
        pytest.param(lambda at: untrained.tagger(at, "lstm", "3Lattv", kind="xlnet"), id="xlnet"),
    ],
)
def test_each_kind_exports(tmp_path, make):
    export(make(tmp_path / "model"), tmp_path / "onnx")
    assert_alike(Predictor(tmp_path / "onnx").predict(ROWS), tmp_path / "model")
