"""The best stage: pick a model on dev, and install it if the gate lets it through."""

import time

from headtohead.data.intake.table import counted
from headtohead.experiment.best import REPORT, Best, PassedOver
from headtohead.experiment.outcomes import Outcome, outcomes
from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.workspace import Workspace
from headtohead.files import digest, replacing_folder, write_json, write_text
from headtohead.inference.confidence import CURVE
from headtohead.pipeline.best import gate
from headtohead.pipeline.best.history import History, chosen_summary, opened, timestamp
from headtohead.pipeline.best.periods import by_period
from headtohead.pipeline.best.picking import Entrant, entrants, optimism, pick
from headtohead.pipeline.best.shipping import ship, write_curve
from headtohead.report.blind import no_better_than_blind
from headtohead.report.counting import counts_of
from headtohead.scoring.verdicts import wording

NO_DATASET = "No model is picked, as params.yaml has no file of your own, and names no data set as `best`."
OF_THE_MODEL = {
    "name",
    "made",
    "key",
    "refitted_on",
    "previous",
    "not_compared",
    "gate_used_test_rows",
    "held",
}
"""What stays in a model's card when it is picked again, perhaps from among other rivals."""


def pick_best(workspace: Workspace) -> None:
    dataset = workspace.experiment.best_dataset
    # DVC wants every dependency to exist, even if the very first training failed.
    (workspace.root / "results").mkdir(exist_ok=True)
    runs = [one for one in outcomes(workspace) if one.run.dataset == dataset] if dataset else []
    rivals = entrants(workspace, runs)
    with opened(workspace) as history:
        old = history.installed
        if not rivals:
            best = _keep(history, f"No run on {dataset} has a model." if dataset else NO_DATASET)
        elif old and _is_unfinished(old, runs, rivals):
            # Or a night on which only `linear` finished would put it in the place of a better model.
            best = _keep(history, "The run that was best has no current result to set beside the others.")
        else:
            best = _release(history, runs, rivals)
        write_json(workspace.reports / REPORT, best.model_dump())


def _is_unfinished(old: Best, runs: list[Outcome], rivals: list[Entrant]) -> bool:
    waiting = any(one.run.method == old.method and not one.result for one in runs)
    return waiting and all(one.method != old.method for one in rivals)


def _keep(history: History, reason: str) -> Best:
    """Leave the installed model in place, if there is one, because no fair pick can be made for `reason`."""
    if old := history.installed:
        return old.model_copy(update={"summary": f"{reason[:-1]}, so models/best is still {old.run}."})
    write_text(history.best / "not-run.txt", f"{reason}\n")
    return Best(summary=reason)


def _release(history: History, runs: list[Outcome], rivals: list[Entrant]) -> Best:
    """Pick a rival, and install it unless the gate or the user is against that. Return the one in place."""
    workspace, old, winner = history.workspace, history.installed, pick(rivals)
    new = _version(history, _card(runs, rivals, winner), winner)
    is_in_place = old is not None and old.name == new.name
    # The user has seen this very pick, and chosen the installed model over it.
    is_declined = bool(old and old.passed_over and old.passed_over.name == new.name)
    if old and not is_in_place and not is_declined:
        gate.judge(new, winner, old, history.folder(old.name))
    new.summary = _summary(new, workspace.experiment, runs, winner.folds[0].result.sample)
    _add_warnings(new, workspace, runs, winner)
    history.note(new)

    if old and is_declined and not is_in_place:
        return _pass_over(new, old, reason=None)
    if old and new.held and not is_declined:
        for rival in rivals:
            if _key(rival) == old.key:
                return _stay(history, runs, rivals, rival, new)
        if not is_in_place:
            return _pass_over(new, old, new.held)
    history.install(new)
    return new


def _pass_over(new: Best, old: Best, reason: str | None) -> Best:
    """Return the old model's card, with a note of the new one. Without a `reason`, the user chose so."""
    assert new.name and new.fingerprint
    old.passed_over = PassedOver(name=new.name, fingerprint=new.fingerprint, reason=reason)
    if reason:
        old.summary = (
            f"models/best is still {old.name}. The new model {new.name} was not installed, as {reason}."
        )
    else:
        old.summary = chosen_summary(old)
    return old


