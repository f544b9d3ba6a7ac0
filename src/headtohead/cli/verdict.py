"""`headtohead verdict`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from headtohead.cli.scoring import GoldArgument, JsonOption, LabelsOption, TaskOption, read_inputs
from headtohead.console import warn
from headtohead.data.records import Record
from headtohead.errors import UserError


class Side(StrEnum):
    BASELINE = "baseline"
    CANDIDATE = "candidate"
    BOTH = "both"


def verdict(
    gold_file: GoldArgument,
    task_name: TaskOption,
    baseline: Annotated[
        list[Path], typer.Option(metavar="FILE", help="The baseline's predictions. Repeat it for each seed.")
    ],
    candidate: Annotated[
        list[Path], typer.Option(metavar="FILE", help="The candidate's predictions. Repeat it for each seed.")
    ],
    metric: Annotated[
        str | None, typer.Option("--metric", metavar="METRIC", help="By default, the task's main metric.")
    ] = None,
    labels_file: LabelsOption = None,
    deterministic: Annotated[
        list[Side] | None,
        typer.Option(
            metavar="SIDE", help="baseline, candidate or both: has no randomness, so needs one file."
        ),
    ] = None,
    comparisons: Annotated[
        int, typer.Option(min=1, metavar="N", help="Widen the interval, as one of N comparisons.")
    ] = 1,
    as_json: JsonOption = False,
) -> None:
    """Say whether a candidate beats a baseline, allowing for test items and seeds."""
    from headtohead.tasks import get_task
    from headtohead.verdicts import Method, compare, describe, resample

    task = get_task(task_name)
    metric = task.metric(metric)
    gold, predictions, labels = read_inputs(task, gold_file, [*baseline, *candidate], labels_file)
    methods: dict[str, Method] = {}
    for side, files in ((Side.BASELINE, baseline), (Side.CANDIDATE, candidate)):
        is_deterministic = bool({side, Side.BOTH} & set(deterministic or ()))
        seeds = _distinct_seeds(side, files, predictions, task.answer.key, is_deterministic)
        methods[side] = Method(seeds, is_deterministic)

    scored = resample(task, gold, methods, labels)
    comparison = compare(scored[Side.BASELINE], scored[Side.CANDIDATE], metric, comparisons)
    if as_json:
        print(json.dumps(asdict(comparison)))
    else:
        sentence = describe(comparison, "the baseline", "the candidate")
        print(sentence[0].upper() + sentence[1:])
        for name, method in scored.items():
            each = ", ".join(f"{value:.2f}" for value in method.observed[metric])
            note = "deterministic" if method.deterministic else f"by seed: {each}"
            print(f"{name:<9}  {method.observed[metric].mean():6.2f}  ({note})")
    for name, method in scored.items():
        if method.lacks_seeds:
            warn(f"The {name} has one seed. If it has no randomness, add `--deterministic {name}`.")


def _distinct_seeds(
    side: Side, files: Sequence[Path], predictions: Mapping[Path, list[Record]], key: str, deterministic: bool
) -> list[list[Record]]:
    """A side's predictions without copies, which would pass for seeds that agree and narrow the interval."""
    answers: list[list[object]] = []
    kept: list[Path] = []
    for path in files:
        given = [record[key] for record in predictions[path]]
        if given not in answers:
            answers.append(given)
            kept.append(path)
        elif not deterministic:
            first = kept[answers.index(given)]
            warn(f"--{side} {path} predicts the same as {first} on every item, so they count as one seed.")
    if deterministic and len(kept) > 1:
        raise UserError(
            f"The {side} is said to be deterministic, but {kept[0]} and {kept[1]} differ. "
            "Give one file, or leave out --deterministic."
        )
    return [predictions[path] for path in kept]
