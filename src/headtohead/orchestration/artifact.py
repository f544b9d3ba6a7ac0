"""What a run of the flow has done, as Markdown for Prefect.

It is read on the morning after a schedule, so its heading says what happened to the model in place.
"""

import re
import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

from headtohead.data.intake.table import counted
from headtohead.experiment.best import Best, install_command, readable_best
from headtohead.experiment.workspace import Workspace, see_own_classes
from headtohead.files import sha256_of
from headtohead.pipeline.best.history import History
from headtohead.pipeline.reported import reported_summary
from headtohead.report.advice import current_best, warnings
from headtohead.report.origins import MADE_UP
from headtohead.report.summary import Summary
from headtohead.report.tracking import overview
from headtohead.report.tracking.links import links_to_results
from headtohead.scoring.verdicts import wording

RESULT_FILES = ("scores.csv", "verdicts.csv")


@dataclass(frozen=True)
class Snapshot:
    """What a workspace hands over at one moment."""

    model: Best | None
    results: list[str]
    """Digests of the report's scores and verdicts."""

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        files = (workspace.reports / name for name in RESULT_FILES)
        return cls(History(workspace).installed, [sha256_of(file) for file in files if file.exists()])

    @property
    def identity(self) -> tuple[str | None, str | None] | None:
        """What tells the model from others. A name won't do, since the first release gave none."""
        return (self.model.key, self.model.fingerprint) if self.model else None

    @property
    def model_name(self) -> str | None:
        return (self.model.name or "the earlier model") if self.model else None


@dataclass(frozen=True)
class WorkDone:
    """What the stages of one run of the flow have done."""

    failures: Sequence[str] = ()
    """Why stages failed, other than through the release gate."""
    trained: int = 0
    """How many runs were trained."""
    finished: set[str] = field(default_factory=set)
    """The stages that are up to date now."""
    restored: int = 0
    """How many runs came from DVC's cache, and needed no training."""
    is_stopped_by_gate: bool = False
    """Whether the last stage failed because the release gate holds a new model back."""

    @property
    def has_renewed_runs(self) -> bool:
        return bool(self.trained or self.restored)


@dataclass(frozen=True)
class News:
    """What happened to the model in place."""

    what: str
    because: str = ""

    def __str__(self) -> str:
        return f"{self.what}, because {self.because}" if self.because else self.what


@dataclass(frozen=True)
class Artifact:
    headline: str
    """Without its reason. Prefect shows it in its lists of artifacts."""
    markdown: str
    in_words: str
    """The headline with its reason and what the flow did, as plain text for the log."""


def artifact(workspace: Workspace, before: Snapshot, work: WorkDone) -> Artifact:
    """Say what has happened since `before`, and then give the scores, the main verdicts and the links."""
    after = Snapshot.of(workspace)
    held = _held_back(workspace, work)
    news, detail = _news(before, after, held, work)

    blocks = [f"### {_text(str(news))}", _text(detail), _list(work.failures)]
    if held and work.is_stopped_by_gate:
        blocks.append(_choices(workspace, str(held.name), str(after.model_name)))
    if "report" in work.finished:
        see_own_classes(workspace)
        blocks += _results(workspace, reported_summary(workspace), work.failures)
    else:
        blocks.append("The flow wrote no report, so it has no scores and no verdicts to show.")
    return Artifact(_text(news.what), "\n\n".join(filter(None, blocks)), f"{news}. {detail}")


def _held_back(workspace: Workspace, work: WorkDone) -> Best | None:
    """Return the latest pick, if the release gate keeps it out of models/best and that is worth saying."""
    best = readable_best(workspace.reports)
    if not best or "best" not in work.finished:
        return None
    if best.passed_over and best.passed_over.reason:
        return readable_best(History(workspace).folder(best.passed_over.name))
    # This kind leaves the user nothing to decide, so it is news only once.
    if best.kept_over and work.has_renewed_runs:
        return readable_best(History(workspace).folder(best.kept_over))
    return None


def _news(before: Snapshot, after: Snapshot, held: Best | None, work: WorkDone) -> tuple[News, str]:
    """Return the headline, and what goes under it."""
    training = f"The flow trained {counted(work.trained, 'run') if work.trained else 'nothing'}"
    if work.restored:
        training += f", and restored {counted(work.restored, 'run')} from DVC's cache"
    in_place = f"; {after.model_name} is still in place" if after.model else ""
    in_part = "Failed in part; " if work.failures else ""
    if after.model and after.identity != before.identity:
        installed = _installation(after.model, before.model_name)
        return News(in_part + installed.what, installed.because), f"{training}."
    if held:
        verb = "was" if work.has_renewed_runs else "is still"
        return News(f"{in_part}{held.name} {verb} held back", str(held.held)), f"{training}{in_place}."
    if work.failures:
        return News(f"Failed{in_place}"), f"{training}."
    if work.has_renewed_runs or before.results != after.results:
        return News(f"The results were renewed{in_place}"), f"{training}."
    return News("Nothing changed"), f"{training}{in_place}."


def _installation(new: Best, old: str | None) -> News:
    """Say that a model was installed, and why."""
    if old is None:
        return News(f"{new.name} was installed", "there was no model before it")
    replaced = f"{new.name} replaced {old}"
    found = new.previous
    if not found:
        reason = f". The two weren't compared, as {new.not_compared}" if new.not_compared else ""
        return News(replaced, f"it is the best of the current runs{reason}")
    return News(replaced, wording.why_installed(found.verdict, found.rows, found))


def _choices(workspace: Workspace, held: str, installed: str) -> str:
    return _list(
        [
            f"To install it anyway: {install_command(held, workspace)}",
            f"To stay with {installed}: {install_command(installed, workspace)}",
        ]
    )


def _results(workspace: Workspace, summary: Summary, failures: Sequence[str]) -> Iterator[str]:
    best = current_best(workspace, summary)
    yield from (f"**{_text(warning)}**" for warning in warnings(summary, best))
    if best and best.passed_over:
        yield _text(f"The scores below are those of the current runs, and not of {best.name}.")
    elif best and best.method and best.expected_score is not None:
        title = summary.experiment.title(best.method)
        yield _text(f"{best.name} is {title}, with {best.metric} {best.expected_score:.2f} on held-out rows.")
    if summary.has_made_up_scores:
        yield f"**{_text(MADE_UP)}**"
    if verdicts := overview.main_verdicts(summary):
        yield "#### Main verdicts"
        yield _list(verdicts)
    for table in overview.score_tables(summary):
        yield f"#### {_text(table.title)}"
        yield _table(table.rows)
        yield _text(" ".join(table.notes))
    unexplained = (one for one in overview.undone(summary) if not any(one.reason in why for why in failures))
    yield _list([f"{one.runs}. {one.reason}" for one in unexplained])
    yield _text(overview.exploratory_note(summary))
    yield "#### Links"
    yield "\n".join(f"- [{_text(link.label)}](<{link.url}>)" for link in links_to_results(workspace, summary))
    yield _text(f"The report's file is {workspace.reports / 'index.html'}")


def _table(rows: list[list[str]]) -> str:
    header, *body = ([_text(cell) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))


def _list(items: Sequence[str]) -> str:
    return "\n".join(f"- {_text(item)}" for item in items)


def _text(text: str) -> str:
    """Put a text on one line, and escape all its punctuation, so that none of it is taken for markup."""
    return re.sub(f"[{re.escape(string.punctuation)}]", r"\\\g<0>", " ".join(text.split()))