def _stay(
    history: History, runs: list[Outcome], rivals: list[Entrant], installed: Entrant, held_back: Best
) -> Best:
    """Keep the installed model, which is one of today's rivals, in place of a pick that the gate held back.

    Both come from the same rows, as two rungs of one `compare` do. So the file is not in doubt, and nothing
    has failed.
    """
    assert held_back.method
    experiment = history.workspace.experiment
    best = _version(history, _card(runs, rivals, installed), installed)
    best.kept_over, best.gate_used_test_rows = held_back.name, True
    score = f"{best.metric} {best.test_score:.2f} on held-out rows"
    best.summary = (
        f"{experiment.title(installed.method)} stays the best model, {best.name}, with {score}. "
        f"{experiment.title(held_back.method)} was picked on dev, and is kept as {held_back.name}. "
        f"It was not installed, as {held_back.held}."
    )
    _add_warnings(best, history.workspace, runs, installed)
    history.note(best)
    history.install(best)
    return best


def _key(entrant: Entrant) -> str:
    """Return a digest of the results that this entrant's model is made from."""
    first = entrant.folds[0]
    refit = first.workspace.experiment.params.refit
    return digest([first.name, refit, *(fold.result.fingerprint for fold in entrant.folds)])


def _card(runs: list[Outcome], rivals: list[Entrant], winner: Entrant) -> Best:
    first = winner.folds[0]
    return Best(
        summary="",
        key=_key(winner),
        run=first.name,
        dataset=runs[0].run.dataset,
        method=winner.method,
        fingerprint=first.result.fingerprint,
        metric=winner.task.metric(),
        dev_score=winner.candidate.dev_score,
        test_score=winner.test_score,
        expected_score=winner.test_score - optimism(rivals, winner),
        rows=sum(split.rows for split in first.data.card.splits.values()),
        by_period=by_period(winner),
        columns=first.data.columns,
        candidates=[one.candidate for one in rivals],
        without_result=[one.name for one in runs if not one.result],
    )


def _version(history: History, new: Best, winner: Entrant) -> Best:
    """Return the winner's entry in the history, and make its model there unless that has been done before."""
    same = [one for one in history.versions if one.key == new.key]
    # A model of release 0.1 has no key, and stays as it is while it is in place.
    old = history.installed
    refits = history.workspace.experiment.params.refit
    if old and not old.key and not refits and (old.run, old.fingerprint) == (new.run, new.fingerprint):
        same.append(old)
    if same:
        folder = history.folder(same[-1].name)
        if not (folder / CURVE).exists():
            write_curve(winner, folder)
        return new.model_copy(update={field: getattr(same[-1], field) for field in OF_THE_MODEL})
    new.name, new.made = history.next_name(), timestamp(time.time())
    with replacing_folder(history.folder(new.name)) as folder:
        new.refitted_on = ship(history.workspace, winner, folder)
        write_json(folder / REPORT, new.model_dump())
    return new


def _add_warnings(best: Best, workspace: Workspace, runs: list[Outcome], winner: Entrant) -> None:
    """Say in the summary if the winner doesn't beat answers that ignore the text, or falls off with time."""
    counts = counts_of(
        workspace, runs[0].run.dataset, [one for one in runs if one.run.method == winner.method]
    )
    title = workspace.experiment.title(winner.method)
    if warning := no_better_than_blind(counts, winner.method, title, winner.folds[0].data.card):
        best.summary = f"{warning} {best.summary}"
    if best.by_period and best.by_period.fallen:
        best.summary += f" {best.by_period.warning}"


def _summary(best: Best, experiment: Experiment, runs: list[Outcome], made_up: bool) -> str:
    assert best.method
    # Outside predictions leave no model to pick, and may well be better.
    kind = "of our models" if any(experiment.is_outside(one.run.method) for one in runs) else "model"
    lacking = len(best.without_result)
    aside = f", leaving aside {counted(lacking, 'run')} with no result" if lacking else ""
    dataset = f"the made-up {best.dataset}" if made_up else best.dataset
    text = (
        f"{experiment.title(best.method)} is the best {kind} on {dataset}"
        f" by its dev score{aside}, with {best.metric} {best.expected_score:.2f} on held-out rows"
    )
    if f"{best.expected_score:.2f}" != f"{best.test_score:.2f}":
        text += f" ({best.test_score:.2f} before allowing for its having been picked)"
    if rival := best.dearer_rival:
        text += f". {experiment.title(rival.method)} ties with it on dev, and costs more"
        text += f". The model is {best.name}"
    else:
        text += f". It is {best.name}"
    if best.refitted_on:
        rows = f"all {best.rows:,}" if best.refitted_on == best.rows else f"{best.refitted_on:,}"
        text += f", which has learnt from {rows} rows"
    if best.not_compared:
        return f"{text}; the previous model wasn't compared, as {best.not_compared}."
    old = best.previous
    if not old:
        return f"{text}."
    previous = f"the previous model ({old.name})" if old.name else "the previous model"
    return f"{text}; {wording.against_previous(old.verdict, previous, old.rows, old)}."
