"""The papers, by the names of their studies."""

from headtohead.papers.case_factors.paper import PAPER as CASE_FACTORS
from headtohead.papers.clause_complexes.paper import PAPER as CLAUSE_COMPLEXES
from headtohead.papers.stop_phrases.paper import PAPER as STOP_PHRASES

PAPERS = {paper.name: paper for paper in (CASE_FACTORS, CLAUSE_COMPLEXES, STOP_PHRASES)}
