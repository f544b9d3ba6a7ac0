"""Charts as inline SVG.

Their text stays text, so the browser draws it, with fonts that Matplotlib may not have.
"""

import io
import re
import unicodedata
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import cycle
from typing import Any, NamedTuple

import matplotlib.dates
import matplotlib.figure
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator
from numpy.typing import NDArray

from headtohead.files import digest
from headtohead.report.parts import Figure

Line = tuple[Sequence[float], Sequence[float]]

COLOURS = (
    *("#2563a8", "#c8553d", "#2a8f6b", "#8358a8", "#b58900", "#3aa6c4"),
    *("#c2508f", "#6b7f2a", "#7a5240", "#1c2f5e", "#f08f6a", "#7d8590"),
)
GREY = "#59636e"
FONT_POINTS, SMALL_POINTS = 10, 8
WIDTH = 4.6
"""Inches. On a phone that leaves the text at about its nominal size."""
LONGEST_LABEL = 14
"""In ems."""

STYLE: dict[str, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": FONT_POINTS,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#c5cbd3",
    "axes.axisbelow": True,
    "axes.labelcolor": GREY,
    "grid.color": "#e8ebef",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
}


class Span(NamedTuple):
    """A score that holds from one time to another, with its interval."""

    first: datetime
    last: datetime
    middle: float
    low: float
    high: float


def lines(
    title: str,
    series: Mapping[str, Sequence[Line]],
    y: str,
    sample: bool,
    note: str = "",
    *,
    x: str = "epoch",
    log: bool = False,
    log_x: bool = False,
) -> Figure:
    """Draw curves, with a colour for each series."""
    legend = dict(zip(series, cycle(COLOURS)))
    with _axes(title, left=0.75, height=2.2, sample=sample) as (axes, svg):
        for name, curves in series.items():
            for across, values in curves:
                marker = "o" if len(across) <= 12 else ""
                axes.plot(across, values, color=legend[name], lw=1.4, alpha=0.8, marker=marker, ms=3.5)
        axes.xaxis.set_major_locator(MaxNLocator(nbins=8, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
        axes.set(xlabel=x, ylabel=y)
        if log_x:
            axes.set_xscale("log")
        if log:
            axes.set_yscale("log")
        for axis in (axes.xaxis, axes.yaxis):
            if axis.get_scale() == "log":
                low, high = axis.get_view_interval()
                axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 200 else (1,), numticks=7))
                axis.set_major_formatter(lambda value, _: _short(value))
        axes.minorticks_off()
        axes.grid(axis="y")
    return Figure(title, _inline(svg), sample, legend, note)


def band(
    title: str,
    across: Sequence[float],
    values: Sequence[tuple[float, float, float]],
    names: tuple[str, str],
    sample: bool,
    note: str,
    advice: str,
) -> Figure:
    """Draw one curve in a band. Each value is a middle, a low and a high. `names` are those of the axes."""
    middle, low, high = zip(*values, strict=True)
    with _axes(title, left=0.75, height=1.9, sample=sample) as (axes, svg):
        axes.fill_between(across, low, high, color=COLOURS[0], alpha=0.15, lw=0)
        axes.plot(across, middle, color=COLOURS[0], lw=1.6, marker="o" if len(across) <= 12 else "", ms=4)
        axes.set(xlabel=names[0], ylabel=names[1], xlim=(0, None))
        axes.grid(axis="y")
    return Figure(title, _inline(svg), sample, note=note, advice=advice)


def spans(
    title: str, series: Mapping[str, Sequence[Span]], y: str, sample: bool, note: str, advice: str
) -> Figure:
    """Draw scores along a time axis, each as a cross. The first series is the grey one."""
    legend = dict(zip(series, (GREY, *COLOURS), strict=False))
    with _axes(title, left=0.75, height=1.9, sample=sample) as (axes, svg):
        for name, own in series.items():
            first, last, middle, low, high = map(np.array, zip(*own, strict=True))
            half = (last - first) / 2
            errors = [middle - low, high - middle]
            axes.errorbar(first + half, middle, errors, half, "o", color=legend[name], lw=1.2, ms=4)
        ticks = matplotlib.dates.AutoDateLocator(minticks=3, maxticks=7)
        axes.xaxis.set_major_locator(ticks)
        axes.xaxis.set_major_formatter(matplotlib.dates.ConciseDateFormatter(ticks))
        axes.set(xlabel="date", ylabel=y)
        axes.grid(axis="y")
    return Figure(title, _inline(svg), sample, legend, note, advice)


