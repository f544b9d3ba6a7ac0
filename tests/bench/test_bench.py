"""That the benchmark is fair and runs. How fast it finds us is no matter for a test."""

import json

import numpy as np
import pytest
from transformers import BertConfig, BertModel, BertTokenizer

from headtohead.bench import table, workloads

# The command, with seven contenders that share one import of the libraries.
FORKING = """
from transformers import BertForSequenceClassification, Trainer
from headtohead.bench import worker
from headtohead.cli.main import main

if __name__ == "__main__":
    worker.START = "fork"
    main()
"""


@pytest.fixture
def no_data(tmp_path, monkeypatch):
    monkeypatch.setenv("HEADTOHEAD_MIRROR", str(tmp_path / "empty"))


def test_the_tuned_trainer_gets_no_more_padding_than_in_a_whole_epoch(tmp_path, no_data):
    sentences, about = workloads.get_sentences(None, tmp_path)
    lengths = workloads.short_sentences(sentences, 16, 8).texts.lengths.reshape(8, 16)
    assert about == "made-up rows"
    assert lengths.mean() == pytest.approx(sentences.lengths.mean(), rel=0.02)
    assert lengths.max(axis=1).mean() / lengths.mean() < 1.05
    assert set(workloads.long_passages(sentences, 4, 2).texts.lengths) == {512}


@pytest.mark.trial
def test_it_runs_with_no_hub_and_no_data(tmp_path, run, no_data):
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"abc"]
    BertTokenizer(vocab={token: index for index, token in enumerate(vocabulary)}).save_pretrained(
        tmp_path / "small"
    )
    sizes = {"hidden_size": 12, "num_attention_heads": 1, "intermediate_size": 12, "num_hidden_layers": 4}
    BertModel(BertConfig(vocab_size=8, **sizes)).save_pretrained(tmp_path / "small")
    (tmp_path / "forking.py").write_text(FORKING)
    run(
        tmp_path,
        "sh",
        "-c",
        "python3 forking.py bench --encoder small --steps 1 --batch-size 4 --json > out.json",
    )

    figures = json.loads((tmp_path / "out.json").read_text())
    for part in (figures, figures["long"]):
        for phase in ("train", "predict"):
            for name in ("ours", "trainer_default", "trainer_tuned"):
                assert len(part["rounds"][phase][name]) == 3
                assert part[phase][name] == np.median(part["rounds"][phase][name]) > 0
                assert part["peak_memory_mb"][phase][name] > 100
    assert f"{figures['train']['ours']:,.0f}" in table.of_race(figures)
