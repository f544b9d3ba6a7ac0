"""A table as LaTeX that can go into a paper as it is. It needs only booktabs and graphicx."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from string import ascii_lowercase

from headtohead.report.cells import Score, heading
from headtohead.report.exports import caption_of, notes_of, one_line
from headtohead.report.pairing import Pairing
from headtohead.report.parts import Cell, Table
from headtohead.scoring.verdicts import wording

ESCAPES = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    # A row that starts with [ or * would be read as part of the line break before it.
    **{char: f"{{{char}}}" for char in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "−": "$-$",
    "†": r"$\dagger$",
}
SIGNS = {
    "better": r"\uparrow",
    "worse": r"\downarrow",
    "equivalent": r"\approx",
    "unclear": "?",
    "baseline failed": r"\times",
}
NEEDS = r"% Needs \usepackage{booktabs,graphicx}. For Chinese text, also XeLaTeX and \usepackage{xeCJK}."
DIFFERS = "Our data or settings differ from the paper's."
ROWS_ON_A_PAGE = 36
ONE_COLUMN = 50
"""In characters. A wider table spans both columns of a page that has two."""
WIDEST = 120
"""In characters. A wider table would have to shrink too far."""
WRAPS_AT = 32
"""In characters. A longer text is set on several lines, unless one of its words is that long."""


def escape(text: str) -> str:
    """Return LaTeX that prints the text as it is."""
    escaped = "".join(ESCAPES.get(char, char) for char in one_line(text))
    escaped = re.sub(r"-(?=-)", "-{}", escaped)  # Two hyphens would make a dash.
    return re.sub(r"(?<![^ (])-(?=\d)", "$-$", escaped)


def to_latex(table: Table, verdicts: Sequence[Pairing] = (), study: str = "") -> str:
    """Return the table as a float, or as several if it is longer than a page.

    A score is marked with its verdict, if one of `verdicts` sets it against another score of its column.
    The label starts with the name of the `study`, if one is given.
    """
    floats = [line for part in table.in_print or [table] for line in _floats(part, verdicts, study)]
    return "\n".join([NEEDS, *floats]) + "\n"


def _floats(table: Table, verdicts: Sequence[Pairing], study: str) -> list[str]:
    label = table.name if table.name.startswith(study) else f"{study}-{table.name}"
    marks = Marks(table, verdicts)
    panels = _panels(table)
    length = ROWS_ON_A_PAGE // len(panels) or 1
    pages = [table.rows[start : start + length] for start in range(0, len(table.rows) or 1, length)]
    # The paper that this goes into numbers its own tables.
    title = escape(re.sub(r"^(Table \d+)\. (.*)", r"\2 (after \1 of the original paper)", caption_of(table)))
    environment = "table*" if table.width > ONE_COLUMN else "table"
    lines = []
    for number, page in enumerate(pages, start=1):
        caption = rf"\caption{{{title}}}\label{{tab:{label}}}"
        if number > 1:
            caption = rf"\addtocounter{{table}}{{-1}}\caption[]{{{title}, continued}}"
        lines += [
            rf"\begin{{{environment}}}",
            rf"{caption}\smallskip",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            r"\sbox0{\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{\shortstack[l]{%",
            "\n\\\\[6pt]\n".join(_tabular(table, places, page, marks) for places in panels),
            r"}}}\usebox0\par\smallskip",
        ]
        if number == len(pages):
            lines += _under_the_table([marks.legend(), *map(escape, _notes(table))])
        lines.append(rf"\end{{{environment}}}")
    if table.differences:
        lines.append("% For your text, where ours differs from the paper:")
        lines += [f"% {escape(difference)}" for difference in table.differences]
    return lines


def _notes(table: Table) -> list[str]:
    """Return the notes to print. The differences from the paper would outgrow the table, so they get one."""
    notes = notes_of(replace(table, differences=[]))
    return [*notes, DIFFERS] if table.differences else notes


def _panels(table: Table) -> list[list[int]]:
    """Return the places of each panel's columns. A very wide table is set in panels, one above the other.

    Each has some of the groups, and all the columns that are in no group.
    """
    groups = [name for name, _ in table.groups if name]
    if not groups:
        return [list(range(len(table.columns)))]
    size = math.ceil(len(groups) / math.ceil(table.width / WIDEST))
    return [
        [place for place, one in enumerate(table.columns) if one.group in ("", *groups[start : start + size])]
        for start in range(0, len(groups), size)
    ]


def _tabular(table: Table, places: list[int], rows: list[list[Cell]], marks: "Marks") -> str:
    """Set some of the table's rows, in the columns at these places."""
    columns = [table.columns[place] for place in places]
    alignment = "".join("r" if column.numeric else "l" for column in columns)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule"]
    if groups := replace(table, columns=columns, rows=[]).groups:
        lines.append(_line(_spanning(escape(name), width) for name, width in groups))
        start = 1
        for name, width in groups:
            if name:
                lines.append(rf"\cmidrule(lr){{{start}-{start + width - 1}}}")
            start += width
    lines += [_line(escape(column.title) for column in columns), r"\midrule"]
    for row in rows:
        texts, start = [], 0
        for cell in row:
            width = len([place for place in places if start <= place < start + cell.span])
            if width:
                texts.append(_spanning(marks.written(cell, row), width))
            start += cell.span
        lines.append(_line(texts))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}%"])


