"""From the winning runs to the model that ships: trained again on all rows, calibrated, and able to abstain.

Epochs, weights, thresholds and the calibration all come from dev rows, pooled over the folds.
"""

from pathlib import Path
from typing import Any

import numpy as np

from headtohead.best import gate
from headtohead.best.file_changes import note_gold
from headtohead.best.picking import Entrant
from headtohead.console import say
from headtohead.data.prepared import Record, SplitCounts
from headtohead.experiment.trained import Refit, read_outputs
from headtohead.files import link_tree, read_json, write_json
from headtohead.methods.multilabel.thresholds import decide
from headtohead.models.card import CARD, read_card
from headtohead.models.confidence import CURVE, Calibration, Curve, confidence_of, log_odds
from headtohead.pipeline.refit import refit
from headtohead.settings.experiment import has_ready_split
from headtohead.workspace import Workspace


def ship(workspace: Workspace, winner: Entrant, folder: Path) -> int | None:
    """Write the model. Gives the number of rows that it learnt from, if it was trained again."""
    first = winner.folds[0]
    own = workspace.model(first.name)
    # Dev counts as learnt, as epochs and thresholds were chosen there.
    card, learnt = read_json(own / CARD), [*first.data.records("train"), *first.dev]
    if records := _refit(workspace, winner, folder):
        link_tree(own, folder / gate.STAND_IN)
        gate.note_learnt(learnt, folder / gate.STAND_IN)
        counts = SplitCounts.of(records, first.data.labels).labels
        card["label_shares"] = [count / len(records) for count in counts.values()]
    else:
        link_tree(own, folder)
    write_json(folder / CARD, card | _from_dev(winner, refitted=bool(records)))
    gate.note_learnt(records or learnt, folder)
    gate.note_answers(winner, folder)
    note_gold(first.data, folder / gate.GOLD)
    write_curve(winner, folder)
    return len(records) or None


def _refit(workspace: Workspace, winner: Entrant, folder: Path) -> list[Record]:
    """The rows that the new weights in `folder` have learnt. Empty if the first fold's are to ship."""
    experiment, first = workspace.experiment, winner.folds[0]
    dataset = experiment.params.runs[first.name].dataset
    if not experiment.params.refit:
        return []
    # A test split that we didn't draw is someone's benchmark, and must stay fit for that.
    splits = ["train", "dev"] if has_ready_split(experiment.params.datasets[dataset]) else ["all"]
    records = [row for split in splits for row in first.data.records(split)]
    say(f"Training {experiment.title(winner.method)} again, on {len(records):,} rows.")
    chosen = [record.chosen for fold in winner.folds if (record := fold.result.trained.record)]
    refit(workspace, first.name, Refit(records, chosen), folder)
    return records


def _from_dev(winner: Entrant, *, refitted: bool) -> dict[str, Any]:
    """Fields of the model's card."""
    if not winner.task.has_labels:
        return {}
    first, found = winner.folds[0], dict[str, Any]()
    scores = np.concatenate([fold.dev_outputs["scores"] for fold in winner.folds])
    gold = np.concatenate([fold.data.marks("dev") for fold in winner.folds])
    if refitted and winner.searches:
        found["decision"] = decide(winner.rule, {"scores": scores}, gold, first.data.labels).model_dump()
    # The linear kinds and the blends are calibrated as they are trained.
    if not hasattr(first.result.trained.plan.recipe, "calibrated"):
        from headtohead.methods.linear.calibration import calibrate

        exclusive = winner.task.one_label
        fitted = calibrate(log_odds(scores, exclusive)[..., None], gold, exclusive=exclusive)
        # At a slope of 0 all labels would tie, and the scores would no longer show the answer.
        calibration = Calibration(slope=max(fitted.weights[0], 0.01), bias=fitted.bias, exclusive=exclusive)
        found["calibration"] = calibration.model_dump()
    return found


def write_curve(winner: Entrant, folder: Path) -> None:
    """From the test rows, so from answers that no fit or search has flattered."""
    calibration, confidences, right = read_card(folder).calibration, list[float](), list[bool]()
    for fold in winner.folds:
        given = fold.predictions
        if winner.task.has_labels:
            scores = read_outputs(fold.workspace.trained(fold.name), "test")["scores"]
            rows = zip(given, (calibration.apply(scores) if calibration else scores).tolist(), strict=True)
            given = [one | {"scores": dict(zip(fold.data.labels, row, strict=True))} for one, row in rows]
            # A row's counts are each label's hits, then its two kinds of error.
            right += list(fold.test_counts[:, len(fold.data.labels) :].sum(axis=1) == 0)
        else:
            right += list(winner.task.from_counts(fold.test_counts.toarray())["em"] > 50)
        confidences += map(confidence_of, given)
    write_json(folder / CURVE, Curve.of(confidences, right).model_dump())
