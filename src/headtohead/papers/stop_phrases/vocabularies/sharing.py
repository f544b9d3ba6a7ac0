"""Keep what only one text has out of a vocabulary. It may be a name or a card number.

With room to spare, SentencePiece makes pieces of all that it has seen, even once.
"""

from collections.abc import Iterable, Sequence

from sentencepiece import SentencePieceProcessor

from headtohead.nn.encoders.tokens import Tokenized
from headtohead.papers.stop_phrases.phrases.counting import Phrase

BETWEEN_TEXTS = "\0"
"""No piece has this character, and no text has the token with its number, which is the padding."""
PIECE_TAG = 0x0A
"""A saved model starts with its pieces, in order. Each is this byte, one for its length, and the rest."""


class _Corpus:
    """Texts that can be searched."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.joined = "".join(text + BETWEEN_TEXTS for text in texts)

    def two_texts_have(self, part: str) -> bool:
        first = self.joined.find(part)
        if first < 0:
            return False
        end_of_its_text = self.joined.index(BETWEEN_TEXTS, first)
        return self.joined.find(part, end_of_its_text) >= 0


def with_shared_pieces(model: bytes, texts: list[str]) -> bytes:
    """Return a saved model without the pieces that fewer than two of the texts have.

    It still reads any text. The parts of a shared piece are shared too, so BPE can still merge them, and a
    character that has lost its piece is spelt in bytes.
    """
    processor = SentencePieceProcessor(model_proto=model)
    corpus = _Corpus(text.replace(BETWEEN_TEXTS, " ") for text in processor.normalize(texts))
    kept, start = [], 0
    for number in range(processor.get_piece_size()):
        assert model[start] == PIECE_TAG and model[start + 1] < 128
        end = start + 2 + model[start + 1]
        is_special = processor.is_control(number) or processor.is_unknown(number) or processor.is_byte(number)
        if is_special or corpus.two_texts_have(processor.id_to_piece(number)):
            kept.append(model[start:end])
        start = end
    return b"".join([*kept, model[start:]])


def shared_phrases(phrases: Sequence[Phrase], texts: Tokenized) -> list[Phrase]:
    """Return the phrases that at least two of the texts have."""

    def spelt(ids: Iterable[int]) -> str:
        return "".join(map(chr, ids))

    corpus = _Corpus(spelt(texts[row].tolist()) for row in range(len(texts)))
    return [phrase for phrase in phrases if corpus.two_texts_have(spelt(phrase))]
