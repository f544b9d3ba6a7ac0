"""What the scripts in a workspace's `stages/` call. Public: these names and arguments stay.

Each works on the workspace in the current folder, reports a failure as one message with an exit code,
and imports only what its stage needs. Importing this module tunes the garbage collector for such a process.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from headtohead import startup
from headtohead.errors import reported, require
from headtohead.experiment.workspace import Workspace

__all__ = [
    "best",
    "check",
    "clauses",
    "download",
    "encoders",
    "evaluate",
    "parser",
    "phrases",
    "plan",
    "prepare",
    "report",
    "thresholds",
    "tokenizers",
    "track",
    "train",
    "tune",
]

startup.quicken()
startup.hush_the_hub()


@contextmanager
def _here(*, dataset: str | None = None, run: str | None = None) -> Iterator[Workspace]:
    from headtohead.experiment import code
    from headtohead.pipeline.library_warnings import logged_to
    from headtohead.pipeline.tiny import use_one_thread_if_tiny

    startup.no_telemetry()
    with reported():
        workspace = Workspace(Path.cwd())
        # For a class of the user's own. Last, so that no folder of the workspace hides a package.
        sys.path.append(str(workspace.root))
        use_one_thread_if_tiny(workspace.experiment)
        code.look_again(workspace.state)
        params = workspace.experiment.params
        if dataset is not None:
            require(dataset, params.datasets, "params.yaml: datasets")
        if run is not None:
            require(run, params.runs, "params.yaml: runs")
        with logged_to(workspace.state / "logs" / "warnings.log"):
            yield workspace


def check() -> None:
    from headtohead.consent import note_run_here
    from headtohead.pipeline.earlier_work import note_earlier_work
    from headtohead.pipeline.planning import check
    from headtohead.pipeline.rescue import rescue_own_files

    with _here() as workspace:
        rescue_own_files(workspace)
        note_run_here(workspace.root)
        check(workspace)
        note_earlier_work(workspace)


def download(dataset: str) -> None:
    from headtohead.pipeline.fetch import fetch_data
    from headtohead.pipeline.unprepared import downloading

    with _here(dataset=dataset) as workspace, downloading(workspace, dataset):
        fetch_data(workspace, dataset)


def prepare(dataset: str) -> None:
    from headtohead.pipeline.prepare import prepare
    from headtohead.pipeline.unprepared import preparing, require_downloaded

    with _here(dataset=dataset) as workspace, preparing(workspace, dataset):
        require_downloaded(workspace, dataset)
        prepare(workspace, dataset)


def encoders() -> None:
    from headtohead.pipeline.fetch import fetch_encoders

    with _here() as workspace:
        fetch_encoders(workspace)


def plan() -> None:
    from headtohead.baselines.outside.tying import tie_answers
    from headtohead.pipeline.planning import write_plans
    from headtohead.pipeline.upgrade import upgrade

    with _here() as workspace:
        write_plans(workspace)
        tie_answers(workspace)
        upgrade(workspace)


def _step(stage: str, name: str) -> None:
    from headtohead.experiment.settings.wiring import FOLDERS
    from headtohead.pipeline.steps import run_step
    from headtohead.pipeline.upgrade import handed_back

    with _here() as workspace:
        require(name, workspace.experiment.params.steps.get(stage, ()), f"params.yaml: steps.{stage}")
        if not handed_back(
            workspace, workspace.step_plan(stage, name), workspace.root / FOLDERS[stage] / name
        ):
            run_step(workspace, stage, name)


def phrases(step: str) -> None:
    _step("phrases", step)


def tokenizers(step: str) -> None:
    _step("tokenizers", step)


def clauses(step: str) -> None:
    _step("clauses", step)


def parser(step: str) -> None:
    _step("parser", step)


def tune(step: str) -> None:
    _step("tune", step)


def train(run: str) -> None:
    from headtohead.pipeline.train import train
    from headtohead.pipeline.upgrade import handed_back

    with _here(run=run) as workspace:
        if not handed_back(workspace, workspace.plan(run), workspace.trained(run)):
            train(workspace, run)


def thresholds(run: str) -> None:
    from headtohead.pipeline.thresholds import write_decision

    with _here(run=run) as workspace:
        write_decision(workspace, run)


def evaluate(run: str) -> None:
    from headtohead.pipeline.evaluate import evaluate

    with _here(run=run) as workspace:
        evaluate(workspace, run)


def best() -> None:
    from headtohead.pipeline.best.stage import pick_best

    with _here() as workspace:
        pick_best(workspace)


def report() -> None:
    with _here() as workspace:
        from headtohead.pipeline.report import report

        report(workspace)


def track() -> None:
    with _here() as workspace:
        # After the telemetry switches, which MLflow reads on import.
        from headtohead.pipeline.track import track
        from headtohead.pipeline.upgrade import drop_spared

        drop_spared(workspace)
        track(workspace)