def _under_the_table(notes: list[str]) -> list[str]:
    """Set the notes in small type, as wide as the table in box 0, but no narrower than half a line."""
    if not any(notes):
        return []
    width = r"\ifdim\wd0<.5\linewidth.5\linewidth\else\wd0\fi"
    return [rf"\parbox{{{width}}}{{\scriptsize\raggedright", *filter(None, notes), r"\par}"]


def _line(texts: Iterable[str]) -> str:
    return " & ".join(texts) + r" \\"


def _spanning(text: str, width: int) -> str:
    return rf"\multicolumn{{{width}}}{{c}}{{{text}}}" if width > 1 else text


class Marks:
    """Sets a table's cells with their bold type and their superscripts, and says what those mean."""

    def __init__(self, table: Table, verdicts: Sequence[Pairing]) -> None:
        cells = [cell for row in table.rows for cell in row]
        columns: dict[tuple[str, str], list[Score]] = {}
        for cell in cells:
            if isinstance(cell, Score):
                columns.setdefault((cell.dataset, cell.metric), []).append(cell)
        self.has_published = table.has("published")
        self.notes = list(dict.fromkeys(cell.note for cell in cells if cell.note))
        self.best = {score for column in columns.values() for score in _best(column)}
        self.verdicts = {
            score: verdict
            for column in columns.values()
            for score in column
            if (verdict := _verdict_on(score, column, verdicts))
        }
        scores = [score for column in columns.values() for score in column]
        # A main verdict on several data sets, or in a metric with no column, goes on the method's name.
        self.on_names = [
            one
            for one in verdicts
            if one.role == "main" and one not in self.verdicts.values() and _rests_on(one, scores)
        ]
        self.marked = [*self.verdicts.values(), *self.on_names]
        self.baselines = {verdict.baseline: verdict.titles[0] for verdict in self.marked}

    def written(self, cell: Cell, row: list[Cell]) -> str:
        text = escape(cell.text)
        if cell in self.best:
            text = rf"\textbf{{{text}}}"
        if cell.kind == "published":
            text = rf"\textit{{{text}}}"
        if superscripts := self._superscripts(cell, row):
            text += f"$^{{{','.join(superscripts)}}}$"
        if cell.spread is not None:
            text += rf"{{\scriptsize$\pm${cell.spread:.2f}}}"
        if cell.kind == "text" and max(map(len, cell.text.split()), default=0) < WRAPS_AT < len(cell.text):
            text = rf"\parbox[t]{{17em}}{{\raggedright {text}\strut}}"
        return text

    def _sign(self, verdict: Pairing) -> str:
        assert verdict.comparison
        sign = SIGNS[verdict.comparison.label]
        if len(self.baselines) > 1:
            sign += str(list(self.baselines).index(verdict.baseline) + 1)
        return f"{sign}*" if verdict.role == "main" else sign

    def _superscripts(self, cell: Cell, row: list[Cell]) -> list[str]:
        marks = []
        if isinstance(cell, Score) and (verdict := self.verdicts.get(cell)):
            marks.append(self._sign(verdict))
        if cell is row[0]:
            methods = {one.method for one in row if isinstance(one, Score)}
            marks += [self._sign(one) for one in self.on_names if one.candidate in methods]
        if cell.kind == "sample":
            marks.append(r"\dagger")
        if cell.note:
            marks.append(_letter(self.notes.index(cell.note)))
        return marks

    def legend(self) -> str:
        sentences = []
        if self.best:
            sentences.append("Bold: our highest score in the column, which need not be surely better.")
        if self.has_published:
            sentences.append("Italics: published figures.")
        if self.marked:
            sentences.append(self._verdicts_legend())
        sentences += [escape(_in_words(one)) for one in self.on_names]
        sentences += [rf"$^{{{_letter(place)}}}$\,{escape(note)}." for place, note in enumerate(self.notes)]
        return " ".join(sentences)

    def _verdicts_legend(self) -> str:
        given = {one.comparison.label for one in self.marked if one.comparison}
        signs = ", ".join(f"${sign}$~{label}" for label, sign in SIGNS.items() if label in given)
        baselines = [escape(title) for title in self.baselines.values()]
        if len(baselines) > 1:
            baselines = [f"({number})~{title}" for number, title in enumerate(baselines, start=1)]
        roles = "They are exploratory."
        if any(one.role == "main" for one in self.marked):
            roles = "$*$~marks a main question, and any other is exploratory."
        return f"Verdicts against {', '.join(baselines)}: {signs}. {roles}"


