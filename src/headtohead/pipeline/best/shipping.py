"""From the winning runs to the model that ships: trained again on all rows, calibrated, and able to abstain.

Epochs, the decision and the calibration come from held-out rows of the folds' training sides, pooled.
"""

from pathlib import Path
from typing import Any

import numpy as np

from headtohead.console import say
from headtohead.data.prepared import Record, SplitCounts, labels_of
from headtohead.experiment.trained import held_out_splits, read_outputs, scores_and_gold
from headtohead.experiment.workspace import Workspace
from headtohead.files import link_tree, read_json, write_json
from headtohead.inference.abstaining import confidence_of
from headtohead.inference.card import CARD, read_model_card
from headtohead.inference.confidence import CURVE, Calibration, Curve, log_odds
from headtohead.pipeline.best import gate
from headtohead.pipeline.best.file_changes import note_gold
from headtohead.pipeline.best.picking import Entrant
from headtohead.pipeline.refit import on_all_rows, refit
from headtohead.scoring.deciding import decide

NONE_IS_AN_ANSWER = 0.02
"""If this share of the rows has no label, the model has learnt to answer "none of these" by itself."""


def ship(workspace: Workspace, winner: Entrant, folder: Path) -> int | None:
    """Write the model. Gives the number of rows that it learnt from, if it was trained again."""
    first = winner.folds[0]
    own = workspace.model(first.name)
    # A linear model learns dev, and a network has its epoch and its thresholds chosen there.
    card, learnt = read_json(own / CARD), [*first.data.records("train"), *first.dev]
    if records := _refit(workspace, winner, folder):
        link_tree(own, folder / gate.STAND_IN)
        gate.note_learnt(learnt, folder / gate.STAND_IN)
        counts = SplitCounts.of(records, first.data.labels).labels
        card["label_shares"] = [count / len(records) for count in counts.values()]
    else:
        link_tree(own, folder)
    write_json(folder / CARD, card | _from_held_out_rows(winner, refitted=bool(records)))
    gate.note_learnt(records or learnt, folder)
    gate.note_answers(winner, folder)
    note_gold(first.data, folder / gate.GOLD)
    write_curve(winner, folder)
    return len(records) or None


def _refit(workspace: Workspace, winner: Entrant, folder: Path) -> list[Record]:
    """Train the winner again into `folder`, and return the rows that it learnt.

    There are none if the first fold's weights are to ship.
    """
    experiment, run = workspace.experiment, winner.folds[0].name
    if not experiment.params.refit:
        return []
    chosen = [record.chosen for fold in winner.folds if (record := fold.result.trained.record)]
    given = on_all_rows(workspace, run, chosen)
    say(f"Training {experiment.title(winner.method)} again, on {len(given.records):,} rows.")
    refit(workspace, run, given, folder)
    return list(given.records)


def _from_held_out_rows(winner: Entrant, *, refitted: bool) -> dict[str, Any]:
    """Return the fields of the model's card that all folds have a say in: its decision and calibration."""
    task, first = winner.task, winner.folds[0]
    if not task.has_labels:
        return {}
    by_fold = [
        scores_and_gold(fold.trained, fold.data, held_out_splits(fold.trained)) for fold in winner.folds
    ]
    scores, gold = map(np.concatenate, zip(*by_fold, strict=True))
    fields: dict[str, Any] = {}
    if refitted and winner.fits_its_decision:
        fields["decision"] = decide(task, winner.rule, scores, gold, first.data.labels).model_dump()
    if not first.result.trained.plan.recipe.gives_probabilities:
        from headtohead.baselines.linear.calibration import weigh

        fitted = weigh([log_odds(scores, task.one_label)], gold, exclusive=task.one_label)
        # At a slope of 0 all labels would tie, and the scores would no longer show the answer.
        slope = max(fitted.weights[0], 0.01)
        fields["calibration"] = Calibration(
            slope=slope, bias=fitted.bias, exclusive=task.one_label
        ).model_dump()
    return fields


def write_curve(winner: Entrant, folder: Path) -> None:
    """Write the cuts for abstaining. They come from test rows, whose answers no fit has flattered."""
    calibration, predictions, right = read_model_card(folder).calibration, list[Record](), list[bool]()
    for fold in winner.folds:
        given = fold.predictions
        if winner.task.has_labels:
            scores = read_outputs(fold.trained, "test")["scores"]
            rows = zip(given, (calibration.apply(scores) if calibration else scores).tolist(), strict=True)
            given = [one | {"scores": dict(zip(fold.data.labels, row, strict=True))} for one, row in rows]
        right += map(winner.task.is_right, fold.test, fold.predictions)
        predictions += given
    if _rows_have_classes(winner):
        curve = Curve.among_classes(predictions, right)
    else:
        curve = Curve.of(list(map(confidence_of, predictions)), right)
    write_json(folder / CURVE, curve.model_dump())


def _rows_have_classes(winner: Entrant) -> bool:
    """Say whether an ordinary text belongs to some class, so that one which is like none is out of place.

    With two classes that can't be told, since the scores then only say which of the two a text is nearer to.
    """
    if not winner.task.has_labels or len(winner.folds[0].data.labels) <= 2:
        return False
    has_no_label = [not labels_of(row) for fold in winner.folds for row in fold.test]
    return bool(np.mean(has_no_label) < NONE_IS_AN_ANSWER)
