"""The report stage."""

import pandas as pd

from headtohead.files import write_json, write_text
from headtohead.pipeline.outcomes import outcomes
from headtohead.workspace import Workspace


def report(workspace: Workspace) -> None:
    done = [(one, one.result.scores) for one in outcomes(workspace) if one.result]
    rows = [
        (one.run.dataset, one.run.method, one.run.seed, *item)
        for one, scores in done
        for item in scores.items()
    ]
    table = pd.DataFrame(rows, columns=["dataset", "method", "seed", "metric", "value"])
    write_text(workspace.reports / "scores.csv", table.to_csv(index=False))
    write_json(workspace.reports / "metrics.json", {one.name: scores for one, scores in done})
