"""What the phrases stage leaves in `data/phrases/STEP/`.

phrases.tsv           every stop phrase: its count in the training split, and its subwords
SPLIT.iob2            `# id = …`, then a subword and its tag on each line, then an empty line
SPLIT.safetensors     the same as `ids`, `tags` and `offsets`, for training
phrases.json          a `PhraseCard`
"""

from pathlib import Path

from pydantic import BaseModel

from headtohead.files import read_json


class PhraseCard(BaseModel):
    number: int
    coverage: float
    """Their share of all n-gram occurrences in the training split."""
    top: list[tuple[str, int]]
    tagged: dict[str, float]
    """By split, the share of tokens that are in a stop phrase."""
    zipf: dict[str, list[tuple[int, int]]]
    """(rank, count) in the training split, for subwords and for phrases."""
    lengths: list[int]
    """The training texts' lengths in subwords, at each percentile from 0 to 100."""


def read_phrase_card(folder: Path) -> PhraseCard:
    return PhraseCard.model_validate(read_json(folder / "phrases.json"))
