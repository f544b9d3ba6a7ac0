"""The report's first screen: for a data set, which model to use, how sure that is, and what to do next."""

from dataclasses import dataclass

from headtohead.experiment.best import Best, ByPeriod, read_best
from headtohead.experiment.workspace import Workspace
from headtohead.report.blind import no_better_than_blind
from headtohead.report.method_summary import MethodSummary
from headtohead.report.pairing import Pairing
from headtohead.report.summary import Summary
from headtohead.scoring.verdicts import Comparison

MUCH_CHEAPER = 5
"""An equivalent method is recommended in the best one's place if it is so many times as fast."""
KEPT_BACK = ("See why models/best is still an earlier model", "headtohead models")
MEND_THE_DATA = (
    "Check the columns and the labels, and add rows of the rarer labels",
    "headtohead inspect FILE",
)


@dataclass(frozen=True)
class VerdictLine:
    """A verdict in a line."""

    comparison: Comparison
    candidate: str
    """Empty where it is the model to use."""
    baseline: str


@dataclass(frozen=True)
class Advice:
    """What the first screen says about one data set."""

    use: MethodSummary
    why: str
    claims: list[VerdictLine]
    step: str
    command: str
    rival: MethodSummary | None
    """Of the others, the one with the highest score."""
    luck: float
    """The points of its test score that the model owes to having been picked."""
    warning: str = ""
    """Set if even this model doesn't beat answers that ignore the text. It is to be said first."""
    by_period: ByPeriod | None = None
    """Its score over time, if it is the installed model and the rows are split by time."""


def advise(summary: Summary, dataset: str, best: Best | None) -> Advice | None:
    """Recommend a model for the data set, or return None if it has no result.

    A model that was picked on dev stands, whatever its test score.
    """
    ranked = summary.ranked(dataset)
    if not ranked:
        return None
    if best and best.dataset != dataset:
        best = None
    # Outside predictions are there to be compared with, and leave no model.
    ours = [one for one in ranked if not summary.experiment.is_outside(one.method)] or ranked
    installed = best.method if best and not best.passed_over else None
    picked = next((one for one in ranked if one.method == installed), None)
    if picked and best:
        lead, folder = picked, "best"
        if best.kept_over:
            why = "kept, as the pick on dev did worse on the test rows"
        elif best.dearer_rival:
            why = "the cheapest of those that tie on dev"
        else:
            why = "the best on dev"
    else:
        lead, folder = ours[0], None
        why = "the highest test score" if len(ours) > 1 else "the only model"

    use = lead
    rival = next((one for one in ranked if one is not lead), None)
    if rival and rival not in ours and _loses(summary, lead, rival):
        use, rival, why = rival, lead, "no model here is as good"
    elif cheaper := _cheaper_equivalent(summary, lead, ours):
        use, rival, folder = cheaper, lead, None
        times, what = _speed_up(cheaper, lead)
        why = f"as good as {lead.title}, and {times:,.0f} times as fast to {what}"

    warning = _warning(summary, use)
    if best and best.passed_over:
        step, command = KEPT_BACK
    elif warning and not (use.sample or summary.precomputed):
        step, command = MEND_THE_DATA
    else:
        step, command = _next_step(summary, use, folder)
    luck = best.luck if best and use is picked else 0
    by_period = best.by_period if best and use is picked else None
    return Advice(use, why, _claims(summary, use, rival), step, command, rival, luck, warning, by_period)


def _claims(summary: Summary, use: MethodSummary, rival: MethodSummary | None) -> list[VerdictLine]:
    """Return one main verdict and the verdict on the rival. Those on the model to use come first."""
    main = [one for one in summary.pairings if one.role == "main" and one.dataset == use.dataset]
    main_on_it = [one for one in main if use.method in (one.baseline, one.candidate)]
    pairings = (main_on_it or main)[:1]
    if rival:
        pairings.append(summary.versus(rival, use))
    distinct = {one.question.key: one for one in pairings}.values()
    claims = [_claim(one, one.comparison, use) for one in distinct if one.comparison]
    return sorted(claims, key=lambda one: bool(one.candidate))


