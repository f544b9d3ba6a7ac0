"""A study on disk. It holds what verdicts need, and no text of the data.

STUDY/study.json     the settings, and each data set's card
STUDY/groups.npz     by data set, the group of each row that is tested
STUDY/runs/RUN.npz   a run's result, with its hardware, and its counts for each row
"""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel
from scipy.sparse import csr_array

from headtohead.data.prepared import DatasetCard
from headtohead.errors import UserError, require
from headtohead.experiment.outcomes import Outcome, Result, outcomes
from headtohead.experiment.plan import fetched_encoders, make_plan
from headtohead.files import replacing, write_text
from headtohead.report.counting import counts_of
from headtohead.report.curves import loss_curve
from headtohead.report.summary import Summary, summary_of
from headtohead.settings.base import read_yaml
from headtohead.settings.experiment import Experiment
from headtohead.tasks import get_task
from headtohead.verdicts import DatasetCounts, RunCounts
from headtohead.workspace import Workspace

STUDIES = Path(__file__).parent / "studies"


class Study(BaseModel):
    params: dict[str, Any]
    methods: dict[str, Any]
    cards: dict[str, DatasetCard]
    layers: dict[str, int]
    """How many each encoder has in all."""


def names(root: Path = STUDIES) -> list[str]:
    return sorted(path.parent.name for path in root.glob("*/study.json"))


def load(name: str, root: Path = STUDIES) -> Summary:
    require(name, names(root), "The study")
    study = _read_study(folder := root / name)
    experiment = Experiment.of(study.params, study.methods)
    with np.load(folder / "groups.npz") as groups:
        runs: dict[str, dict[str, dict[int, RunCounts]]] = {dataset: {} for dataset in study.cards}
        counts = {
            dataset: DatasetCounts(get_task(card.task), groups[dataset], runs[dataset], card.folds)
            for dataset, card in study.cards.items()
        }
    found = []
    for run_name, run in experiment.params.runs.items():
        if (path := folder / "runs" / f"{run_name}.npz").exists():
            result, runs[run.dataset].setdefault(run.method, {})[run.seed] = _read_run(path)
            found.append(Outcome(run_name, run, "done", result=result))
        else:
            found.append(Outcome(run_name, run, "not run", "The study has no result for it yet."))
    for dataset, own in runs.items():
        fixed = set(filter(experiment.is_deterministic, own))
        counts[dataset] = replace(counts[dataset], deterministic=fixed)
    return summary_of(experiment, found, counts, study.cards, study.layers, precomputed=True)


def keep(workspace: Workspace, name: str, root: Path = STUDIES) -> int:
    """Add the workspace's results to the study, and count them. Runs that only the study has stay."""
    folder, experiment = root / name, workspace.experiment
    done = [one for one in outcomes(workspace) if one.result]
    counts = {dataset: counts_of(workspace, dataset, done) for dataset in {one.run.dataset for one in done}}
    if not done or any(map(experiment.is_own, counts)):
        raise UserError("A study takes runs that are done, on the papers' data alone.")
    study = Study(
        params=read_yaml(workspace.root / "params.yaml"),
        methods=read_yaml(workspace.root / "methods.yaml"),
        cards={one.run.dataset: workspace.data(one.name).card for one in done},
        layers={encoder: one.layers for encoder, one in fetched_encoders(workspace).items()},
    )
    groups = {dataset: own.groups for dataset, own in counts.items()}
    if name in names(root):
        _check_alike(workspace, folder)
        study.cards = _read_study(folder).cards | study.cards
        groups = dict(np.load(folder / "groups.npz")) | groups
    for one in done:
        assert one.result
        own = counts[one.run.dataset].runs[one.run.method][one.run.seed]
        _write_run(folder / "runs" / f"{one.name}.npz", one.result, own)
    _write_arrays(folder / "groups.npz", **groups)
    write_text(folder / "study.json", f"{json.dumps(study.model_dump(), ensure_ascii=False)}\n")
    return len(done)


def _check_alike(workspace: Workspace, folder: Path) -> None:
    """Runs add up only if they are of one experiment."""
    for path in sorted(folder.glob("runs/*.npz")):
        if path.stem not in workspace.experiment.params.runs:
            raise UserError(f"The study has {path.stem}, which params.yaml lacks. Add it; it need not run.")
        if not _read_run(path)[0].trained.plan.same_but_for_code(make_plan(workspace, path.stem)):
            raise UserError(f"The study has {path.stem} from other settings or data. Name a new study.")


def _read_study(folder: Path) -> Study:
    return Study.model_validate_json((folder / "study.json").read_bytes())


def _write_run(path: Path, result: Result, run: RunCounts) -> None:
    result = result.model_copy(deep=True)
    if record := result.trained.record:
        # The loss of every step would be most of the file, so only the curve that reports draw is kept.
        _, means = loss_curve(record)
        record.losses = [round(mean, 4) for mean in means]
    text = result.model_dump_json()
    counts = run.counts.toarray()
    _write_arrays(
        path,
        result=np.array(text.encode()),
        steps=np.diff(run.rows, prepend=0),
        counts=counts.astype(np.uint8) if np.array_equal(counts, counts.astype(np.uint8)) else counts,
        **({} if run.unseen is None else {"unseen": run.unseen}),
    )


def _read_run(path: Path) -> tuple[Result, RunCounts]:
    with np.load(path) as stored:
        counts = csr_array(stored["counts"].astype(float))
        run = RunCounts(stored["steps"].cumsum(), counts, stored.get("unseen"))
        return Result.model_validate_json(stored["result"].item()), run


def _write_arrays(path: Path, **arrays: Any) -> None:
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez_compressed(file, **arrays)
