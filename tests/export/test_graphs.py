"""The twins against the originals, run by PyTorch as they are."""

import numpy as np
import pytest
import torch
import untrained

from headtohead.experiment.saved import batches_of
from headtohead.inference.card import read_model_card
from headtohead.inference.export import checking, standalone
from headtohead.inference.export.sources import source_of
from headtohead.nn.encoders.tokens import Tokenized
from headtohead.papers.clause_complexes.readers.windows import Windows

MODELS = {
    "classify": (untrained.classifier, {}),
    "roberta": (untrained.classifier, {"kind": "roberta"}),
    "distilbert": (untrained.classifier, {"kind": "distilbert"}),
    "xlnet": (untrained.tagger, {"kind": "xlnet", "fusion": "3Lattv"}),
    **{f"thre-{name}": (untrained.tagger, {"fusion": name}) for name in ("none", "4Lattv", "3Lconcat")},
    **{
        f"lstm-{name}-{rule}": (untrained.tagger, {"decoder": "lstm", "fusion": name, "rule": rule})
        for name in ("none", "3Lattv", "4Lconcat")
        for rule in ("generated", "beam", "thresholds")
    },
}


@pytest.fixture(autouse=True)
def plain_loops(monkeypatch):
    """PyTorch would compile each loop, which takes seconds."""

    def while_loop(goes_on, advance, carried):
        while goes_on(*carried):
            carried = advance(*carried)
        return carried

    monkeypatch.setattr(torch, "while_loop", while_loop)


def run(folder):
    """The twin's scores and choices on one padded batch, and the original's outputs."""
    source = source_of(folder, read_model_card(folder))
    texts = checking.made_up_texts(source.tokenizer, range(30))
    tokens = Tokenized.from_texts(texts, source.tokenizer, 24).pack(
        np.arange(len(texts)), torch.device("cpu")
    )
    with torch.no_grad():
        scores, chosen = source.graph(tokens.pad(tokens.ids), tokens.mask.long())
    rows, parts = zip(*batches_of(source.original.loaded, [{"text": text} for text in texts]), strict=True)
    order = np.argsort(np.concatenate(rows))
    outputs = {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}
    return scores.numpy(), chosen.numpy(), outputs, source.original.decision


@pytest.mark.parametrize("name", MODELS)
def test_a_twin_gives_the_originals_scores_and_labels(tmp_path, name):
    make, options = MODELS[name]
    scores, chosen, outputs, decision = run(make(tmp_path, **options))
    np.testing.assert_allclose(scores, outputs["scores"], atol=1e-5)
    np.testing.assert_array_equal(chosen, decision.apply(outputs))


@pytest.mark.parametrize(
    ("clauses", "kind"), [("none", "bert"), ("control", "roberta"), ("control", "xlnet")]
)
def test_a_readers_twin_points_at_the_same_spans(tmp_path, clauses, kind):
    source = source_of(untrained.reader(tmp_path, clauses, kind), read_model_card(tmp_path))
    windows = Windows(untrained.QUESTIONS, source.tokenizer, 24, None)
    tokens, passages = pairs = windows.pack(np.flatnonzero(windows.sizes), torch.device("cpu"))
    with torch.no_grad():
        given = source.graph(
            tokens.pad(tokens.ids), tokens.mask.long(), tokens.pad(tokens.segments), passages
        )
        wanted = source.original.loaded.reader.predict(pairs)
    torch.testing.assert_close(given, (wanted["spans"], wanted["scores"]), atol=1e-4, rtol=0)


def test_these_models_stop_at_different_steps_and_a_beam_matters(tmp_path):
    _, chosen, outputs, _ = run(untrained.tagger(tmp_path, "lstm", "3Lattv", "beam"))
    assert len(set(outputs["generated"].sum(axis=1))) > 1
    assert (chosen != outputs["generated"]).any()


def test_the_script_merges_phrases_as_training_does(tmp_path):
    pieces = untrained.pieces()
    pieces.save(tmp_path)
    texts = checking.made_up_texts(pieces, range(60))
    wanted = pieces.encode(texts)
    assert list(map(standalone.PieceTokenizer(tmp_path).ids, texts)) == wanted
    assert {id_ for row in wanted for id_ in row} >= set(range(pieces.first_phrase, pieces.size))
