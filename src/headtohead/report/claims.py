"""Judge a paper's claims: our interval for each gain, set against the gain that the paper published."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from headtohead.experiment.settings.experiment import Experiment, source_of
from headtohead.papers.paper import Claim, Paper, Study
from headtohead.papers.registry import PAPERS
from headtohead.report import cells
from headtohead.report.exports import DIGITS, Value, csv_text
from headtohead.report.questions import main_questions
from headtohead.report.summary import Summary
from headtohead.scoring.tasks import get_task
from headtohead.scoring.verdicts import Comparison, Question, judge
from headtohead.scoring.verdicts.wording import bounds, signed

Answer = Literal["untested", "no gain claimed", "open", "supported", "smaller", "not reproduced"]

MEANINGS: dict[Answer, str] = {
    "supported": "our interval is above 0, and reaches the published gain",
    "smaller": "our interval is above 0, and wholly below the published gain",
    "not reproduced": "our interval is wholly below the published gain, and not above 0",
    "open": "our interval holds both 0 and the published gain, or a side has only one seed",
    "no gain claimed": "the paper itself finds no gain there",
    "untested": "we have no runs",
}
AT_THIS_SIZE = "at this size"
COLUMNS = (
    *("study", "claim", "baseline", "candidate", "dataset", "metric", "published", "difference"),
    *("low", "high", "confidence", "verdict", "finding", "size", "reason"),
)


def answer_to(published: float, ours: Comparison | None) -> Answer:
    """Return the first finding that applies."""
    if ours is None:
        return "untested"
    if published <= 0:
        return "no gain claimed"
    if ours.items_only:
        return "open"
    if ours.low > 0:
        return "supported" if ours.high >= published else "smaller"
    return "not reproduced" if ours.high < published else "open"


@dataclass(frozen=True)
class Finding:
    """What our runs say of one claim."""

    paper: Paper
    claim: Claim
    titles: tuple[str, str]
    """The baseline's and the candidate's."""
    datasets: tuple[str, ...]
    published: float
    """The paper's gain on those data sets."""
    ours: Comparison | None
    savings: list[str]
    """How our models and data are smaller than the paper's."""
    reason: str
    """Why the claim is untested, or why one seed leaves it open."""

    @property
    def answer(self) -> Answer:
        return answer_to(self.published, self.ours)

    @property
    def is_smaller(self) -> bool:
        """Whether the finding comes from smaller models or less data, and must be printed as such."""
        return bool(self.ours and self.savings)

    @property
    def size_limits_the_answer(self) -> bool:
        """Whether "at this size" goes with the finding.

        It never goes with "no gain claimed", which is a fact about the paper and not about our runs.
        """
        return self.is_smaller and self.answer != "no gain claimed"

    @property
    def answer_in_full(self) -> str:
        return f"{self.answer} {AT_THIS_SIZE}" if self.size_limits_the_answer else self.answer

    @property
    def pair(self) -> str:
        baseline, candidate = self.titles
        return f"{candidate} against {baseline}"

    @property
    def size(self) -> str:
        return "; ".join(self.savings) or ("the paper's size" if self.ours else "")

    @property
    def metric(self) -> str:
        return cells.heading(self.claim.metric)

    @property
    def our_gain(self) -> str:
        """Our difference with its interval. It says "at this size" where the finding itself doesn't."""
        if not self.ours:
            return ""
        gain = gain_with_level(self.ours)
        return f"{gain} {AT_THIS_SIZE}" if self.is_smaller and not self.size_limits_the_answer else gain

    @property
    def gains(self) -> str:
        """Both gains, with their metric."""
        return f"{self.metric}: published {signed(self.published)}, ours {self.our_gain}"


def gain_with_level(found: Comparison) -> str:
    """Return a difference with its interval and that interval's level."""
    return f"{signed(found.difference)} ({found.confidence:.4g}%: {bounds(found)})"


def findings_of_experiment(summary: Summary) -> list[Finding]:
    """Return the findings of each paper that the experiment tests, if it runs on the papers' data alone."""
    experiment = summary.experiment
    for name in summary.datasets:
        if experiment.is_own(name) or source_of(experiment.params.datasets[name]).sample:
            return []
    found = []
    for paper in PAPERS.values():
        own = findings(paper, summary) if paper.datasets_in(experiment) else []
        if any(one.ours or summary.precomputed for one in own):
            found += own
    return found


def findings(paper: Paper, summary: Summary) -> list[Finding]:
    """Return a finding for each of the paper's claims."""
    study = Study(summary.experiment, summary.cards, methods=(), analyses={}, workspace=None)
    places = [_datasets_for(claim, summary) for claim in paper.claims]
    families = _families(paper.claims, places, summary.experiment)
    found = []
    for claim, by_domain, family in zip(paper.claims, places, families, strict=True):
        datasets = list(by_domain.values())
        ours = None
        if datasets and all(_is_done(summary, name, claim) for name in datasets):
            compare = partial(_compare, summary, family, claim.metric)
            ours = summary.stored.get(f"claim that {claim.text}", Comparison, compare)
        titles = _title(claim.baseline, claim, summary), _title(claim.candidate, claim, summary)
        found.append(
            Finding(
                paper=paper,
                claim=claim,
                titles=titles,
                datasets=family[0].datasets,
                published=claim.published_gain(by_domain or claim.domains),
                ours=ours,
                savings=_savings(paper, study, claim, by_domain),
                reason=_reason(claim, datasets, ours, summary),
            )
        )
    return found


