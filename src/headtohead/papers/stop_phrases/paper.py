"""The paper's parts, gathered for the report."""

from pathlib import Path

from headtohead.papers.paper import Paper
from headtohead.papers.stop_phrases import differences, tables
from headtohead.papers.stop_phrases.citation import CITATION
from headtohead.papers.stop_phrases.claims import CLAIMS
from headtohead.papers.stop_phrases.sources import SOURCES

PAPER = Paper(
    name="stop-phrases",
    title="Stop phrases",
    intro="The most frequent sequences of subwords carry little meaning, as stop words do. The paper merges "
    "such phrases into single tokens, and teaches a classifier to tag them.",
    citation=CITATION,
    claims=CLAIMS,
    sources=SOURCES,
    exhibits=tables.exhibits,
    encoder_note=differences.encoder_note,
    differences=differences.differences,
    savings=differences.savings,
    stored=Path(__file__).parent / "study",
)
