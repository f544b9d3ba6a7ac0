"""The paper's parts, gathered for the report."""

from pathlib import Path

from headtohead.papers.clause_complexes import breakdown, differences, tables
from headtohead.papers.clause_complexes.citation import CITATION
from headtohead.papers.clause_complexes.claims import CLAIMS
from headtohead.papers.clause_complexes.sources import SOURCES
from headtohead.papers.paper import Paper

PAPER = Paper(
    name="clause-complexes",
    title="Clause complexes",
    intro="A Chinese clause often leaves out what it is about, so a question's clue and answer end up far "
    "apart. The paper teaches an encoder to find what is left out, and joins it to a reader in three ways.",
    citation=CITATION,
    claims=CLAIMS,
    sources=SOURCES,
    exhibits=tables.exhibits,
    encoder_note=differences.encoder_note,
    differences=differences.differences,
    savings=differences.savings,
    stored=Path(__file__).parent / "study",
    analyse=breakdown.analyse,
)
