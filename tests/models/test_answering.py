import json
import shutil

import pytest
import torch
import untrained
from untrained import QUESTIONS

import headtohead
from headtohead import UserError
from headtohead.nn.encoders.transformer import load_tokenizer
from headtohead.nn.training.machine import Machine
from headtohead.papers.clause_complexes.readers.reader import Reader
from headtohead.papers.clause_complexes.readers.windows import Windows
from headtohead.scoring.qa import answers_of


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_answers_are_the_trainers(reader, precision):
    windows = Windows(QUESTIONS, load_tokenizer(reader / "encoder"), 24, None)
    outputs = Reader.load(reader, torch.device("cpu"), 5).answer(
        windows, 3 * 24, Machine.start("cpu", precision)
    )
    given = list(headtohead.load(reader, device="cpu", precision=precision).predict(QUESTIONS))
    assert [one.pop("id") for one in given] == [one["id"] for one in QUESTIONS]
    assert given == answers_of(QUESTIONS, outputs)
    assert given[1] == {"answer": "", "start": 0, "end": 0, "score": 0.0}


def test_word_overlap_answers_a_squad_file(command, tmp_path):
    asked = {"id": "q1", "question": "Where does Ada live?", "answers": []}
    paragraph = {"context": "Ada does live in old London.", "qas": [asked]}
    (file := tmp_path / "squad.json").write_text(json.dumps({"data": [{"paragraphs": [paragraph]}]}))
    code, out, _ = command("predict", untrained.overlap(tmp_path / "model"), file)
    assert code == 0
    assert json.loads(out).items() >= {"id": "q1", "answer": "in old London", "start": 14, "end": 27}.items()


def test_texts_without_questions_are_refused(command, tmp_path):
    model = untrained.overlap(tmp_path / "model")
    with pytest.raises(UserError, match="a dict with 'context' and 'question'"):
        list(headtohead.load(model).predict(["a text"]))
    (file := tmp_path / "a.csv").write_text("id,text\n1,the box\n")
    code, _, err = command("predict", model, file)
    assert code == 2
    assert "--question" in err


def test_a_reader_that_has_lost_its_second_encoder_is_refused(reader):
    shutil.rmtree(reader / "clause_encoder")
    with pytest.raises(UserError, match=r"clause_encoder/config\.json is missing"):
        headtohead.load(reader)
