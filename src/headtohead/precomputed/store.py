"""A study on disk. It holds what verdicts need, and no text of the data.

STUDY/study.json     the settings, each data set's card, and the looks that were taken
STUDY/groups.npz     by data set, the group of each row that is tested
STUDY/runs/RUN.npz   a run's result, with its hardware, and its counts for each row
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel
from scipy.sparse import csr_array

from headtohead.data.prepared import DatasetCard
from headtohead.errors import UserError, require
from headtohead.experiment.outcomes import Outcome, Result, outcomes
from headtohead.experiment.plan import fetched_encoders, make_plan
from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.workspace import Workspace
from headtohead.files import replacing, write_text
from headtohead.report import looks
from headtohead.report.counting import counts_of
from headtohead.report.curves import loss_curve
from headtohead.report.looks import Shown
from headtohead.report.summary import Summary, summary_of
from headtohead.scoring.tasks import get_task
from headtohead.scoring.verdicts import DatasetCounts, RunCounts
from headtohead.scoring.verdicts.counts import Ints
from headtohead.strict import read_yaml

STUDIES = Path(__file__).parent / "studies"


class StoredStudy(BaseModel):
    params: dict[str, Any]
    methods: dict[str, Any]
    cards: dict[str, DatasetCard]
    layers: dict[str, int]
    """How many each encoder has in all."""
    looks: list[Shown] = []
    """The runs behind each report that was shown, as in a workspace's looks.json."""


def names(root: Path = STUDIES) -> list[str]:
    return sorted(path.parent.name for path in root.glob("*/study.json"))


def load(name: str, root: Path = STUDIES) -> Summary:
    """Return the summary of a stored study."""
    require(name, names(root), "The study")
    folder = root / name
    study = _read_study(folder)
    experiment = Experiment.of(study.params, study.methods)
    found = []
    runs: dict[str, dict[str, dict[int, RunCounts]]] = {dataset: {} for dataset in study.cards}
    for run_name, run in experiment.params.runs.items():
        path = folder / "runs" / f"{run_name}.npz"
        if path.exists():
            result, run_counts = _read_run(path)
            runs[run.dataset].setdefault(run.method, {})[run.seed] = run_counts
            found.append(Outcome(run_name, run, "done", result=result))
        else:
            found.append(Outcome(run_name, run, "not run", "The study has no result for it yet."))

    groups, reports = _read_groups(folder), looks.with_today(study.looks, found)
    counts = {}
    for dataset, card in study.cards.items():
        deterministic = set(filter(experiment.is_deterministic, runs[dataset]))
        own = DatasetCounts(get_task(card.task), groups[dataset], runs[dataset], card.folds, deterministic)
        counts[dataset] = looks.with_looks(own, dataset, reports)
    return summary_of(experiment, found, lambda: counts, study.cards, study.layers, precomputed=True)


def keep(workspace: Workspace, name: str, root: Path = STUDIES) -> int:
    """Add the workspace's results to the study, and return their number.

    Runs that only the study has stay. So do its looks, and those that the workspace has recorded join them.
    """
    folder, experiment = root / name, workspace.experiment
    done = [one for one in outcomes(workspace) if one.result]
    counts = {dataset: counts_of(workspace, dataset, done) for dataset in {one.run.dataset for one in done}}
    if not done or any(map(experiment.is_own, counts)):
        raise UserError("A study takes runs that are done, on the papers' data alone.")
    study = StoredStudy(
        params=read_yaml(workspace.root / "params.yaml"),
        methods=read_yaml(workspace.root / "methods.yaml"),
        cards={one.run.dataset: workspace.data(one.name).card for one in done},
        layers={encoder: one.layers for encoder, one in fetched_encoders(workspace).items()},
    )
    groups = {dataset: own.groups for dataset, own in counts.items()}
    if name in names(root):
        _check_alike(workspace, folder)
        earlier = _read_study(folder)
        study.cards = earlier.cards | study.cards
        groups = _read_groups(folder) | groups
        # The study as it stood was a report too.
        study.looks = looks.with_today(earlier.looks, load(name, root).outcomes)
    study.looks += [report for report in looks.recorded(workspace) if report not in study.looks]
    for one in done:
        assert one.result
        own = counts[one.run.dataset].runs[one.run.method][one.run.seed]
        _write_run(folder / "runs" / f"{one.name}.npz", one.result, own)
    _write_arrays(folder / "groups.npz", **groups)
    write_text(folder / "study.json", f"{json.dumps(study.model_dump(), ensure_ascii=False)}\n")
    return len(done)


def _check_alike(workspace: Workspace, folder: Path) -> None:
    """Refuse a workspace whose settings or data aren't those of the study's runs."""
    for path in sorted(folder.glob("runs/*.npz")):
        if path.stem not in workspace.experiment.params.runs:
            raise UserError(f"The study has {path.stem}, which params.yaml lacks. Add it; it need not run.")
        result, _ = _read_run(path)
        if not result.trained.plan.same_but_for_code(make_plan(workspace, path.stem)):
            raise UserError(f"The study has {path.stem} from other settings or data. Name a new study.")


def _read_study(folder: Path) -> StoredStudy:
    return StoredStudy.model_validate_json((folder / "study.json").read_bytes())


def _read_groups(folder: Path) -> dict[str, Ints]:
    with np.load(folder / "groups.npz") as groups:
        return dict(groups)


def _write_run(path: Path, result: Result, run: RunCounts) -> None:
    result = result.model_copy(deep=True)
    if record := result.trained.record:
        # The loss of every step would be most of the file, so only the curve that reports draw is kept.
        _, means = loss_curve(record)
        record.losses = [round(mean, 4) for mean in means]
    counts = run.counts.toarray()
    as_bytes = counts.astype(np.uint8)
    arrays = {
        "result": np.array(result.model_dump_json().encode()),
        "steps": np.diff(run.rows, prepend=0),  # From each row to the next, which compresses better.
        "counts": as_bytes if np.array_equal(counts, as_bytes) else counts,
    }
    if run.unseen is not None:
        arrays["unseen"] = run.unseen
    _write_arrays(path, **arrays)


def _read_run(path: Path) -> tuple[Result, RunCounts]:
    with np.load(path) as stored:
        counts = csr_array(stored["counts"].astype(float))
        run = RunCounts(stored["steps"].cumsum(), counts, stored.get("unseen"))
        return Result.model_validate_json(stored["result"].item()), run


def _write_arrays(path: Path, **arrays: Any) -> None:
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez_compressed(file, **arrays)
