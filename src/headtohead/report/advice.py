"""The report's first screen: for a data set, which model to use, how sure that is, and what to do next."""

from dataclasses import dataclass

from headtohead.experiment.best import Best, read_best
from headtohead.report.blind import no_better_than_blind
from headtohead.report.summary import MethodSummary, Pairing, Summary
from headtohead.verdicts import Comparison
from headtohead.workspace import Workspace

MUCH_CHEAPER = 5
"""So many times as fast."""
KEPT_BACK = ("See why models/best is still an earlier model", "headtohead models")
MEND_THE_DATA = (
    "Check the columns and the labels, and add rows of the rarer labels",
    "headtohead inspect FILE",
)


@dataclass(frozen=True)
class Claim:
    """A verdict in a line."""

    comparison: Comparison
    candidate: str
    """Empty where it is the model to use."""
    baseline: str


@dataclass(frozen=True)
class Advice:
    use: MethodSummary
    why: str
    claims: list[Claim]
    step: str
    command: str
    rival: MethodSummary | None
    """Of the others, the one with the highest score."""
    luck: float
    """To take off its test score, if it was picked."""
    warning: str = ""
    """Set if even this model doesn't beat answers that ignore the text. It is to be said first."""


def advise(summary: Summary, dataset: str, best: Best | None) -> Advice | None:
    """None if the data set has no result. A model that was picked on dev stands, whatever its test score."""
    if not (ranked := summary.ranked(dataset)):
        return None
    best = best if best and best.dataset == dataset else None
    picked = next(
        (one for one in ranked if best and not best.passed_over and best.method == one.method), None
    )
    # Outside predictions are there to be compared with, and leave no model.
    ours = [one for one in ranked if not summary.experiment.is_outside(one.method)] or ranked
    lead, folder = picked or ours[0], "best" if picked else None
    why = "the best on dev" if picked else "the highest test score" if ours[1:] else "the only model"
    if picked and best and best.dearer_rival:
        why = "the cheapest of those that tie on dev"
    use, rival = lead, next((one for one in ranked if one is not lead), None)
    if rival and rival not in ours and _loses(summary, lead, rival):
        use, rival, why = rival, lead, "no model here is as good"
    elif cheaper := _cheaper_equivalent(summary, lead, ours):
        use, rival, folder = cheaper, lead, None
        times, what = _speed_up(cheaper, lead)
        why = f"as good as {lead.title}, and {times:,.0f} times as fast to {what}"
    main = [one for one in summary.pairings if one.role == "main" and one.dataset == dataset]
    main.sort(key=lambda one: use.method not in (one.baseline, one.candidate))
    shown = {one.question.key: one for one in (*main[:1], *([summary.versus(rival, use)] if rival else []))}
    claims = [_claim(one, one.comparison, use) for one in shown.values() if one.comparison]
    claims.sort(key=lambda one: bool(one.candidate))
    warning = _warning(summary, use)
    if best and best.passed_over:
        step = KEPT_BACK
    elif warning and not (use.sample or summary.precomputed):
        step = MEND_THE_DATA
    else:
        step = _next_step(summary, use, folder)
    return Advice(use, why, claims, *step, rival, best.luck if best and use is picked else 0, warning)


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
    return bool(
        pairing.comparison and _claim(pairing, pairing.comparison, method).comparison.verdict == "worse"
    )


def _speed_up(method: MethodSummary, over: MethodSummary) -> tuple[float, str]:
    """A model predicts for longer than it trains, so that speed counts where it is known."""
    if method.texts_per_second and over.texts_per_second:
        return method.texts_per_second / over.texts_per_second, "predict"
    return over.seconds / method.seconds if method.seconds and method.parameters else 0, "train"


def _cheaper_equivalent(
    summary: Summary, lead: MethodSummary, ranked: list[MethodSummary]
) -> MethodSummary | None:
    for one in sorted(ranked, key=lambda one: -_speed_up(one, lead)[0]):
        if _speed_up(one, lead)[0] >= MUCH_CHEAPER and abs(one.main.mean - lead.main.mean) < summary.margin:
            found = summary.versus(lead, one).comparison
            if found and found.label == "equivalent":
                return one
    return None


def _claim(pairing: Pairing, comparison: Comparison, use: MethodSummary) -> Claim:
    baseline, candidate = pairing.titles
    if pairing.baseline == use.method:
        return Claim(comparison.swapped(), "", candidate)
    return Claim(comparison, "" if pairing.candidate == use.method else candidate, baseline)


def _next_step(summary: Summary, use: MethodSummary, folder: str | None) -> tuple[str, str]:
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
    if folder := folder or next(kept, None):
        step = "Decide it with headtohead add-runs, or use it" if runs_would_decide else "Use it"
        return step, f"headtohead predict models/{folder} FILE"
    return "Keep its weights, in params.yaml", "keep_weights: first"
