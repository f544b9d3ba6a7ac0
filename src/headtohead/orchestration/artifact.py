"""How a run of the flow ended, as Markdown for Prefect."""

import re
import string
from collections.abc import Iterator

from headtohead.experiment.workspace import Workspace
from headtohead.files import read_json
from headtohead.orchestration.scheduling import Progress
from headtohead.report.tracking.status import Status, Verdict, read_status
from headtohead.scoring.verdicts.wording import bounds, signed

COLUMNS = ("data set", "candidate", "baseline", "metric", "difference", "interval", "verdict")


def markdown(workspace: Workspace, progress: Progress) -> str:
    """Return the page: the failures, the verdicts, the best model and the links."""
    return "\n\n".join(_blocks(workspace, progress, read_status(workspace)))


def _blocks(workspace: Workspace, progress: Progress, status: Status | None) -> Iterator[str]:
    if progress.failed:
        yield "### Failed"
        yield "\n".join(f"- **{_text(name)}**: {_text(str(why))}" for name, why in progress.failed.items())
    if not status:
        yield "There are no verdicts, since the flow didn't get to the end of `track`."
        return
    yield from (f"**{_text(warning)}**" for warning in status.warnings)
    main = [one for one in status.verdicts if one.role == "main"]
    yield "### Main verdicts"
    if main:
        yield _table(main)
        yield "\n".join(f"- {_text(one.dataset)}: {_text(one.finding)}" for one in main)
    else:
        yield "No main comparison has a result on both sides."
    if status.notes:
        yield "\n".join(f"- {_text(note)}" for note in status.notes)
    best = workspace.reports / "best.json"
    # After a failure, the file would speak of an earlier night.
    is_current = best.is_file() and "best" not in progress.failed
    if is_current and (summary := read_json(best).get("summary")):
        yield "### Best model"
        yield _text(summary)
    yield "### Links"
    links = [f"- [{_text(link.title)}](<{link.url}>)" for link in status.links]
    yield "\n".join([*links, f"- The report's file: {_text(str(workspace.reports / 'index.html'))}"])
    if others := [one for one in status.verdicts if one.role != "main"]:
        yield "### Exploratory verdicts"
        yield _table(others)


def _table(verdicts: list[Verdict]) -> str:
    rows = [COLUMNS, ["---"] * len(COLUMNS), *map(_cells, verdicts)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _cells(row: Verdict) -> list[str]:
    names = map(_text, (row.dataset, row.candidate, row.baseline, row.metric))
    return [*names, signed(row.difference), bounds(row), f"**{row.verdict}**"]


def _text(text: str) -> str:
    """Put a text on one line, and escape all its punctuation, so that none of it is taken for markup."""
    return re.sub(f"[{re.escape(string.punctuation)}]", r"\\\g<0>", " ".join(text.split()))
