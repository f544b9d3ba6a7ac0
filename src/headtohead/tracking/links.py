"""Links to MLflow's page that shows a method beside its baseline."""

import json
from collections.abc import Iterator
from urllib.parse import quote

from headtohead.settings.experiment import Experiment
from headtohead.tracking.search import our_runs
from headtohead.tracking.store import Store


def comparison_links(store: Store, experiment: Experiment, server: str) -> Iterator[str]:
    """Two lines for each pair of which the store has both sides, in the order of params.yaml."""
    runs = our_runs(store, "tags.kind = 'summary' AND attributes.status = 'FINISHED'")
    summaries = {(run.data.params["dataset"], run.data.params["method"]): run for run in runs}
    for dataset, method in dict.fromkeys(
        (run.dataset, run.method) for run in experiment.params.runs.values()
    ):
        baseline = experiment.methods[method].baseline
        if baseline and summaries.keys() >= {(dataset, baseline), (dataset, method)}:
            sides = [summaries[dataset, name].info for name in (baseline, method)]
            ids, experiments = _listed([side.run_id for side in sides]), _listed([sides[0].experiment_id])
            yield (
                f"{experiment.title(baseline)} beside {experiment.title(method)}, on {dataset}:\n"
                f"  {server}/#/compare-runs?runs={ids}&experiments={experiments}"
            )


def _listed(ids: list[str]) -> str:
    """Escaped, so that a terminal takes the whole address for one link."""
    return quote(json.dumps(ids, separators=(",", ":")))
