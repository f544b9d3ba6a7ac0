"""`compare`: train the cheap methods first and then the others, with a report and a model after each.

This order is the ladder, and each of its parts is a rung. The cheap rung has the deterministic methods, such
as `linear`, and the last rung has the networks. If the cheap rung is slow, a part of it goes first.
"""

import math
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from headtohead.baselines.linear import states
from headtohead.comparing.estimate import Forecast, Forecaster, Texts
from headtohead.comparing.folder import Backup, alone_in
from headtohead.comparing.options import RECORD, Files, Options, asks_anew, budget_in, require_ours
from headtohead.comparing.preparing import Proposal
from headtohead.console import say
from headtohead.data.intake.table import counted
from headtohead.data.prepared import Prepared
from headtohead.errors import HeadToHeadError, HeldBack, UserError
from headtohead.experiment.best import read_best, require_released
from headtohead.experiment.outcomes import outcomes
from headtohead.experiment.plan import fetched_encoders, read_plan
from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.workspace import Workspace, see_own_classes
from headtohead.files import write_text
from headtohead.orchestration.graph import CLOSING, Graph, Stage, upstream
from headtohead.orchestration.scheduling import Scheduler
from headtohead.orchestration.terminal import scheduler_for, workers_for
from headtohead.orchestration.workers import Workers
from headtohead.pipeline.reported import reported_summary
from headtohead.report.advice import MEND_THE_DATA, current_best, warnings
from headtohead.report.summary import Summary
from headtohead.report.tracking.overview import ending
from headtohead.scoring.verdicts import wording

AGAIN = "The same command goes on from here."
SOON = 90
"""If the cheap runs take more than these seconds, a first verdict and model come from a part of them."""


class Refused(UserError):
    """A user's mistake that a stage found before any training. The command's changes are then undone."""


def compare(
    files: Files, options: Options, out: Path, *, quiet: bool = False, unsaved: Mapping[Path, str] = {}
) -> None:
    """Make or extend the workspace `out`, and run it. `quiet` leaves the last rung's results unprinted.

    `unsaved` has the texts of any files that must be written first, as when Python's data is compared.
    """
    with alone_in(out):
        backup = Backup(out)
        backup.keep(*unsaved)
        try:
            for path, text in unsaved.items():
                write_text(path, text)
            proposal = _propose(files, options, out)
        except UserError:
            backup.restore()
            raise
        try:
            if proposal:
                backup.keep(out / "params.yaml", out / "methods.yaml", Workspace(out).state / RECORD)
                proposal.write()
            go_on(out, budget_in(Workspace(out), options.minutes), quiet=quiet, proposal=proposal)
        except Refused:
            if backup.differs:
                backup.restore()
                if backup.is_of_a_workspace:
                    _plan_again(out)
            raise


def _propose(files: Files, options: Options, out: Path) -> Proposal | None:
    """Say what will be done, and return the new settings. There are none if the question is the last one."""
    if (out / "params.yaml").exists() and not asks_anew(out, files, options):
        say(f"Going on in {out}, with its params.yaml. What is finished isn't trained again.")
        return None
    proposal = Proposal(out, files, options)
    proposal.tell()
    return proposal


def go_on(
    out: Path, budget: float = math.inf, *, quiet: bool = False, proposal: Proposal | None = None
) -> None:
    """Do what `dvc repro` would, a rung at a time. Networks train for at most `budget` seconds.

    A `proposal` has just read the user's file, which is then not read again.
    """
    workspace = Workspace(out)
    see_own_classes(workspace)
    shortcuts = proposal.shortcuts() if proposal else {}
    try:
        with (
            workers_for(workspace.root, quiet=True) as workers,
            scheduler_for(workspace, workers, shortcuts) as scheduler,
        ):
            _plan(scheduler)
            if proposal and proposal.options.encoder:
                _require_own_encoders(workspace)
            scheduler.on_failure = _tell_failure
            _climb(out, scheduler, workers, proposal, budget, quiet)
    except KeyboardInterrupt:
        say(f"Stopped. {AGAIN}")
        raise
    _require_success(workspace, scheduler.progress.failed)