def _savings(paper: Paper, study: Study, claim: Claim, by_domain: dict[str, str]) -> list[str]:
    """Return a phrase for each way in which our test of the claim is smaller than the paper's."""
    if not by_domain:
        return []
    phrases = []
    if len(by_domain) < len(claim.domains):
        names = ", ".join(by_domain)
        phrases.append(f"{len(by_domain)} of the paper's {len(claim.domains)} data sets ({names})")
    phrases += paper.savings(study, list(by_domain.values()), [claim.baseline, claim.candidate])
    return list(dict.fromkeys(phrases))


def _is_done(summary: Summary, dataset: str, claim: Claim) -> bool:
    """Tell whether both sides have a result on the data set, and on some of the same rows."""
    sides = (summary.methods[dataset, side] for side in (claim.baseline, claim.candidate))
    old, new = ({one.run.seed for one in side.outcomes if one.result} for side in sides)
    return bool(old & new) if summary.experiment.folds(dataset) else bool(old and new)


def _datasets_for(claim: Claim, summary: Summary) -> dict[str, str]:
    """Return a data set for each domain on which the claim is tested or, if there is none, planned."""
    planned: dict[str, str] = {}
    tested: dict[str, str] = {}
    for name in summary.datasets:
        domain = claim.table.domains.get(summary.experiment.params.datasets[name].source, "")
        has_both = (name, claim.baseline) in summary.methods and (name, claim.candidate) in summary.methods
        if domain in claim.domains and has_both:
            planned.setdefault(domain, name)
            if _is_done(summary, name, claim):
                tested.setdefault(domain, name)
    return tested or planned


def _families(
    claims: Sequence[Claim], places: list[dict[str, str]], experiment: Experiment
) -> list[list[Question]]:
    """Return for each claim its question, followed by the questions that it is corrected with.

    A claim with the pair, the data and the metric of a main question is that question, and has its level.
    The paper's other claims are corrected together, tested or not.
    """
    asked = {question.key: question for question in main_questions(experiment)}
    questions, further = [], []
    for claim, by_domain in zip(claims, places, strict=True):
        datasets = tuple(by_domain.values()) or tuple(domain.lower() for domain in claim.domains)
        question = Question(claim.baseline, claim.candidate, datasets)
        main = asked.get(question.key)
        if main:  # The runs were added by its plan, whichever metric they are judged by.
            question = replace(question, planned_rounds=main.planned_rounds)
        if main and claim.metric == _main_metric(experiment, datasets[0]):
            question = replace(question, family=main.family)
        else:
            further.append(question)
        questions.append(question)
    return [[one, *(further if one in further else asked.values())] for one in questions]


def _main_metric(experiment: Experiment, dataset: str) -> str:
    return experiment.params.metric or get_task(experiment.task(dataset)).metric()


def _compare(summary: Summary, family: list[Question], metric: str) -> Comparison:
    """Answer the first question by the paper's metric. The others are only counted, for the correction."""
    question, data = family[0], {}
    for name in question.datasets:
        counts = summary.counts[name]
        task = (counts.task.usual or counts.task).judged_by(metric, sorted(summary.cards[name].labels))
        runs = {side: counts.runs[side] for side in (question.baseline, question.candidate)}
        data[name] = replace(counts, task=task, runs=runs)
    comparison = judge(data, family, margin=summary.margin).verdicts[0].comparison
    assert comparison
    return comparison


def _title(method: str, claim: Claim, summary: Summary) -> str:
    if method in summary.experiment.methods:
        return summary.experiment.title(method)
    return next(row.title for row in claim.table.rows if row.method == method)


def _reason(claim: Claim, datasets: list[str], ours: Comparison | None, summary: Summary) -> str:
    if ours and ours.items_only:
        return "A side has only one run on each data set, so the interval leaves out the luck of training."
    if ours:
        return ""
    if datasets:
        sides = (summary.methods[datasets[0], side] for side in (claim.baseline, claim.candidate))
        lacking = " or ".join(side.title for side in sides if not side.results)
        if not lacking:
            return "The two have no fold in common."
        if summary.precomputed:
            return f"We have not trained {lacking}."
        return f"There is no result of {lacking}."
    if summary.precomputed and claim.obstacle:
        return claim.obstacle
    return "The experiment doesn't run both methods on this data."


def claims_csv(found: Sequence[Finding]) -> str:
    return csv_text(COLUMNS, map(_csv_row, found))


def _csv_row(one: Finding) -> list[Value]:
    claim, ours = one.claim, one.ours
    row: list[Value] = [one.paper.name, claim.text, claim.baseline, claim.candidate, "+".join(one.datasets)]
    row += [claim.metric, one.published]
    if ours:
        row += [round(number, DIGITS) for number in (ours.difference, ours.low, ours.high, ours.confidence)]
        row.append(ours.verdict)
    else:
        row += [None] * 5
    return [*row, one.answer, one.size, one.reason]


def printed(found: Sequence[Finding]) -> list[str]:
    """Return the findings as lines for a terminal.

    Among several papers, one that has tested claims only counts its untested ones, so that all fit a screen.
    """
    lines = []
    titles = list(dict.fromkeys(one.paper.title for one in found))
    for title in titles:
        own = [one for one in found if one.paper.title == title]
        tested = [one for one in own if one.ours]
        lines.append(f"{title} ({len(tested)} of {len(own)} claims tested)")
        for one in tested if tested and len(titles) > 1 else own:
            where = f" on {one.datasets[0]}" if len(one.datasets) == 1 else ""
            lines.append(
                f"  {one.pair}{where}: {one.answer_in_full}. {one.gains if one.ours else one.reason}"
            )
    return lines
