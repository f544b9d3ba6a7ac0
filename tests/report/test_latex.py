"""What a researcher takes into a paper: tables, a paragraph of methods, and references."""

import re
import shutil
from dataclasses import replace

import pytest

from headtohead.precomputed import store
from headtohead.report.latex import to_latex
from headtohead.report.origins import PRECOMPUTED
from headtohead.report.paper_sections import paper_sections
from headtohead.report.parts import Cell, Column, Table
from headtohead.report.summary import summarise
from headtohead.report.tables import scores_table, verdicts_table
from headtohead.report.write_up import paper_files

AWKWARD = ["<script>", "50%_a", "$x$", "=1+1", "a|b", "[1] *b*", r"\input{x}", "a&b#~^", "`c`", "- x", "1. x"]


@pytest.fixture(scope="module")
def case_factors():
    return store.load("case-factors")


def table_of(text, name="t"):
    columns = [Column(text, numeric=False), Column("Gain", text)]
    row = [Cell(text), Cell("−1.50", "ours", -1.5, spread=0.25, note=text)]
    return Table(name, text, columns, [row], [text])


def row_of(latex, title):
    """Return the cells of the first row that starts with this title."""
    return next(line for line in latex.splitlines() if line.startswith(title)).split(" & ")


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("<script>", r"\textless{}script\textgreater{}"),
        ("50%_a", r"50\%\_a"),
        ("$x$", r"\$x\$"),
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("[1]\n\n--", "{[}1{]} -{}-"),
        ("-2 at 4e-05", "$-$2 at 4e-05"),
    ],
)
def test_text_is_escaped_and_a_cells_note_goes_under_the_table(text, written):
    latex = to_latex(table_of(text))
    assert rf"{written} & $-$1.50$^{{\mathrm{{a}}}}${{\scriptsize$\pm$0.25}} \\" in latex.splitlines()
    assert rf"$^{{\mathrm{{a}}}}$\,{written}." in latex.partition(r"\bottomrule")[2]


def test_the_best_score_is_bold_and_verdicts_are_marked(staged):
    summary = summarise(staged.add().finish().save())
    best, second, linear = summary.ranked("mine")
    latex = to_latex(scores_table("scores", "Scores", summary.on("mine")), summary.verdicts)
    average = {one.method: row_of(latex, one.title)[2] for one in summary.on("mine")}
    assert [name for name, cell in average.items() if r"\textbf" in cell] == [best.method]
    assert average["linear"] == f"{linear.main.mean:.2f}"
    assert r"$^{\uparrow1}${\scriptsize$\pm$" in average["bert-thre"]
    assert r"$^{?2*}${\scriptsize$\pm$" in average["bert-lstm"]
    assert r"against (1)~Linear, (2)~BERT-thre: $\uparrow$~better, $?$~unclear." in latex
    assert r"\label{tab:scores}" in latex

    # A score on fewer rows doesn't compete, and a verdict needs its baseline in the table.
    on_fewer_rows = replace(best, estimates={k: replace(one, items=9) for k, one in best.estimates.items()})
    latex = to_latex(scores_table("scores", "Scores", [on_fewer_rows, second, linear]))
    assert r"\textbf" in row_of(latex, second.title)[2]
    assert "Verdicts" not in to_latex(scores_table("scores", "Scores", [best]), summary.verdicts)


def test_a_stored_studys_tables_lead_with_its_main_verdicts(case_factors):
    (section,) = paper_sections(None, case_factors)
    decoders = next(table for table in section.tables if table.name == "case-factors-4")
    printed, comments = to_latex(decoders, case_factors.verdicts, "case-factors").split(r"\end{table*}")
    assert row_of(printed, "BERT-LSTM")[0].startswith("BERT-LSTM$^{?*,")
    assert "by Average over labor, divorce, loan: $-$0.49 (95" in printed
    assert "unseen" not in printed and "the small release" in comments
    assert r"\label{tab:case-factors-4}" in printed

    latex = to_latex(verdicts_table(case_factors, []), study="case-factors")
    main, exploratory, *_ = latex.split(r"\end{table*}")
    assert r"\label{tab:case-factors-verdicts}" in main
    assert (main.count("\nlabor+divorce+loan & "), main.count("\nlabor+divorce & ")) == (3, 2)
    assert "\nlabor & " not in main and r"\label{tab:case-factors-verdicts-exploratory}" in exploratory


