import shutil

import pytest

from headtohead.errors import UserError
from headtohead.experiment.scaffold.template import TEMPLATE
from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.settings.wiring import check_wiring

PARAMS, METHODS = "params.yaml", "methods.yaml"


@pytest.fixture
def folder(tmp_path):
    for name in (PARAMS, METHODS):
        shutil.copy(TEMPLATE / name, tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (PARAMS, "epochs:", "epoch:", "training.case-factors: unknown key 'epoch'. Did you mean 'epochs'?"),
        (PARAMS, "hardware:", "hardwar:", "unknown key 'hardwar'. Did you mean 'hardware'?"),
        (
            PARAMS,
            "batch_size: 16",
            "batch_size: 0",
            "batch_size: should be greater than or equal to 1, not 0.",
        ),
        (PARAMS, "batch_size: 16", "batch_size: true", "batch_size: should be a valid integer, not True."),
        (PARAMS, "warmup: 0.1", "warmup: .nan", "warmup: should be"),
        (PARAMS, "precision: auto", "precision: bf61", "'bf61' is not a choice. Did you mean 'bf16'?"),
        (PARAMS, "method: bert-lstm", "method: BERT-LSTM", "is unknown. Did you mean 'bert-lstm'?"),
        (PARAMS, "source: sample-cases", "source: cail2019/lone", "Did you mean 'cail2019/loan'?"),
        (PARAMS, "use: sample", "use: brt", "encoders.use: 'brt' is unknown. Did you mean 'bert'?"),
        (
            PARAMS,
            "seed: 2",
            "seed: 1",
            "runs.sample-cases-bert-thre-s2 repeats runs.sample-cases-bert-thre-s1",
        ),
        (PARAMS, "seed: 2, ", "", "runs.sample-cases-bert-thre-s2: 'seed' is missing."),
        (PARAMS, "needs: data/prepared/sample-cases", "needs: data", "should be data/prepared/sample-cases"),
        (PARAMS, "method: cnn-thre", "method: unigram", "is multilabel data, which unigram can't learn"),
        (
            PARAMS,
            "    unigram-on-",
            "    other-on-",
            "steps.tokenizers should have `unigram-on-sample-reviews:",
        ),
        (PARAMS, "[1.0e-3, 3.0e-3]", "[1.0e-3, -1]", "learning_rate.1: should be greater than 0, not -1."),
        (
            METHODS,
            "filters: 100",
            "filter: 100",
            "cnn.options: unknown key 'filter'. Did you mean 'filters'?",
        ),
        (METHODS, "filters: 100", "filters: 0", "filters: should be greater than 0"),
        (METHODS, "hidden: 256", "hidden: 2026-01-01", "hidden"),
        (METHODS, "size: 35200", "size: 100", "size: should be greater than or equal to 260"),
        (METHODS, "encoder: cnn,", "encoder: cnn, fusion: 3Lattv,", "`fusion` needs a Transformer, not cnn"),
        (METHODS, "    decide: {rule: generated}\n", "", "bert-lstm: the lstm decoder needs a rule"),
        (METHODS, "baseline: bert-thre", "baseline: unigram", "learn different tasks. Pick another pair."),
        (PARAMS, "steps:\n", "steps:\n  tunes:\n", "Did you mean 'tune'?"),
        (METHODS, "beam: 5", "beam: 3", "the training saves no beam of 3"),
        (METHODS, "decoder: thre", "decoder: thre, loss: binary", "are for the lstm decoder"),
        (
            METHODS,
            "decoder: lstm",
            "decoder: ltsm",
            "nor your own package.module:Class. Did you mean 'lstm'?",
        ),
        (METHODS, "built-in:cnn", "built-in:cnm", "Did you mean 'built-in:cnn'?"),
        (METHODS, "phrases: random, ", "", "`tag_weight` and `mask_weight` need `phrases`"),
        (PARAMS, "sample-cases-linear-s1:", "a'; ls '../b:", "can't be a name"),
        (PARAMS, "sample-cases-bert-thre-s2:", "sample-cases-bert-thre-s1:", "duplicate key"),
        (
            PARAMS,
            "comparisons: []",
            "comparisons: [{baseline: linear, candidate: x}]",
            "comparisons.0.candidate",
        ),
        (PARAMS, "comparisons: []", "comparisons: [", "is not valid YAML"),
        (PARAMS, "format: 1", "format: 2", "has format 2, but this release reads format 1"),
        (
            METHODS,
            "fusion: 3Lattv",
            "fusion: 3lattv",
            "bert-lstm.train.fusion: '3lattv' is not a choice. Did you mean '3Lattv'?",
        ),
        (
            METHODS,
            "decoder: lstm",
            "decodr: lstm",
            "bert-lstm.train: unknown key 'decodr'. Did you mean 'decoder'?",
        ),
        (METHODS, "rule: search", "rule: serach", "Did you mean 'search'?"),
        (METHODS, "window: 10", "window: 100", "window (100) should be less than steps (100)."),
        (METHODS, "rule: fixed, threshold: 0.5", "rule: generated", "only the lstm decoder generates"),
        (METHODS, "baseline: bert-thre", "baseline: bert-three", "Did you mean 'bert-thre'?"),
        (METHODS, "training: case-factors", "training: case-factor", "Did you mean 'case-factors'?"),
        (METHODS, "decoder: lstm", "decoder: lstm, overrides: {epoch: 1}", "overrides: unknown key 'epoch'"),
    ],
)
def test_a_mistake_is_refused_with_its_place_and_cure(folder, edit, file, old, new, message):
    edit(folder / file, old, new)
    with pytest.raises(UserError) as raised:
        check_wiring(Experiment.read(folder))
    assert file in str(raised.value)
    assert message in str(raised.value)


def test_a_method_can_override_its_training_block(folder, edit):
    edit(folder / METHODS, "decoder: lstm", "decoder: lstm, overrides: {learning_rate: 2e-5}")
    experiment = Experiment.read(folder)
    training = experiment.training("bert-lstm", experiment.recipe("bert-lstm"))
    assert (training.rates, training.max_length) == ([2e-5], 64)


def test_a_file_as_windows_saves_it_reads_the_same(folder):
    before = Experiment.read(folder)
    (folder / PARAMS).write_text((folder / PARAMS).read_text(), encoding="utf-8-sig", newline="\r\n")
    assert Experiment.read(folder) == before