def dry_run(files: Files, options: Options, out: Path) -> None:
    """Say what `compare` would train and how long that would take, and write nothing."""
    require_ours(out)
    is_begun = (out / "params.yaml").exists()
    is_asked_before = is_begun and not asks_anew(out, files, options)
    proposal = Proposal(out, files, Options() if is_asked_before else options)
    proposal.tell()
    methods = [run.method for run in proposal.draft.added]
    if is_begun:
        methods += [one.run.method for one in outcomes(Workspace(out)) if one.is_due]
    if methods:
        say(f"\n{proposal.forecast(methods)}\n")
    else:
        say("\nNothing is left to train.\n")
    say(f"This was a dry run. Nothing was written to {out}.")


def _plan_again(out: Path) -> None:
    """Bring back the plans that DVC removed before a refusal. Without them the report counts as stale."""
    workspace = Workspace(out)
    with workers_for(workspace.root, quiet=True) as workers, scheduler_for(workspace, workers) as scheduler:
        scheduler.run(upstream(scheduler.graph, ["plan"]))


def _plan(scheduler: Scheduler) -> None:
    """Run the stages that copy and split the file, fetch the encoders and check the settings."""
    scheduler.run(upstream(scheduler.graph, ["plan"]))
    errors = scheduler.progress.failed.values()
    if errors:
        kind = Refused if all(isinstance(error, UserError) for error in errors) else HeadToHeadError
        raise kind("\n".join(dict.fromkeys(map(str, errors))))


def _require_own_encoders(workspace: Workspace) -> None:
    """Refuse an --encoder that names a folder with no usable encoder.

    An encoder that the hub fails to give is not refused, because the next try may succeed.
    """
    experiment, fetched = workspace.experiment, fetched_encoders(workspace)
    for run in experiment.params.runs.values():
        for name in experiment.encoder_names(experiment.recipe(run.method)):
            if fetched[name].not_run and Path(fetched[name].source).is_absolute():
                raise Refused(f"--encoder: {fetched[name].source} can't be used, for the reason above.")


def _climb(
    out: Path, scheduler: Scheduler, workers: Workers, proposal: Proposal | None, budget: float, quiet: bool
) -> None:
    """Train the rungs in turn, and sum up after each.

    The cheap runs are those of the deterministic methods, and have no time limit. The last rung is all that
    is left, and gets `budget` seconds.
    """
    workspace, graph = Workspace(out), scheduler.graph
    experiment = workspace.experiment
    waiting = [one for one in outcomes(workspace, read_plan) if one.is_due]
    cheap = {name for name, run in experiment.params.runs.items() if experiment.is_deterministic(run.method)}
    rungs = [cheap]
    if waiting and experiment.best_dataset:
        methods = [one.run.method for one in waiting]
        forecast = proposal.forecast(methods) if proposal else _forecast(workspace, methods)
        say(f"\n{forecast}\n")
        if forecast.cheap > SOON:
            rungs.insert(0, _first_round(experiment, cheap))

    left = {one.name for one in waiting}
    for rung in rungs:
        scheduler.run(upstream(graph, (f"evaluate@{name}" for name in rung)))
        has_news = not left.isdisjoint(rung)
        left -= rung
        if has_news and left:
            _tell_so_far(out, scheduler)
            report = out / "reports" / "index.html"
            say(f"\n{counted(len(left), 'more run')} to come. Ctrl-C keeps this model, and {report}.\n")
    # The last rung: all that remains, but for the stages that sum up, which must run even if time runs out.
    if left:
        workers.close()  # The networks get new processes, as PyTorch takes some settings only as it starts.
    last = _closing_and_later(graph)
    is_in_time = scheduler.run(graph.keys() - last, budget if left else math.inf)
    _sum_up(out, scheduler, quiet=quiet)
    if is_in_time:
        scheduler.run(last - {"best", "report"})
        for path in states.files_in(workspace.embeddings):  # They are large, and quick to compute again.
            path.unlink()
    else:
        scheduler.run(["track"])
        say(f"The minutes are spent, and fine-tuning isn't finished. {AGAIN}")


