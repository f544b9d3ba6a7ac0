"""Keep a question's fine-tuning within the minutes that the user allows."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from headtohead.comparing.choices import LADDERS
from headtohead.comparing.drafts import Draft
from headtohead.comparing.estimate import Forecast
from headtohead.comparing.options import Options, budget
from headtohead.comparing.questions import ask, networks

FEWEST_EPOCHS = 2
PLANNED_SHARE = 0.9
"""The share of the minutes that is planned for. The rest is for the estimate's error."""
HEADROOM = 1.2
"""A note advises this many times the minutes, as the next command measures the machine's speed anew."""


@dataclass(frozen=True)
class SizedDraft:
    """A draft with the question asked, at the size that the minutes allow."""

    draft: Draft
    forecast: Forecast | None = None
    """Of the runs that it adds, if those had to be estimated."""
    note: str = ""
    """Tells the user what was cut, and how to get it."""


def within_minutes(
    start: Draft, options: Options, task: str, estimate: Callable[[Draft], Forecast]
) -> SizedDraft:
    """Ask the options' question of a copy of `start`, with no more fine-tuning than the minutes allow.

    If need be, the ladder's network gets fewer epochs, then fewer layers, and at last is left out.
    """
    draft, allowed = _asked(start, options, fine_tune=True), budget(options.question, options.minutes, task)
    if allowed == math.inf:
        return SizedDraft(draft)
    forecast = estimate(draft)
    if _seconds_needed(forecast) <= allowed:
        return SizedDraft(draft, forecast)
    without = _asked(start, options, fine_tune=False)
    if without.added == draft.added:  # The user named these networks, so they stay as they are.
        return SizedDraft(draft, forecast)

    in_full = _minutes_to_advise(forecast)
    may_shrink = not (options.epochs or networks(start.experiment, start.in_use))
    if may_shrink:
        for cheaper in _cheaper(draft, LADDERS[task].tuned):
            forecast = estimate(cheaper)
            if _seconds_needed(forecast) <= allowed:
                note = (
                    "To fit the minutes, fine-tuning has fewer epochs or layers than usual. "
                    f"In full: --minutes {in_full}, with an --out that hasn't been trained in"
                )
                return SizedDraft(cheaper, forecast, note)
    least = _minutes_to_advise(forecast)
    note = f"Fine-tuning is left out to fit the minutes. To add it: --minutes {least}"
    if in_full > least:
        note += f", or {in_full} to have it in full"
    return SizedDraft(without, note=note)


def _asked(start: Draft, options: Options, *, fine_tune: bool) -> Draft:
    draft = copy.deepcopy(start)
    ask(draft, options, fine_tune=fine_tune)
    return draft


def _seconds_needed(forecast: Forecast) -> float:
    return forecast.others / PLANNED_SHARE


def _minutes_to_advise(forecast: Forecast) -> int:
    return math.ceil(HEADROOM * _seconds_needed(forecast) / 60)


def _cheaper(draft: Draft, tuned: str) -> Iterator[Draft]:
    """Yield the draft again and again, with a little less fine-tuning each time, alike for all networks."""
    (recipe,) = networks(draft.experiment, [tuned]).values()
    block = draft.params["training"][recipe.training]
    while block["epochs"] > FEWEST_EPOCHS:
        block["epochs"] -= 1
        yield draft
    recipes = networks(draft.experiment, draft.in_use)
    # Each step changes every network, so there is none if any of them can't be made cheaper.
    for changes in zip(*(recipe.cheaper() for recipe in recipes.values()), strict=False):
        for method, change in zip(recipes, changes, strict=True):
            draft.methods["methods"][method]["train"].update(change)
        yield draft
