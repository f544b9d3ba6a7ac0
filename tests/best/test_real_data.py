"""What `--metric` and `--min-accuracy` do for the shipped model, on fresh rows of the public files.

HEADTOHEAD_MIRROR names the folder with the data, and `pytest -s -m trial` prints the figures.
"""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from inprocess import reproduce
from sklearn.metrics import f1_score
from tickets import save, workspace_for

import headtohead
from headtohead.comparing import preparing
from headtohead.nn.encoders.sentences import SentenceEncoder

MIRROR = Path(os.environ.get("HEADTOHEAD_MIRROR", "no mirror"))
DRAWS, RARE_SHARE = 5, 0.05
pytestmark = [pytest.mark.trial, pytest.mark.skipif(not MIRROR.is_dir(), reason="no HEADTOHEAD_MIRROR")]


@pytest.fixture(autouse=True)
def quicker(monkeypatch):
    """Train one round of folds, which is all that a shipped model rests on, and embed each text once."""
    monkeypatch.setattr(preparing, "ROWS_FOR_ONE_ROUND", 0)
    embed, by_depth = SentenceEncoder.__call__, {}

    def remembering(encoder, texts):
        known = by_depth.setdefault(encoder.layers, {})  # The ladder's two encoders differ in depth.
        if new := sorted(set(texts) - known.keys()):
            known.update(zip(new, zip(*embed(encoder, new), strict=True), strict=True))
        return [np.stack(layer) for layer in zip(*(known[text] for text in texts), strict=True)]

    monkeypatch.setattr(SentenceEncoder, "__call__", remembering)


def rows_of(name, file):
    """Return a public file's rows that have one label."""
    rows = pd.read_csv(MIRROR / "own_files" / name / file, dtype=str).set_axis(["text", "label"], axis=1)
    return rows[~rows["label"].str.contains(",")]


def shipped(folder, rows, **options):
    """Return the best model of a comparison in five folds."""
    file = save(folder / "rows.csv", rows.to_numpy().tolist(), ("text", "label"))
    reproduce(workspace := workspace_for(file, folds=5, **options), "best")
    model = headtohead.load(workspace / "models/best")
    shutil.rmtree(workspace)
    return model


def made_rare(rows, label, draw):
    others, own = rows[rows["label"] != label], rows[rows["label"] == label]
    wanted = round(len(others) * RARE_SHARE / (1 - RARE_SHARE))
    return pd.concat([others, own.sample(min(wanted, len(own)), random_state=draw)]).sort_index()


@pytest.mark.parametrize("name", ["sst5", "goemotions"])
def test_the_model_for_a_metric_beats_the_default_by_that_metric(tmp_path, name):
    file, fresh = rows_of(name, "file.csv"), rows_of(name, "fresh.csv")
    # Of the emotions, the five commonest but for `neutral`, which has as many rows as they have together.
    labels = [label for label in file["label"].value_counts().index if label != "neutral"][:DRAWS]
    kept, found = [*labels, "neutral"], []
    for draw, rare in enumerate(labels):
        learnt, new = (made_rare(rows[rows["label"].isin(kept)], rare, draw) for rows in (file, fresh))
        for made_for, metric in {"default": None, "macro_f1": "macro_f1", "f1:LABEL": f"f1:{rare}"}.items():
            given = shipped(tmp_path, learnt, metric=metric).predict(new)["label"]
            scores = {
                "weighted_f1": f1_score(new["label"], given, average="weighted"),
                "macro_f1": f1_score(new["label"], given, average="macro"),
                "f1:LABEL": f1_score(new["label"], given, labels=[rare], average="macro"),
            }
            found.append({"rare": rare, "rows": len(learnt), "made for": made_for} | scores)
    by_draw = pd.DataFrame(found).set_index(["rare", "rows", "made for"]) * 100
    means = by_draw.groupby("made for").mean()
    print(f"\n{name}\n{by_draw.round(1)}\n{means.round(1)}")
    for metric in ("macro_f1", "f1:LABEL"):
        assert means.loc[metric, metric] > means.loc["default", metric]


def test_texts_of_other_intents_and_of_other_files_get_no_answer(tmp_path):
    file, fresh = rows_of("banking77", "file.csv"), rows_of("banking77", "fresh.csv")
    foreign = pd.concat([rows_of(name, "fresh.csv")[:250] for name in ("sst5", "goemotions")])
    found = []
    for draw in range(2 * DRAWS):
        intents = np.random.default_rng(100 + draw).choice(sorted(set(file["label"])), 20, replace=False)
        is_known = fresh["label"].isin(intents)
        for method in ("frozen-blend", "linear"):
            model = shipped(tmp_path, file[file["label"].isin(intents)], methods=[method])
            given = model.predict(fresh, min_accuracy=90)["label"]
            shares = {
                "known": given[is_known].notna().mean(),
                "right": (given == fresh["label"])[is_known & given.notna()].mean(),
                "other intents": given[~is_known].notna().mean(),
                "other files": model.predict(foreign, min_accuracy=90)["label"].notna().mean(),
            }
            found.append({"method": method} | shares)
    by_draw = pd.DataFrame(found).set_index("method") * 100
    print(f"\n{by_draw.groupby('method').agg(['mean', 'min', 'max']).round(1).T}")
    means = by_draw.loc["frozen-blend"].mean()
    assert means["known"] >= 88
    assert means["right"] >= 90
    assert means["other intents"] <= 50
    assert means["other files"] <= 5
