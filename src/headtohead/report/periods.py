"""The chart of a model's score over time."""

from datetime import datetime

from headtohead.experiment.best import ByPeriod
from headtohead.report import cells, figures
from headtohead.report.parts import Figure


def periods_figure(scores: ByPeriod, title: str, sample: bool) -> Figure:
    """Show each period's score. `title` is that of the method."""
    earlier: list[figures.Span] = []
    later: list[figures.Span] = []
    for one in scores.periods:
        side = earlier if one.last <= scores.earlier.last else later
        first, last = map(datetime.fromisoformat, (one.first, one.last))
        side.append(figures.Span(first, last, one.score, one.low, one.high))
    steady = (
        f"Later rows don't score clearly worse: {scores.later.score:.1f}, against "
        f"{scores.earlier.score:.1f} on earlier ones."
    )
    return figures.spans(
        "Does it hold up on later rows?",
        {"earlier rows, held out": earlier, "later rows, tested": later},
        cells.heading(scores.metric),
        sample,
        f"{title}, as trained on the earlier rows alone, with 95% intervals.",
        scores.warning or steady,
    )
