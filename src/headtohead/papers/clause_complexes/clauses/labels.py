"""What the clauses and parser stages leave.

data/clauses/STEP/
  silver-train.jsonl …   a file for each source and split, and the same in notation as .txt
  labels.json            a `LabelsCard`
parsers/STEP/
  encoder/, head.safetensors
  parser.json            a `ParserCard`
"""

from pathlib import Path

from pydantic import BaseModel

from headtohead.errors import UserError
from headtohead.files import read_json, read_jsonl
from headtohead.papers.clause_complexes.clauses.passage import Passage, Source
from headtohead.papers.clause_complexes.clauses.records import from_record
from headtohead.papers.clause_complexes.clauses.scoring import Tally

Scores = dict[Source, dict[str, Tally]]
"""Scores by the source of the held-out labels. Against silver labels they are agreement, not accuracy."""

SCORED_ON = {Source.TREEBANK: "test", Source.CORPUS: "test", Source.SILVER: "dev"}


class LabelsCard(BaseModel):
    repeats: dict[Source, int]
    """The sources that are learned from, and how often in an epoch."""
    clauses: dict[Source, int]
    """How many labelled clauses each source has to learn from."""
    labeller: Scores
    """How the rules that make the silver labels score on the other sources."""


class ParserCard(BaseModel):
    sample: bool
    max_length: int
    seconds: float
    scores: Scores


def read_labels_card(folder: Path) -> LabelsCard:
    return LabelsCard.model_validate(read_json(folder / "labels.json"))


def read_parser_card(folder: Path) -> ParserCard:
    if not (folder / "parser.json").is_file():
        raise UserError(
            f"{folder} holds no clause parser. Name a folder in a workspace's parsers/, "
            "which `headtohead train-parser` makes."
        )
    return ParserCard.model_validate(read_json(folder / "parser.json"))


def passages_in(folder: Path, source: Source, split: str) -> list[Passage]:
    path = folder / f"{source}-{split}.jsonl"
    return list(map(from_record, read_jsonl(path))) if path.exists() else []


def training_passages(folder: Path) -> list[Passage]:
    """Return the passages of an epoch, each as often as its source is repeated."""
    passages = []
    for source, times in read_labels_card(folder).repeats.items():
        passages += passages_in(folder, source, "train") * times
    return passages