def _forecast(workspace: Workspace, methods: list[str]) -> Forecast:
    """Estimate a run of each of these methods, on the rows that the workspace has prepared."""
    experiment = workspace.experiment
    assert experiment.best_dataset
    texts = Texts.prepared(Prepared(workspace.prepared(experiment.best_dataset)))
    return Forecaster(workspace, experiment, texts).forecast(methods)


def _closing_and_later(graph: Graph) -> set[str]:
    """Return the closing stages, and any that the user has added and that read the report or the model."""
    found = set(CLOSING)
    for name, stage in graph.items():
        if found.intersection(stage.before):
            found.add(name)
    return found


def _first_round(experiment: Experiment, cheap: set[str]) -> set[str]:
    """Return the fewest cheap runs that give the main verdicts: the first round of the methods in them.

    Their report costs the questions no further look, since `report.looks` counts the listed runs.
    """
    asked = {method for one in experiment.params.questions for method in (one.baseline, one.candidate)}
    first = set()
    for name in cheap:
        run = experiment.params.runs[name]
        folds = experiment.folds(run.dataset)
        if run.method in asked and (folds is None or run.seed <= folds):
            first.add(name)
    return first


def _tell_failure(stage: Stage, error: HeadToHeadError) -> None:
    if stage.name != "track":  # `_require_success` speaks for that one.
        say(f"error: {stage.name}: {error}")


def _require_success(workspace: Workspace, failed: dict[str, HeadToHeadError]) -> None:
    """Raise an error unless every stage ran, and the best model is installed."""
    reasons = [str(failed["track"])] if "track" in failed else []
    if failed.keys() - {"track"}:
        raise HeadToHeadError("\n".join([*reasons, f"Not everything ran, for the reason above. {AGAIN}"]))
    try:
        require_released(workspace)
    except HeldBack as error:  # Its own exit code is for a scheduler. A command ends as after any mistake.
        raise UserError(str(error)) from None
    best = read_best(workspace.reports)
    if workspace.experiment.best_dataset and not (best and best.run):
        raise UserError("No run gave a model, for the reasons above. Put them right, and run this again.")
    if reasons:
        raise HeadToHeadError(f"{reasons[0]} {AGAIN}")


def _pick_and_report(scheduler: Scheduler) -> bool:
    """Pick the best model and write the report from the runs so far. Return whether both succeeded."""
    scheduler.run(["best", "report"])
    return scheduler.progress.done.issuperset(["best", "report"])


def _tell_so_far(out: Path, scheduler: Scheduler) -> None:
    """Sum up a rung that isn't the last, in a line for each main verdict and one for the model."""
    if not _pick_and_report(scheduler):
        return
    workspace = Workspace(out)
    summary = reported_summary(workspace)
    say("")
    for one in summary.verdicts:
        if one.role == "main" and one.comparison:
            in_folds = bool(summary.sides(one)[0].folds)
            print(f"So far, {wording.title(one.comparison, *one.titles, one.dataset, in_folds=in_folds)}")
    best = read_best(workspace.reports)
    if best and best.run:
        print(f"So far: {best.summary}\nBest model: {out / 'models' / 'best'}", flush=True)


def _without_runs_to_come(summary: Summary) -> Summary:
    """Leave out the runs that have not begun, and methods that have no others. They are no news."""
    methods = {}
    for key, method in summary.methods.items():
        if begun := [one for one in method.outcomes if one.status != "missing"]:
            methods[key] = replace(method, outcomes=begun)
    return replace(summary, methods=methods)


def _sum_up(out: Path, scheduler: Scheduler, *, quiet: bool) -> None:
    """Sum up the last rung, and print the scores, the main verdicts, the model and the next step."""
    if not _pick_and_report(scheduler) or quiet:
        return
    workspace = Workspace(out)
    summary = _without_runs_to_come(reported_summary(workspace))
    say("")
    print(*ending(workspace, summary), sep="\n\n")
    best = read_best(workspace.reports)
    if best and best.run:
        model = out / "models" / "best"
        print(f"\nReport: {out / 'reports' / 'index.html'}")
        if warnings(summary, current_best(workspace, summary)):
            print(f"Next: {': '.join(MEND_THE_DATA)}")
        else:
            print(f"Next: headtohead predict {shlex.quote(str(model))} FILE")
        print(f"Best model: {model}", flush=True)
