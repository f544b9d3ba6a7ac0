"""The figures in the docs, made from the stored runs.

A page holds `<!-- KIND STUDY WORDS -->`, then the figures, then `<!-- end -->`. KIND is a function here.
`<!-- claims -->` names no study, since its table is of them all.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import fmean

from headtohead.data.intake.table import counted
from headtohead.experiment.workspace import Workspace
from headtohead.precomputed.reports import all_findings
from headtohead.precomputed.store import names
from headtohead.report.cells import heading
from headtohead.report.claims import Finding, gain_with_level
from headtohead.report.exports import to_markdown
from headtohead.report.method_summary import MethodSummary
from headtohead.report.pairing import Pairing
from headtohead.report.paper_sections import paper_sections
from headtohead.report.shared_folds import on_shared_folds
from headtohead.report.summary import Summary
from headtohead.scoring.verdicts.wording import signed

MARKED = re.compile(r"<!-- (.*?) -->.*?<!-- end -->", re.DOTALL)


def refreshed(page: str, load: Callable[[str], Summary]) -> str:
    """Return the page with each marked figure made anew. `load` gives a study's summary by its name."""

    def fill(found: re.Match[str]) -> str:
        kind, *words = found[1].split()
        if kind in OF_ALL_STUDIES:
            figures = OF_ALL_STUDIES[kind](all_findings({name: load(name) for name in names()}))
        else:
            study, *words = words
            figures = KINDS[kind](load(study), *words)
        return f"<!-- {found[1]} -->{figures}<!-- end -->"

    return MARKED.sub(fill, page)


def claims(found: list[Finding]) -> str:
    """Return a table with a row for each claim. Under the claim stands its size, or why it is untested."""
    rows = []
    for one in found:
        note = f"{one.pair}, with {one.size}." if one.ours else one.reason
        claim = f"{one.paper.title}: {one.claim.text}<br><sub>{note}</sub>"
        published = f"*{signed(one.published)}* {one.metric}".replace("-", "−")
        answer = f"**{one.answer_in_full}**" if one.ours else one.answer
        if one.ours and one.ours.items_only:
            answer += ", on one run"
        rows.append([claim, published, one.our_gain.replace("-", "−"), answer])
    return _table(["claim", "published gain", "our gain (interval)", "finding"], rows)


def sizes(found: list[Finding]) -> str:
    """Return a table of each claim's size in full, and the reason for which it is untested or open."""
    rows = []
    for one in found:
        pair = f"`{one.claim.candidate}` against `{one.claim.baseline}`"
        rows.append([pair, ", ".join(one.datasets), one.size, one.reason])
    return _table(["claim", "on", "size", "why it is untested or open"], rows)


def listing(summary: Summary, name: str) -> str:
    """Return the table of the study's report whose name begins so, without its notes."""
    sections = paper_sections(Workspace(Path()), summary)  # A stored study reads nothing in the workspace.
    table = next((one for section in sections for one in section.tables if one.name.startswith(name)), None)
    if table is None:
        return "\n\nThe runs for this table have not finished.\n\n"
    lines = to_markdown(table).splitlines()
    return "\n\n" + "\n".join(line for line in lines if line.startswith("|")) + "\n\n"


def scores(summary: Summary, metrics: str, datasets: str, *methods: str) -> str:
    """Return a table with a row for each method, and a column for each data set."""
    names, wanted = datasets.split(","), metrics.split(",")
    columns = [on_shared_folds(summary, name, methods) for name in names]

    def cell(method: MethodSummary | None) -> str:
        if not (method and method.results):
            return "not run"
        return " / ".join(f"{method.estimates[one].mean:.2f}" for one in wanted)

    def title(name: str, column: dict[str, MethodSummary]) -> str:
        return ", ".join([name, *{one.partial: None for one in column.values() if one.partial}])

    rows = ([f"`{one}`", *(cell(column.get(one)) for column in columns)] for one in methods)
    return _table([" / ".join(map(heading, wanted)), *map(title, names, columns)], rows)


def verdicts(summary: Summary, *pairs: str) -> str:
    """Return a table of the main verdicts, and of the exploratory ones named as CANDIDATE:BASELINE."""
    named = [one for one in summary.verdicts if f"{one.candidate}:{one.baseline}" in pairs]
    shown = [one for one in summary.verdicts if one.comparison and (one.role == "main" or one in named)]
    rows = (
        [f"`{one.candidate}` against `{one.baseline}`", ", ".join(one.datasets), _gain(one), _verdict(one)]
        for one in shown
    )
    return _table(["comparison", "on", "difference (interval)", "verdict"], rows)


def verdict(summary: Summary, pair: str, dataset: str = "") -> str:
    """Return one verdict with its interval, to stand in a sentence."""
    found = next(
        one
        for one in summary.verdicts
        if one.comparison and f"{one.candidate}:{one.baseline}" == pair and dataset in ("", one.dataset)
    )
    return f"{_verdict(found)}, at {_gain(found)}"


def score(summary: Summary, dataset: str, method: str, metrics: str) -> str:
    """Return one method's scores, to stand in a sentence."""
    return " / ".join(f"{summary.methods[dataset, method].estimates[m].mean:.2f}" for m in metrics.split(","))


def phrases(summary: Summary) -> str:
    """Return a table of tagging F1 on test, and each layer's attention on a phrase's token, in percent."""
    rows = []
    for one in summary.methods.values():
        if found := [result.phrases for result in one.results if result.phrases]:
            tagging = [figures.tagging["test"]["f1"] for figures in found if figures.tagging]
            layers = zip(*(figures.attention for figures in found), strict=True)
            attention = ", ".join(f"{100 * fmean(layer):.2f}" for layer in layers)
            rows.append(
                [one.dataset, f"`{one.method}`", f"{fmean(tagging):.2f}" if tagging else "", attention]
            )
    return _table(["on", "method", "tagging F1", "attention by layer"], rows)


def runs(summary: Summary) -> str:
    """Say how many networks were trained, and on what hardware."""
    networks = (one for one in summary.methods.values() if not one.deterministic)
    cards = (result.trained for one in networks for result in one.results)
    trained = {card.fingerprint: card.record for card in cards if not card.plan.parent}  # A blend has one.
    machines = Counter(record.hardware for record in trained.values() if record)
    counts = (f"{counted(count, 'network')} on {machine}" for machine, count in machines.most_common())
    return "; ".join(counts) or "no trained network yet"


def _gain(pairing: Pairing) -> str:
    assert pairing.comparison
    return gain_with_level(pairing.comparison).replace("-", "−")


def _verdict(pairing: Pairing) -> str:
    assert pairing.comparison
    label = f"`{pairing.comparison.label}`"
    return f"**{label}**" if pairing.role == "main" else f"{label} (exploratory)"


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (f"| {' | '.join(cells)} |" for cells in (columns, ["---"] * len(columns), *rows))
    return "\n\n" + "\n".join(lines) + "\n\n"


KINDS: dict[str, Callable[..., str]] = {
    kind.__name__: kind for kind in (scores, listing, verdicts, verdict, score, phrases, runs)
}
OF_ALL_STUDIES = {"claims": claims, "sizes": sizes}
