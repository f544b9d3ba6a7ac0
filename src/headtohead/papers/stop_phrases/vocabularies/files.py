"""What the tokenizers stage leaves in `data/tokenizers/STEP/`.

sentencepiece.model, merged.json    the tokenizer
phrases.txt                         the merged phrases, to read
vocabulary.json                     a `VocabularyCard`
"""

from pathlib import Path

from pydantic import BaseModel

from headtohead.files import read_json


class VocabularyCard(BaseModel):
    pieces: int
    phrases: int
    shortfall: str
    """Empty if the vocabulary has the size that was asked for."""


def read_vocabulary_card(folder: Path) -> VocabularyCard:
    return VocabularyCard.model_validate(read_json(folder / "vocabulary.json"))