def bars(
    title: str, labels: Sequence[str], series: Mapping[str, Sequence[float]], x: str, sample: bool
) -> Figure:
    """Draw a horizontal bar for each label and series. A lone series needs no name."""
    legend = dict(zip(series, cycle(COLOURS)))
    labels = [_shortened(label) for label in labels]
    left = 0.2 + max(map(_ems, labels), default=0) * FONT_POINTS / 72
    thickness = 0.76 / len(series)
    height = len(labels) * (0.13 + 0.09 * len(series)) + 0.1
    with _axes(title, left, height, sample) as (axes, svg):
        for place, (name, values) in enumerate(series.items()):
            rows = [row + (place - (len(series) - 1) / 2) * thickness for row in range(len(labels))]
            axes.barh(rows, values, thickness, color=legend[name])
        axes.set_yticks(range(len(labels)), labels)
        axes.xaxis.set_major_locator(MaxNLocator(nbins=4, integer=True))
        axes.set(xlabel=x, ylim=(len(labels) - 0.4, -0.6))
        axes.grid(axis="x")
    return Figure(title, _inline(svg), sample, legend if len(series) > 1 else {})


def triangle(title: str, labels: Sequence[str], values: NDArray[Any], sample: bool, note: str) -> Figure:
    """Draw the lower half of a symmetric matrix of values from -1 to 1, with numbers for its columns."""
    names = [f"{_shortened(label)} ({number})" for number, label in enumerate(labels, start=1)]
    left = 0.2 + max(map(_ems, names), default=0) * SMALL_POINTS / 72
    with _axes(title, left, max(WIDTH - left - 0.2, 0.14 * len(labels)), sample) as (axes, svg):
        below = np.ma.masked_array(values, ~np.tri(len(labels), k=-1, dtype=bool))
        mesh = axes.pcolor(below, cmap="RdBu", vmin=-1, vmax=1, edgecolors="#e8ebef", linewidths=0.4)
        places = np.arange(len(labels)) + 0.5
        axes.set_yticks(places, names, size=SMALL_POINTS)
        axes.set_xticks(
            places[:-1:2], [str(number) for number in range(1, len(labels), 2)], size=SMALL_POINTS
        )
        axes.invert_yaxis()
        bar = axes.figure.colorbar(
            mesh, cax=axes.inset_axes((0.84, 0.55, 0.04, 0.4)), boundaries=np.linspace(-1, 1, 21)
        )
        bar.set_ticks([-1, 0, 1], size=SMALL_POINTS, labels=["−1", "0", "1"])
    return Figure(title, _inline(svg), sample, note=note)


def _short(value: float) -> str:
    if value >= 1e6:
        return f"{value / 1e6:g}M"
    return f"{value / 1e3:g}k" if value >= 1e4 else f"{value:g}"


@contextmanager
def _axes(title: str, left: float, height: float, sample: bool) -> Iterator[tuple[Axes, io.StringIO]]:
    """Yield axes to draw on, and the buffer that has their SVG once the block ends.

    The margins are given in inches, because Matplotlib can't measure a glyph that it lacks.
    """
    bottom, top, right = 0.5, 0.25 if sample else 0.1, 0.2
    whole = bottom + height + top
    # The salt makes ids the same on every run, and different in each figure of the page.
    style = STYLE | {"svg.hashsalt": digest(title)}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing from")
        figure, svg = matplotlib.figure.Figure(figsize=(WIDTH, whole)), io.StringIO()
        axes = figure.add_axes((left / WIDTH, bottom / whole, 1 - (left + right) / WIDTH, height / whole))
        if sample:
            axes.set_title("made-up data", loc="right", size=FONT_POINTS - 1, color="#8a5a00", pad=4)
        yield axes, svg
        blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(svg, format="svg", transparent=True, metadata=blank)


def _inline(svg: io.StringIO) -> str:
    """Return the SVG without what only a file needs, its page-wide style, and ids that would repeat."""
    text = svg.getvalue()
    root, body = text[text.index("<svg") :].split(">", 1)
    root = re.sub(r' (xmlns(:xlink)?|width|height|version)="[^"]*"', "", root)
    body = re.sub(r"<style.*?</style>", "", re.sub(r'<g id="[^"]*"', "<g", body))
    return f"{root}>{body}"


def _ems(text: str) -> float:
    """Estimate the width of a text, in ems."""
    return sum(1 if unicodedata.east_asian_width(char) in "WF" or char in "MWmw" else 0.68 for char in text)


def _shortened(label: str) -> str:
    label = " ".join(label.split())
    if _ems(label) <= LONGEST_LABEL:
        return label
    end = next(end for end in range(len(label)) if _ems(label[: end + 1]) > LONGEST_LABEL - 1)
    return f"{label[:end]}…"
