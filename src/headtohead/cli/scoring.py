"""`headtohead score` and `headtohead verdict`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from headtohead.cli import reading
from headtohead.cli.reading import option

Gold = Annotated[
    Path, typer.Argument(metavar="GOLD", help="The right answers, in any file that `inspect` reads.")
]
Labels = Annotated[
    Path | None,
    option("FILE", "The label set, one a line. By default, what the gold and the predictions hold or score."),
]
Prediction = Annotated[
    str | None, option("COL", "The predictions' column. --label and the rest are for GOLD.")
]
InOrder = Annotated[bool, typer.Option("--in-order", help="The predictions are in the gold's order.")]
AnsweredOnly = Annotated[
    bool, typer.Option("--answered-only", help="Leave out the rows whose prediction is null or absent.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


@reading.with_options
def score(
    gold: Gold,
    predictions: Annotated[
        Path, typer.Argument(metavar="PREDICTIONS", help="An answer for each row, with its id or its text.")
    ],
    labels: Labels = None,
    prediction: Prediction = None,
    in_order: InOrder = False,
    answered_only: AnsweredOnly = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Score predictions against the gold, from 0 to 100."""
    from headtohead.comparing import predictions as scoring

    options |= {"prediction": prediction, "in_order": in_order, "answered_only": answered_only}
    scores = scoring.score(gold, predictions, labels=labels, **options)
    if as_json:
        print(json.dumps(scores))
        return
    width = max(map(len, scores))
    for metric, value in scores.items():
        print(f"{metric:<{width}}  {value:7.3f}")


@reading.with_options
def verdict(
    gold: Gold,
    baseline: Annotated[list[Path], option("FILE", "The baseline's predictions. Repeat it for each seed.")],
    candidate: Annotated[list[Path], option("FILE", "The candidate's predictions. Repeat it for each seed.")],
    metric: Annotated[str | None, option("METRIC", "By default, the task's main metric.", "--metric")] = None,
    margin: Annotated[
        float, typer.Option(metavar="POINTS", help="A smaller difference counts as none.")
    ] = 1.0,
    deterministic: Annotated[
        list[str] | None, option("SIDE", "baseline, candidate or both: has no randomness, so needs one file.")
    ] = None,
    comparisons: Annotated[int, option("N", "Widen the interval, as one of N comparisons.")] = 1,
    labels: Labels = None,
    prediction: Prediction = None,
    in_order: InOrder = False,
    answered_only: AnsweredOnly = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Say whether a candidate beats a baseline, allowing for test items and seeds."""
    from headtohead.comparing import predictions as scoring

    options |= {
        "prediction": prediction,
        "in_order": in_order,
        "answered_only": answered_only,
        "labels": labels,
    }
    options |= {"metric": metric, "margin": margin, "comparisons": comparisons}
    found = scoring.verdict(gold, baseline, candidate, deterministic=deterministic or (), **options)
    print(json.dumps(asdict(found)) if as_json else found.summary)