def _best(column: list[Score]) -> list[Score]:
    """Return the highest scores as they are printed. One from fewer test rows than others can't compete."""
    most_rows = max(score.rows for score in column)
    rivals = [score for score in column if score.rows == most_rows]
    if len(rivals) < 2:
        return []
    highest = max(float(score.text) for score in rivals)
    return [score for score in rivals if float(score.text) == highest]


def _verdict_on(score: Score, column: list[Score], verdicts: Sequence[Pairing]) -> Pairing | None:
    """Return the first verdict that has this score's method as its candidate, and a baseline beside it."""
    methods = {one.method for one in column}
    for one in verdicts:
        found = one.comparison
        if not found or one.baseline not in methods:
            continue
        is_about_it = (one.candidate, one.dataset, found.metric) == (
            score.method,
            score.dataset,
            score.metric,
        )
        # A verdict on all folds doesn't belong beside a score on a few of them.
        if is_about_it and found.items <= score.rows:
            return one
    return None


def _rests_on(verdict: Pairing, scores: list[Score]) -> bool:
    """Tell whether these scores have both of the verdict's methods, on all its data sets and test rows."""
    if not verdict.comparison:
        return False
    rows = {(score.method, score.dataset): score.rows for score in scores}
    for method in (verdict.baseline, verdict.candidate):
        shown = [rows.get((method, dataset), 0) for dataset in verdict.datasets]
        if not all(shown) or sum(shown) < verdict.comparison.items:
            return False
    return True


def _in_words(verdict: Pairing) -> str:
    """Give the figures of a verdict that belongs to no one column."""
    found = verdict.comparison
    assert found
    baseline, candidate = verdict.titles
    return (
        f"{candidate} against {baseline}, by {heading(found.metric)} over {', '.join(verdict.datasets)}: "
        f"{wording.signed(found.difference)} ({wording.interval(found)})."
    )


def _letter(place: int) -> str:
    """Return a note's mark: a to z, then aa to zz, and so on."""
    repeats, letter = divmod(place, len(ascii_lowercase))
    return rf"\mathrm{{{ascii_lowercase[letter] * (repeats + 1)}}}"
