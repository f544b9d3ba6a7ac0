import json
import shutil
import subprocess
import sys
from itertools import count, islice

import numpy as np
import pandas as pd
import pytest
import torch
import untrained
from inprocess import reproduce
from safetensors.numpy import load_file, save_file
from tickets import save, tickets, workspace_for
from untrained import LABELS, TEXTS

import headtohead
from headtohead import UserError
from headtohead.data.intake import ReadOptions
from headtohead.experiment.settings.training import Training
from headtohead.experiment.trained import read_outputs
from headtohead.files import read_json, read_jsonl
from headtohead.inference import items
from headtohead.inference.card import read_model_card
from headtohead.inference.predicting import FolderPredictor
from headtohead.nn import devices
from headtohead.nn.encoders.tokens import Tokenized
from headtohead.nn.training.machine import Machine
from headtohead.papers.case_factors.neural import outputs_of
from headtohead.scoring.tasks import get_task


def scores_of(predictions):
    return np.array([list(one["scores"].values()) for one in predictions], np.float32)


@pytest.mark.parametrize("method", ["linear", "bert-thre", "bert-lstm"])
def test_scoring_a_moved_models_output_gives_the_reports_figure(finished, command, tmp_path, method):
    run, gold = f"sample-cases-{method}-s1", finished / "data/prepared/sample-cases/test.jsonl"
    code, out, err = command("predict", shutil.copytree(finished / "models" / run, tmp_path / "m"), gold)
    assert code == 0
    assert "made-up sample data" in err
    predictions, result = (
        list(map(json.loads, out.splitlines())),
        read_json(finished / "results" / run / "result.json"),
    )
    scored = get_task("multilabel").score(list(read_jsonl(gold)), predictions, list(result["per_label"]))
    assert scored == pytest.approx(result["scores"], rel=1e-12)
    np.testing.assert_array_equal(
        scores_of(predictions), read_outputs(finished / "trained" / run, "test")["scores"]
    )


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_scores_are_the_trainers_to_the_last_bit(tmp_path, precision):
    folder = untrained.tagger(tmp_path, "lstm", "3Lattv", "generated", batch_size=3)
    network = FolderPredictor(folder, read_model_card(folder), "cpu", "fp32").loaded
    texts, settings = (
        Tokenized.from_texts(TEXTS * 3, network.tokenizer, 24),
        Training(batch_size=3, max_length=24),
    )
    wanted = outputs_of(network.model, texts, settings, Machine.start("cpu", precision))["scores"]
    model = headtohead.load(folder, device="cpu", precision=precision)
    np.testing.assert_array_equal(scores_of(model.predict(TEXTS * 3)), wanted)


@pytest.mark.parametrize(
    ("scored_in", "native", "used"),
    [("bf16", True, "bf16"), ("fp32", True, "fp32"), ("auto", True, "bf16"), ("bf16", False, "fp32")],
)
def test_precision_is_that_of_the_scores_unless_it_would_be_emulated(
    monkeypatch, capsys, scored_in, native, used
):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"amx_bf16": native})
    assert devices.Place.pick("cpu", "auto", scored_in).precision == used
    assert ("scored in bf16" in capsys.readouterr().err) == (not native)


def test_it_keeps_ids_and_order_and_numbers_the_rest(network):
    model = headtohead.load(str(network), device="cpu")
    assert (model.task, model.labels, model.sample) == ("multilabel", LABELS, False)
    given = [TEXTS[0], {"id": "007", "text": TEXTS[3], "labels": ["x"]}, {"id": np.int64(9), "text": ""}]
    predictions = list(model.predict(given))
    assert [one["id"] for one in predictions] == ["1", "007", "9"]
    alone = [next(model.predict([text])) for text in (TEXTS[0], TEXTS[3], "")]
    np.testing.assert_allclose(scores_of(predictions), scores_of(alone), atol=1e-5)
    thresholds = dict(zip(LABELS, untrained.RULES["thresholds"]["thresholds"], strict=True))
    for one in predictions:
        assert one["labels"] == [label for label, score in one["scores"].items() if score > thresholds[label]]
    assert list(model.predict([])) == []


def test_it_reads_only_a_window_ahead(linear, monkeypatch):
    model, numbers = headtohead.load(linear), count()
    endless = ("the box" for _ in numbers)
    assert [one["id"] for one in islice(model.predict(endless, window=2), 3)] == ["1", "2", "3"]
    assert next(numbers) == 4
    monkeypatch.setattr(items, "WINDOW_CHARACTERS", 20)
    next(model.predict(endless))
    assert next(numbers) == 8


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("one text", "Put it in a list"),
        (pd.DataFrame({"a": ["a"], "b": ["b"]}), "reads 'text', but the columns are"),
        (["a", None], "Item 2 is of type NoneType"),
        ([{"body": "a"}], "reads 'text', but item 1 has the keys"),
        ([{"text": float("nan")}], '"text" is of type float'),
        ([{"text": "a", "id": 1.5}], '"id" is 1.5'),
        (["a\ud800"], "half a character"),
    ],
)
def test_bad_items_are_named(linear, given, message):
    with pytest.raises(UserError, match=message):
        list(headtohead.load(linear).predict(given))