def warnings(summary: Summary, best: Best | None) -> list[str]:
    """Return a line for each data set whose best model is not worth using."""
    found = (advise(summary, dataset, best) for dataset in summary.datasets)
    return [
        f"The best model on {one.use.dataset} is not worth using yet. {one.warning}"
        for one in found
        if one and one.warning
    ]


def current_best(workspace: Workspace, summary: Summary) -> Best | None:
    """Return the best model's card, or None if it was picked from other results than today's."""
    best = read_best(workspace.reports)
    done = {result.fingerprint for method in summary.methods.values() for result in method.results}
    return best if best and best.picked in done else None


def _warning(summary: Summary, use: MethodSummary) -> str:
    """Return a sentence if the method doesn't beat answers that ignore the text."""
    dataset = use.dataset
    return summary.stored.get(
        f"warning on {use.method} on {dataset}",
        str,
        lambda: no_better_than_blind(summary.counts[dataset], use.method, use.title, summary.cards[dataset]),
    )


def _loses(summary: Summary, method: MethodSummary, to: MethodSummary) -> bool:
    pairing = summary.versus(to, method)
    if not pairing.comparison:
        return False
    return _claim(pairing, pairing.comparison, method).comparison.verdict == "worse"


def _speed_up(method: MethodSummary, over: MethodSummary) -> tuple[float, str]:
    """Return how many times as fast the method is as the other, and at what.

    A model predicts for longer than it trains, so that speed counts where it is known.
    """
    if method.texts_per_second and over.texts_per_second:
        return method.texts_per_second / over.texts_per_second, "predict"
    if method.seconds and method.parameters:
        return over.seconds / method.seconds, "train"
    return 0, "train"


def _cheaper_equivalent(
    summary: Summary, lead: MethodSummary, ranked: list[MethodSummary]
) -> MethodSummary | None:
    """Return the fastest method that is equivalent to the lead and much cheaper, if there is one."""
    times = {one.method: _speed_up(one, lead)[0] for one in ranked}
    for one in sorted(ranked, key=lambda one: -times[one.method]):
        if times[one.method] >= MUCH_CHEAPER and abs(one.main.mean - lead.main.mean) < summary.margin:
            found = summary.versus(lead, one).comparison
            if found and found.label == "equivalent":
                return one
    return None


def _claim(pairing: Pairing, comparison: Comparison, use: MethodSummary) -> VerdictLine:
    """Word a verdict from the side of the model to use, if that is one of the two."""
    baseline, candidate = pairing.titles
    if pairing.baseline == use.method:
        return VerdictLine(comparison.swapped(), "", candidate)
    return VerdictLine(comparison, "" if pairing.candidate == use.method else candidate, baseline)


def _next_step(summary: Summary, use: MethodSummary, folder: str | None) -> tuple[str, str]:
    """Return what to do next, and the command that does it. `folder` is the model's, under `models/`."""
    if use.sample or summary.precomputed:
        return "Try your own data", "headtohead compare FILE"
    if summary.experiment.is_outside(use.method):
        return "Keep it, and try a larger encoder", "headtohead compare FILE --out . --encoder NAME"
    runs = (one for method in summary.on(use.dataset) for one in method.outcomes)
    if any(one.status in ("stale", "missing") for one in runs):
        return "Finish the runs", "dvc repro"
    main = [
        one.comparison
        for one in summary.verdicts
        if one.role == "main" and use.dataset in one.datasets and one.comparison
    ]
    runs_would_decide = any(one.times_the_runs for one in main)
    if not folder and runs_would_decide:
        return "Decide it with more runs", "headtohead add-runs"
    if not folder and any(one.items_only for one in main):
        return "Train more seeds", f"headtohead add --datasets {use.dataset} --seeds 3"
    kept = (one.name for one in use.outcomes if one.result and one.result.trained.plan.keep_weights)
    folder = folder or next(kept, None)
    if folder:
        step = "Decide it with headtohead add-runs, or use it" if runs_would_decide else "Use it"
        return step, f"headtohead predict models/{folder} FILE"
    return "Keep its weights, in params.yaml", "keep_weights: first"
