import csv
from html import escape

import pytest
from markdown_it import MarkdownIt

from headtohead.report.exports import to_csv, to_markdown
from headtohead.report.parts import Cell, Column, Table

AWKWARD = ["<script>", "50%_a", "$x$", "=1+1", "a|b", "[1] *b*", r"\input{x}", "a&b#~^", "`c`", "- x", "1. x"]


def table_of(text):
    columns = [Column(text, numeric=False), Column("Gain", text)]
    return Table("t", text, columns, [[Cell(text), Cell("−1.50", "ours", -1.5, spread=0.25)]], [text])


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+2", "@SUM(A1)", "\t=1+1", " =1+1", "\r=1+1"])
def test_a_spreadsheet_gets_no_formula_and_keeps_negative_numbers(text):
    header, row = csv.reader(to_csv(table_of(text)).removeprefix("\ufeff").splitlines())
    assert row == [f"'{text.strip()}", "-1.5", "0.25", "", f"'{text.strip()}"]
    assert all(title.startswith("'") for title in header[:3])


@pytest.mark.parametrize("text", AWKWARD)
def test_markdown_renders_text_as_it_is(text):
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(to_markdown(table_of(text)))
    for tag in ("strong", "th", "td", "p"):
        assert f"<{tag}>{escape(text)}</{tag}>" in html
    assert "−1.50 ± 0.25" in html


def test_markdown_opens_no_mathematics():
    assert r"| \$x\$ |" in to_markdown(table_of("$x$"))


def test_a_table_refuses_made_up_scores_beside_published_ones():
    with pytest.raises(ValueError, match="made-up scores beside published"):
        Table("t", "T", [Column("Score")], [[Cell("1", "sample", 1)], [Cell("2", "published", 2)]])