def test_a_file_with_labels_gives_what_one_without_does(command, linear, tmp_path):
    (labelled := tmp_path / "a.csv").write_bytes(
        "ID;Body;Label\n07;盒子破了，很晚才到;x\n3;the box came;\n".encode("gb18030")
    )
    (bare := tmp_path / "b.jsonl").write_text(
        '{"id": "07", "text": "盒子破了，很晚才到"}\n{"id": 3, "text": "the box came"}\n', encoding="utf-8"
    )
    code, out, err = command("predict", linear, labelled, "--encoding", "gb18030")
    assert (code, out) == command("predict", linear, bare)[:2]
    assert "texts from column 'Body', ids from 'ID'" in err
    first, second = map(json.loads, out.splitlines())
    assert (first["id"], second["id"]) == ("07", "3")
    assert first["label"] == max(first["scores"], key=first["scores"].get)
    assert "破损" in out


def test_the_best_model_reads_the_columns_that_it_learnt_from(command, tmp_path, capsys):
    def predicted(model, header, row, *options):
        code, out, err = command("predict", model, save(tmp_path / "new.csv", [row], header), *options)
        assert code == 0
        return json.loads(out)["id"], json.loads(out)["label"], " ".join(err.partition("warning")[2].split())

    header = ("ref", "text", "mail")
    rows = [[f"r{at}", "An automatic greeting", *row] for at, row in enumerate(tickets(60))]
    file = save(tmp_path / "a.csv", rows, (*header, "topic"))
    reproduce(folder := workspace_for(file, read=ReadOptions(text="3", id="ref")), "best")
    best, row = shutil.move(folder / "models/best", tmp_path / "moved"), ["r7", "my password", "my parcel"]
    capsys.readouterr()
    assert predicted(best, header, row) == ("r7", "shipping", "")
    assert predicted(best, header, row, "--text", "text") == ("r7", "login", "")
    assert predicted(best, ["Mail"], ["my parcel"]) == ("1", "shipping", "")
    assert predicted(best, ["text"], ["my parcel"]) == ("1", "shipping", "")
    assert "learnt from column 'mail'" in predicted(best, ["comment"], ["my parcel"])[2]
    assert predicted(folder / "models/a-linear-s1", header, row) == ("r7", "shipping", "")
    assert "'note' too" in predicted(best, ["text", "note"], row[1:])[2]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "doesn't exist"),
        ({"not-kept.txt": ""}, "keep_weights: all"),
        ({"not-run.txt": "The hub is down."}, "was not run. The hub is down."),
        ({"models/a/model.json": "", "models/best/model.json": ""}, "Name one, such as .*models/best"),
        ({"config.json": "{}"}, "has no model.json"),
        ({"model.json": '{"format": 2}'}, "format 2.*Upgrade"),
        ({"model.json": "[]"}, "not written by headtohead"),
        ({"model.json": '{"format": 1, "ta'}, "damaged.*Copy the whole folder"),
        ({"model.json": '{"format": 1, "task": "poems"}'}, "damaged: model.json, task"),
    ],
)
def test_a_folder_without_a_model_says_why(tmp_path, files, message):
    for name, content in files.items():
        (tmp_path / "m" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "m" / name).write_text(content)
    with pytest.raises(UserError, match=message):
        headtohead.load(tmp_path / "m")


@pytest.mark.parametrize("kind", ["linear", "network", "reader"])
def test_every_missing_or_cut_file_is_refused(request, kind):
    folder = request.getfixturevalue(kind)
    for path in [path for path in folder.rglob("*") if path.is_file()]:
        content = path.read_bytes()
        for spoil in (path.unlink, lambda: path.write_bytes(content[: len(content) // 2])):  # noqa: B023
            spoil()
            with pytest.raises(UserError, match=folder.name):
                headtohead.load(folder)
        path.write_bytes(content)
    assert headtohead.load(folder).labels == read_model_card(folder).labels


def test_weights_that_fit_no_labels_or_give_no_number_are_refused(linear):
    untrained.describe(linear, "classify", {"model": "linear"}, "highest", labels=["a", "b"])
    with pytest.raises(UserError, match="don't match its labels"):
        headtohead.load(linear)
    arrays = load_file(linear / "linear.safetensors")
    save_file(arrays | {"biases": arrays["biases"] * np.nan}, linear / "linear.safetensors")
    with pytest.raises(UserError, match="not a number"):
        headtohead.load(linear)


def test_a_wrong_device_exits_with_2(command, network, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    (file := tmp_path / "a.csv").write_text("text\nthe box\n")
    for device, message in (("cuda", "finds no cuda device"), ("gpu", "Did you mean 'cpu'")):
        code, out, err = command("predict", network, file, "--device", device)
        assert (code, out) == (2, "")
        assert message in err


def test_importing_is_light_and_a_linear_model_needs_no_pytorch(linear):
    script = """
import sys, headtohead
assert not {"numpy", "pydantic"} & sys.modules.keys()
print(next(headtohead.load(sys.argv[1]).predict(["the box"]))["id"], "torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script, linear], text=True) == "1 False\n"


def test_a_model_of_words_needs_neither_pytorch_nor_scikit_learn(tmp_path):
    script = (
        "import sys; sys.modules.update(torch=None, sklearn=None); import headtohead;"
        "print(next(headtohead.load(sys.argv[1]).predict(['the box came late']))['label'])"
    )
    printed = subprocess.check_output(
        [sys.executable, "-X", "utf8", "-c", script, untrained.linear(tmp_path)]
    )
    assert printed.decode().strip() in untrained.LABELS


def test_the_confidence_is_that_of_the_label_given_though_another_scores_higher(tmp_path):
    given = headtohead.load(untrained.frozen(tmp_path, encoders=2)).predict(untrained.TEXTS, min_accuracy=0)
    favoured = [one for one in given if one["scores"][one["label"]] < max(one["scores"].values())]
    assert favoured
    for one in favoured:
        assert one["confidence"] == pytest.approx(one["scores"][one["label"]], rel=1e-5)
