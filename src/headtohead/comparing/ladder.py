"""`compare`: the cheap contenders first, then the others, with a report and a model after each rung."""

import math
import os
import shlex
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from headtohead.comparing.estimate import Estimator, Texts
from headtohead.comparing.options import Files, Options, asks_anew, budget_in, require_ours
from headtohead.comparing.preparing import Proposal, expectation
from headtohead.console import say
from headtohead.data.prepared import Prepared
from headtohead.errors import HeadToHeadError, UserError
from headtohead.experiment.best import read_best, require_released
from headtohead.experiment.outcomes import outcomes
from headtohead.files import digest, read_json, sha256_of, write_json
from headtohead.intake.table import counted
from headtohead.orchestration import runner
from headtohead.orchestration.access import FLOW_LOCK, queued, see_own_classes
from headtohead.orchestration.graph import Stage
from headtohead.orchestration.selection import CLOSING
from headtohead.report.advice import MEND_THE_DATA, current_best, warnings
from headtohead.report.summary import summarise
from headtohead.settings.experiment import Experiment
from headtohead.settings.params import Run
from headtohead.settings.recipes import Network
from headtohead.tracking.overview import overview
from headtohead.workspace import Workspace

AGAIN = "The same command goes on from here."
SOON = 90
"""Seconds. Where the cheap runs take longer, a first verdict and model come from a part of them."""


def compare(files: Files, options: Options, out: Path, *, quiet: bool = False) -> None:
    """`quiet` leaves the last rung's results unprinted."""
    with _alone_in(out):
        if not (out / "params.yaml").exists() or asks_anew(out, files, options):
            proposal = Proposal(out, files, options)
            proposal.write()
            proposal.tell()
        else:
            say(f"Going on in {out}, with its params.yaml. What is finished isn't trained again.")
        go_on(out, budget_in(Workspace(out), options.minutes), quiet=quiet)


def go_on(out: Path, budget: float = math.inf, *, quiet: bool = False) -> None:
    """Do what `dvc repro` would. Networks train for so many seconds at most."""
    see_own_classes(workspace := Workspace(out))
    try:
        with runner.opened(workspace.root, partial(_is_light, workspace)) as pipeline:
            _climb(workspace, pipeline, out, budget, quiet)
    except KeyboardInterrupt:
        say(f"Stopped. {AGAIN}")
        raise
    best = read_best(workspace.reports)
    if not pipeline.failed.keys() - {"track"}:
        require_released(workspace)
        if workspace.experiment.best_dataset and not (best and best.run):
            raise UserError("No run gave a model, for the reasons above. Put them right, and run this again.")
    if pipeline.failed:
        raise HeadToHeadError(f"Not everything ran, for the reason above. {AGAIN}")


def dry_run(files: Files, options: Options, out: Path) -> None:
    require_ours(out)
    is_begun = (out / "params.yaml").exists()
    is_asked = is_begun and not asks_anew(out, files, options)
    proposal = Proposal(out, files, Options() if is_asked else options)
    proposal.tell()
    waiting = _waiting(Workspace(out)) if is_begun else {}
    runs = [run.method for run in proposal.draft.added] + [run.method for run in waiting.values()]
    estimates = proposal.estimates(proposal.draft.experiment, runs)
    say(expectation(estimates, len(runs)) if runs else "\nNothing is left to train.\n")
    say(f"This was a dry run. Nothing was written to {out}.")


@contextmanager
def _alone_in(out: Path) -> Iterator[None]:
    """A refused command leaves no folder of its own making."""
    require_ours(out)
    workspace, existed = Workspace(out), out.exists()
    with queued(workspace.state / FLOW_LOCK, say):
        try:
            yield
        finally:
            if list(workspace.root.iterdir()) == [workspace.state]:
                shutil.rmtree(workspace.state, ignore_errors=True)
            if not existed:
                with suppress(OSError):  # It isn't empty.
                    out.rmdir()


def _is_light(workspace: Workspace, stage: Stage) -> bool:
    experiment = workspace.experiment
    if stage.kind == "train":
        return not isinstance(experiment.recipe(experiment.params.runs[stage.key].method), Network)
    return stage.kind in ("thresholds", "evaluate")


