"""`headtohead score`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from headtohead.cli.scoring import GoldArgument, JsonOption, LabelsOption, TaskOption, read_inputs


def score(
    gold_file: GoldArgument,
    predictions_file: Annotated[
        Path, typer.Argument(metavar="PREDICTIONS", help="A record for each gold id, in any order.")
    ],
    task_name: TaskOption,
    labels_file: LabelsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score predictions against the gold, from 0 to 100."""
    from headtohead.tasks import get_task

    task = get_task(task_name)
    gold, predictions, labels = read_inputs(task, gold_file, [predictions_file], labels_file)
    scores = task.score(gold, predictions[predictions_file], labels)
    if as_json:
        print(json.dumps(scores))
    else:
        width = max(map(len, scores))
        for metric, value in scores.items():
            print(f"{metric:<{width}}  {value:7.3f}")