def test_a_very_wide_table_is_set_in_panels():
    columns = [Column("Method", numeric=False), *(Column("F1", group) for group in "aabbcc")]
    columns += [Column("A-heading-so-long-that-the-table-is-very-wide", group) for group in "cdd"]
    row = [Cell("Mine"), *map(Cell, "1234"), Cell("not run", "status", span=3), *map(Cell, "89")]
    lines = to_latex(Table("t", "T", columns, [row])).splitlines()
    assert [line for line in lines if line.startswith("Mine")] == [
        r"Mine & 1 & 2 & 3 & 4 \\",
        r"Mine & \multicolumn{3}{c}{not run} & 8 & 9 \\",
    ]


def test_a_main_verdict_gets_a_paragraph_of_methods(staged):
    staged.add("loan", seeds={"bert-thre": 4, "bert-lstm": 5}, folds=2)
    summary = summarise(staged.add("toy", "sample-cases", {"bert-thre": 1, "bert-lstm": 2}).finish().save())
    files = paper_files(summary)
    _, in_folds, one_split = files["paper/methods.md"].split("\n## ")[:3]
    found = summary.verdicts[0].comparison
    for words in (
        "BERT-thre fine-tunes ",
        "[1]. We used 600 rows. The task is that of [2]. For loan, we dealt the rows into 2 folds",
        "all folds of 2 repeats, each dealt anew, with seeds 1 to 4.",
        "2,000 resamples of 600 test rows, drawn as 150 whole groups",
        "The 2 main comparisons are corrected together (Bonferroni)",
        f"{found.difference:+.2f} points of Average (97.5% interval {found.low:+.2f} to {found.high:+.2f}",
    ):
        assert words in in_folds
    assert "BERT-thre ran with seed 1. BERT-LSTM ran with seeds 1 and 2." in one_split
    assert "leaves out how much training varies" in one_split
    assert "toy is a made-up sample, whose scores say nothing about the methods" in one_split
    assert re.search(r"We used \d+ rows for training, \d+ rows for development and", one_split)
    assert "[1]" not in one_split and "Train each method" not in one_split
    assert re.findall(r"\\cite\{(\w+)\}", files["paper/methods.tex"]) == ["cail2019", "liu2020case"]


def test_a_stored_studys_paragraphs_say_what_was_run(case_factors):
    _, _, blend, *_ = paper_files(case_factors)["paper/methods.md"].split("\n## ")
    _, remark, text = blend.strip().split("\n\n")
    assert remark == f"> {PRECOMPUTED}" and "Precomputed" not in text
    for words in (
        "BERT-thre fine-tunes bert-base-chinese",
        "BERT-LSTM keeps the first 4 of 12 layers of its encoder and has up to 48 M parameters",
        "also runs a frozen bert-base-chinese of 12 layers and has up to 149 M parameters",
        "0.0001 for the encoder and 0.001 for the layers above it",
        "0.2.0 and 0.3.0, and compared with version",
    ):
        assert words in text

    asked = case_factors.verdicts[0]
    planned = replace(asked, question=replace(asked.question, planned_rounds=(1, 3)))
    unanswered = replace(asked, comparison=None, finding="It has no result.")
    files = paper_files(replace(case_factors, verdicts=[planned, unanswered]))
    assert "after 1 and 3 repeats, and report it after 1." in files["paper/methods.tex"]
    assert files["paper/methods.tex"].endswith("\n% There is no paragraph yet. It has no result.\n")
    assert "There is no main question" in paper_files(replace(case_factors, verdicts=[]))["paper/methods.md"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex on PATH")
def test_everything_compiles_and_fits_its_page(staged, run):
    staged.labels = dict(zip("ABCD", AWKWARD, strict=False))
    staged.methods["bert-lstm"]["title"] = "50% & $x_1$"
    staged.add().add("toy", "sample-cases").finish().report()
    assert 'href="paper/methods.tex"' in staged.read("index.html")
    long = replace(table_of("row", "long"), rows=table_of("row").rows * 100)
    tables = [path.read_text(encoding="utf-8") for path in staged.reports.glob("tables/*.tex")]
    tables += [to_latex(long), *(to_latex(table_of(text, f"t{n}")) for n, text in enumerate(AWKWARD))]
    lines = [
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}",
        r"{\raggedright\input{reports/paper/methods}\par} See Table~\ref{tab:scores-mine}.",
        "\\clearpage\n".join(tables),
        r"\nocite{*}\raggedright\bibliographystyle{plain}\bibliography{reports/paper/references}",
        r"\end{document}",
    ]
    (staged.root / "all.tex").write_text("\n".join(lines), encoding="utf-8")
    pdflatex = ("pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all")
    run(staged.root, *pdflatex)
    run(staged.root, "bibtex", "all")
    run(staged.root, *pdflatex)
    log = run(staged.root, *pdflatex)
    assert "Output written" in log
    assert re.findall(r".*(?:Overfull|too large|undefined|multiply defined).*", log) == []
