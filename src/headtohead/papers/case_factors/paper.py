"""The paper's parts, gathered for the report."""

from pathlib import Path

from headtohead.papers.case_factors import differences, tables
from headtohead.papers.case_factors.citation import CITATION
from headtohead.papers.case_factors.claims import CLAIMS
from headtohead.papers.case_factors.sources import SOURCES
from headtohead.papers.paper import Paper

PAPER = Paper(
    name="case-factors",
    title="Case factors",
    intro="Each sentence of a court decision gets any number of labels. The paper fuses an encoder's last "
    "layers, and generates the labels with an LSTM in place of thresholds.",
    citation=CITATION,
    claims=CLAIMS,
    sources=SOURCES,
    exhibits=tables.exhibits,
    encoder_note=differences.encoder_note,
    differences=differences.differences,
    savings=differences.savings,
    stored=Path(__file__).parent / "study",
)
