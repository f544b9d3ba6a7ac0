"""Say what was chosen for a user's file, and what it holds."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from rich.cells import cell_len

from headtohead.data.intake.dataset import FileReading, OwnDataset
from headtohead.data.intake.options import NONE, ReadOptions
from headtohead.data.intake.pool import Problem
from headtohead.data.intake.problems import label_counts
from headtohead.data.intake.reading import Stream
from headtohead.data.intake.table import RawTable, counted, shown_column
from headtohead.data.intake.tasks import intake_of
from headtohead.data.records import SPLITS, day_of
from headtohead.data.text import shown, some

_LISTED_LABELS = 30


def describe(dataset: OwnDataset, problems: list[Problem], *, in_folds: bool = False) -> str:
    """Describe the data set in plain text, in which all that came from its files is quoted and escaped."""
    sections = []
    for part in dataset.parts:
        reading = part.reading
        sections.append(_aligned(_choices(reading, reading.options, len(reading.records), reading.unused)))
    if not in_folds:
        sections.append(_count_table(dataset))
    if problems:
        sections.append([f"{counted(len(problems), 'problem')}:", *(f"- {problem}" for problem in problems)])
    elif any(part.reading.is_encoding_guessed for part in dataset.parts):
        # One letter in the place of another can't be detected, but the user sees it at a glance.
        sections.append(["The encoding is a guess, so check the words in its note. Nothing else was found."])
    else:
        sections.append(["No problems found."])
    return "\n\n".join("\n".join(lines) for lines in sections)


def describe_texts(stream: Stream) -> str:
    """Describe a file without labels in the same way. This uses up the stream."""
    rows = sum(1 for _ in stream.records)
    return "\n".join(_aligned(_choices(stream.table, stream.options, rows, unused=())))


def _choices(
    reading: FileReading | RawTable, options: ReadOptions, rows: int, unused: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Yield a heading and a text for each thing that was chosen or noted."""
    path = str(reading.path)
    yield "file", path if path.isprintable() else repr(path)
    yield "format", ", ".join(_layout(reading, options))
    yield "rows", f"{rows:,}"
    if options.task:
        yield "task", options.task
    yield from _columns(options, reading.kind)
    if unused:
        yield "not used", some([shown(name) for name in unused], 12)
    for note in reading.notes:
        yield "note", note


def _layout(reading: FileReading | RawTable, options: ReadOptions) -> Iterator[str]:
    yield reading.kind
    if options.encoding:
        yield options.encoding
    if options.sheet:
        yield f"sheet {shown(options.sheet)}"
    if options.delimiter:
        yield f"delimiter {options.delimiter}"
    if options.quotes is False:
        yield "quotes are text"
    if options.header is not None:
        yield f"header on {reading.unit} {options.header}" if options.header else "no header"


def _columns(options: ReadOptions, kind: str) -> Iterator[tuple[str, str]]:
    task = intake_of(options.task)
    yield task.text_key, shown_column(options.text or "")
    if options.question:
        yield "question", shown_column(options.question)

    if isinstance(options.label, list):
        yield "labels", f"a 0/1 column each: {some([shown(name) for name in options.label])}"
    elif options.label and options.label != NONE:
        described = shown_column(options.label)
        if options.label_separator not in (None, NONE):
            described += f", divided at {options.label_separator!r}"
        if options.class_names:
            described += ", with its numbers read as the classes' names"
        yield task.answer_noun, described

    if kind == "CAIL" and options.id == "id":
        yield "id", "the document's position, then the sentence's"
    elif options.id is None or options.id == NONE:
        yield "id", "each row's position"
    else:
        yield "id", shown_column(options.id)

    if options.group is None or options.group == NONE or kind == "SQuAD":
        yield (
            "group",
            f"each {task.text_key}" if task.groups_by_text else "none, so copies of a text stay together",
        )
    elif kind == "CAIL" and options.group == "group":
        yield "group", "each document"
    else:
        yield "group", shown_column(options.group)

    if options.time:
        order = {None: "", True: ", day first", False: ", month first"}[options.day_first]
        yield "time", shown_column(options.time) + order


def _aligned(pairs: Iterable[tuple[str, str]]) -> list[str]:
    pairs = list(pairs)
    width = max(len(heading) for heading, _ in pairs)
    return [f"{heading:<{width}}  {text}" for heading, text in pairs]


def _count_table(dataset: OwnDataset) -> list[str]:
    """Return the lines of a table of how many rows each split has, in all and with each label."""
    sizes = Counter(split for part in dataset.parts for split in part.splits)
    counts = label_counts(dataset)
    totals = sum(counts.values(), Counter[str]())
    rows = [("", *SPLITS), ("rows", *(f"{sizes[split]:,}" for split in SPLITS))]
    if dataset.options.time:
        times = [[record["time"] for record in dataset.records(split)] for split in SPLITS]
        rows.append(("from", *(day_of(min(own, default="")) for own in times)))
        rows.append(("to", *(day_of(max(own, default="")) for own in times)))
    for name, _ in totals.most_common(_LISTED_LABELS):
        rows.append((shown(name), *(f"{counts[split][name]:,}" for split in SPLITS)))
    unlabelled = Counter(
        split for split in SPLITS for record in dataset.records(split) if record.get("labels") == []
    )
    if unlabelled:
        rows.append(("no label", *(f"{unlabelled[split]:,}" for split in SPLITS)))
    width = max(cell_len(name) for name, *_ in rows)
    cell_width = 12 if dataset.options.time else 10
    lines = []
    for name, *cells in rows:
        padding = " " * (width - cell_len(name))  # A Chinese character is two columns wide.
        lines.append(name + padding + "".join(cell.rjust(cell_width) for cell in cells))
    if len(totals) > _LISTED_LABELS:
        lines.append(f"and {counted(len(totals) - _LISTED_LABELS, 'rarer label')}")
    return lines
