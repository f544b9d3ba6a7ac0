"""A study on disk. It holds what verdicts need, and no text of the data.

It lies in its paper's folder, as `papers/PAPER/study/`:

study.json     the settings, each data set's card, the looks that were taken, and the paper's own analysis
groups.npz     by data set, the group of each row that is tested
runs/RUN.npz   a run's result, with its hardware and a thinned loss curve, and its counts for each row
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel
from scipy.sparse import csr_array

from headtohead.data.prepared import DatasetCard
from headtohead.errors import UserError, require
from headtohead.experiment.outcomes import Outcome, Result, outcomes
from headtohead.experiment.plan import fetched_encoders, is_of_todays_code, make_plan
from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.workspace import Workspace
from headtohead.files import digest, replacing, sha256_of, write_text
from headtohead.papers.paper import Analysis
from headtohead.papers.registry import PAPERS
from headtohead.report import looks
from headtohead.report.counting import counts_of
from headtohead.report.curves import loss_curve
from headtohead.report.looks import Shown
from headtohead.report.paper_sections import analysis_key
from headtohead.report.stored import StoredParts, our_source
from headtohead.report.summary import Summary, summary_of
from headtohead.scoring.tasks import get_task
from headtohead.scoring.verdicts import DatasetCounts, RunCounts
from headtohead.scoring.verdicts.counts import Ints
from headtohead.strict import read_yaml


class StoredStudy(BaseModel):
    params: dict[str, Any]
    methods: dict[str, Any]
    cards: dict[str, DatasetCard]
    layers: dict[str, int]
    """How many each encoder has in all."""
    looks: list[Shown] = []
    """The runs behind each report that was shown, as in a workspace's looks.json."""
    analyses: dict[str, Analysis] = {}
    """By data set."""


def names() -> list[str]:
    """Return the names of the studies that came with headtohead."""
    return [name for name, paper in PAPERS.items() if (paper.stored / "study.json").exists()]


def folder_of(name: str) -> Path:
    require(name, PAPERS, "The study")
    return PAPERS[name].stored


def settings_of(name: str) -> StoredStudy:
    require(name, names(), "The study")
    return _read_study(folder_of(name))


def load(name: str, cache: Path | None = None) -> Summary:
    """Return the summary of a study that came with headtohead. Its bootstrap is kept in `cache`."""
    require(name, names(), "The study")
    folder = folder_of(name)
    if not cache:
        return read(folder, StoredParts())
    files = {path.name: sha256_of(path) for path in sorted(folder.rglob("*.*"))}
    return read(folder, StoredParts(cache / f"{name}.json", digest([our_source(), files])))


def read(folder: Path, stored: StoredParts | None = None) -> Summary:
    """Return the summary of the study in this folder."""
    study = _read_study(folder)
    experiment = Experiment.of(study.params, study.methods)
    found = []
    runs: dict[str, dict[str, dict[int, RunCounts]]] = {dataset: {} for dataset in study.cards}
    for run_name, run in experiment.params.runs.items():
        path = folder / "runs" / f"{run_name}.npz"
        if path.exists():
            result, run_counts = _read_run(path)
            if record := result.trained.record:
                # The runs come from several processors, some of them busy, so their times can't be compared.
                record.seconds, record.texts_per_second = 0.0, None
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
    stored = stored or StoredParts()
    stored.parts |= {analysis_key(dataset): analysis for dataset, analysis in study.analyses.items()}
    summary = summary_of(
        experiment, found, lambda: counts, study.cards, study.layers, stored=stored, precomputed=True
    )
    return replace(summary, outdated_note=stored.get("outdated", str, lambda: outdated_note(folder)))


def outdated_note(folder: Path) -> str:
    """Return a sentence that names the study's methods whose code has a new revision. It may be empty."""
    study = _read_study(folder)
    experiment, methods = Experiment.of(study.params, study.methods), []
    for name, run in experiment.params.runs.items():
        path = folder / "runs" / f"{name}.npz"
        if run.method not in methods and path.exists():
            result, _ = _read_run(path)
            if not is_of_todays_code(result.trained.plan):
                methods.append(run.method)
    if not methods:
        return ""
    return (
        f"The stored runs of {', '.join(methods)} come from an earlier revision of the code, "
        "so training them again may give other figures."
    )


def keep(workspace: Workspace, folder: Path) -> int:
    """Add the workspace's results to the study in this folder, and return their number.

    Runs that only the study has stay. So do its looks, and those that the workspace has recorded join them.
    """
    experiment, listed = workspace.experiment, outcomes(workspace)
    done = [one for one in listed if one.result]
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
    if (folder / "study.json").exists():
        _check_alike(workspace, folder)
        earlier = _read_study(folder)
        study.cards = earlier.cards | study.cards
        groups = _read_groups(folder) | groups
        # The study as it stood was a report too.
        study.looks = looks.with_today(earlier.looks, read(folder).outcomes)
        study.analyses = earlier.analyses
    study.looks += [report for report in looks.recorded(workspace) if report not in study.looks]
    for dataset, analysis in _analyses(workspace, listed):
        for part, entries in analysis.items():
            study.analyses.setdefault(dataset, {}).setdefault(part, {}).update(entries)
    for one in done:
        assert one.result
        own = counts[one.run.dataset].runs[one.run.method][one.run.seed]
        _write_run(folder / "runs" / f"{one.name}.npz", one.result, own)
    _write_arrays(folder / "groups.npz", **groups)
    write_text(folder / "study.json", f"{json.dumps(study.model_dump(), ensure_ascii=False)}\n")
    return len(done)


def _analyses(workspace: Workspace, listed: list[Outcome]) -> Iterator[tuple[str, Analysis]]:
    """Yield each paper's analysis of each data set that has a result.

    Runs that have yet to train count too, so that a finished step such as a parser need not wait for them.
    """
    for paper in PAPERS.values():
        for dataset in paper.datasets_in(workspace.experiment):
            runs = [one for one in listed if one.run.dataset == dataset and one.status != "stale"]
            if paper.analyse and any(one.result for one in runs):
                yield dataset, paper.analyse(workspace, runs)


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