def _climb(workspace: Workspace, pipeline: runner.Runner, out: Path, budget: float, quiet: bool) -> None:
    experiment = workspace.experiment
    pipeline.run(["plan"])
    if "plan" not in pipeline.through:
        kind = UserError if set(pipeline.failed.values()) == {UserError.exit_code} else HeadToHeadError
        raise kind("Nothing was trained, for the reason above.")
    waiting, estimates = _waiting(workspace), [0.0]
    if waiting and experiment.best_dataset:
        data = Prepared(workspace.prepared(experiment.best_dataset))
        texts = Texts.of(list(data.records("train")), sum(one.rows for one in data.card.splits.values()))
        estimates = Estimator(workspace, experiment, texts).of_rungs([run.method for run in waiting.values()])
        say(expectation(estimates, len(waiting)))

    cheap = {name for name, run in experiment.params.runs.items() if experiment.is_deterministic(run.method)}
    for rung in [_first_look(experiment, cheap)] * (estimates[0] > SOON) + [cheap]:
        pipeline.run(f"evaluate@{name}" for name in rung)
        done = [waiting.pop(name) for name in rung & waiting.keys()]
        if done and waiting:
            _sum_up(workspace, pipeline, out)
            say(f"\n{counted(len(waiting), 'more run')} to come. Ctrl-C keeps this report and this model.\n")
    if waiting:
        pipeline.rest()  # PyTorch takes some settings only as it starts.
    # A stage that the user has added may read the report or the model, and so comes after them.
    late = {*CLOSING}
    for name, stage in pipeline.graph.items():
        late |= {name} if late.intersection(stage.before) else set()
    in_time = pipeline.run(pipeline.graph.keys() - late, time.monotonic() + budget if waiting else math.inf)
    _sum_up(workspace, pipeline, out, quiet=quiet)
    _track(workspace, pipeline)
    if in_time:
        pipeline.run(late)
    else:
        say(f"The minutes are spent, and fine-tuning isn't finished. {AGAIN}")


def _track(workspace: Workspace, pipeline: runner.Runner) -> None:
    """Merely to load MLflow takes longer than all the rest of a run in which nothing has changed."""

    def state() -> dict[str, str]:
        files = [workspace.reports / name for name in ("scores.csv", "verdicts.csv", "best.json")]
        store = os.environ.get("MLFLOW_TRACKING_URI") or (workspace.root / "mlflow.db").exists()
        return {
            "digest": digest([store, str(workspace.root), *(sha256_of(one) for one in files if one.exists())])
        }

    if (mirrored := workspace.state / "mirrored.json").exists() and read_json(mirrored) == state():
        pipeline.through.add("track")
    elif pipeline.run_alone("track"):
        write_json(mirrored, state())


def _first_look(experiment: Experiment, cheap: set[str]) -> set[str]:
    """Of these runs, the fewest that give the main verdicts: one round of their methods."""
    named = {method for one in experiment.params.questions for method in (one.baseline, one.candidate)}
    runs = {name: experiment.params.runs[name] for name in cheap}
    return {
        name
        for name, run in runs.items()
        if run.method in named and run.seed <= (experiment.folds(run.dataset) or run.seed)
    }


def _waiting(workspace: Workspace) -> dict[str, Run]:
    """The runs that could have a current result, and have none."""
    return {one.name: one.run for one in outcomes(workspace) if one.status not in ("done", "not run")}


def _sum_up(workspace: Workspace, pipeline: runner.Runner, out: Path, *, quiet: bool = False) -> None:
    if not (pipeline.run_alone("best") and pipeline.run_alone("report")) or quiet:
        return
    summary = summarise(workspace)
    for key, method in list(summary.methods.items()):  # That a run is yet to come is no news.
        summary.methods[key] = replace(
            method, outcomes=[one for one in method.outcomes if one.status != "missing"]
        )
        if not summary.methods[key].outcomes:
            del summary.methods[key]
    say("")
    first = warnings(summary, current_best(workspace, summary))
    print(*first, *overview(summary), sep="\n\n")
    if (best := read_best(workspace.reports)) and best.run:
        model = out / "models" / "best"
        print(f"\n{best.summary}\n\nReport: {out / 'reports' / 'index.html'}")
        if first:
            print(f"Next: {': '.join(MEND_THE_DATA)}")
        else:
            print(f"Next: headtohead predict {shlex.quote(str(model))} FILE")
        print(f"Best model: {model}", flush=True)
