"""The best stage. Test scores are reported here, and decide nothing."""

from pathlib import Path

from headtohead.best.card import REPORT, Best, read_best
from headtohead.best.dev_scores import candidate
from headtohead.best.previous import SEEN, NotComparable, against_previous, note_seen
from headtohead.best.swap import recover, swapping_folder
from headtohead.console import say
from headtohead.data.own_files import COLUMNS
from headtohead.data.prepared import Prepared
from headtohead.errors import UserError
from headtohead.files import link_tree, read_json, write_json, write_text
from headtohead.pipeline.outcomes import Outcome, outcomes
from headtohead.tasks import get_task
from headtohead.workspace import Workspace

NO_DATASET = "No model is picked, as params.yaml has no file of your own, and names no data set as `best`."


def crown(workspace: Workspace) -> None:
    folder, dataset = workspace.model("best"), workspace.experiment.best_dataset
    recover(folder)
    # DVC wants every dependency to exist, even if the very first training failed.
    (workspace.root / "results").mkdir(exist_ok=True)
    runs = [one for one in outcomes(workspace) if one.run.dataset == dataset] if dataset else []
    usable = {
        one.name: one for one in runs if one.result and (workspace.model(one.name) / "model.json").exists()
    }
    old = _installed(folder)
    if not (dataset and usable):
        best = _keep(folder, f"No run on {dataset} has a model." if dataset else NO_DATASET)
    elif old and any(one.name == old.run and not one.result for one in runs):
        # Or a night on which only `linear` finished would put it in the place of a better model.
        best = _keep(folder, "The run that was best has no current result to set beside the others.")
    else:
        best = _install(workspace, dataset, runs, usable)
    write_json(workspace.reports / REPORT, best.model_dump())
    if dataset:
        say(best.summary)


def _keep(folder: Path, reason: str) -> Best:
    """With no fair pick to make, an earlier model stays."""
    if old := _installed(folder):
        return old.model_copy(update={"summary": f"{reason[:-1]}, so models/best is still {old.run}."})
    write_text(folder / "not-run.txt", f"{reason}\n")
    return Best(summary=reason)


def _installed(folder: Path) -> Best | None:
    try:
        return read_best(folder)
    except (UserError, ValueError):  # A damaged model must not stand in the way of a new one.
        return None


def _install(workspace: Workspace, dataset: str, runs: list[Outcome], usable: dict[str, Outcome]) -> Best:
    folder, data = workspace.model("best"), Prepared(workspace.prepared(dataset))
    candidates = [candidate(workspace, data, one) for one in usable.values()]
    # A tie goes to the run that params.yaml lists first, which is the simplest.
    winner = max(candidates, key=lambda one: one.dev_score)
    result, metric = usable[winner.run].result, get_task(data.card.task).metric()
    assert result
    best = Best(
        summary="",
        run=winner.run,
        dataset=dataset,
        method=winner.method,
        fingerprint=result.fingerprint,
        metric=metric,
        dev_score=winner.dev_score,
        test_score=result.scores[metric],
        columns=read_json(data.folder / COLUMNS)["columns"] if (data.folder / COLUMNS).exists() else {},
        candidates=candidates,
        without_result=[one.name for one in runs if not one.result],
    )
    old = _installed(folder)
    if old and old.fingerprint == best.fingerprint:
        best.previous, best.not_compared = old.previous, old.not_compared
    elif old and old.dataset != dataset:
        best.not_compared = f"it was for {old.dataset}"
    elif old:
        try:
            best.previous = against_previous(
                old, folder, data, workspace.results(winner.run) / "predictions.jsonl"
            )
        except NotComparable as reason:
            best.not_compared = str(reason)
    best.summary = _summary(best, workspace.experiment.title(winner.method), made_up=data.card.sample)
    if best != old or not _is_whole(folder, workspace.model(winner.run)):
        with swapping_folder(folder) as new:
            link_tree(workspace.model(winner.run), new)
            note_seen(data, new)
            write_json(new / REPORT, best.model_dump())
    return best


def _is_whole(folder: Path, model: Path) -> bool:
    files = {path.relative_to(model): path.stat().st_size for path in model.rglob("*") if path.is_file()}
    sizes_agree = (
        (folder / name).is_file() and (folder / name).stat().st_size == n for name, n in files.items()
    )
    return (folder / SEEN).exists() and all(sizes_agree)


def _summary(best: Best, title: str, *, made_up: bool) -> str:
    lacking = len(best.without_result)
    aside = f", leaving aside {lacking} run{'s' * (lacking > 1)} with no result" if lacking else ""
    text = (
        f"{title} is the best model on {'the made-up ' * made_up}{best.dataset}{aside}, with {best.metric} "
        f"{best.dev_score:.2f} on dev and {best.test_score:.2f} on test"
    )
    if best.not_compared:
        return f"{text}; the previous model wasn't compared, as {best.not_compared}."
    if not (old := best.previous):
        return f"{text}."
    verdict = "it is unclear whether it beats" if old.verdict == "unclear" else f"it is {old.verdict} than"
    rows = (
        f"the {old.rows:,} test rows that neither learnt from" if old.rows_left_out else "today's test rows"
    )
    return (
        f"{text}; on {rows} {verdict} the previous model: "
        f"{old.difference:+.2f} points (95% interval {old.low:+.2f} to {old.high:+.2f})."
    )
