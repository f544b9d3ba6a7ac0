"""Train a vocabulary on the training split. The paper counts its phrases on the test split, which leaks."""

import io
from pathlib import Path

from sentencepiece import SentencePieceTrainer

from headtohead.console import warn
from headtohead.data.groups import distinct_rows
from headtohead.data.prepared import Prepared
from headtohead.errors import UserError
from headtohead.experiment.plan import StepPlan
from headtohead.files import write_json, write_text
from headtohead.nn.encoders.tokens import Tokenized
from headtohead.papers.stop_phrases.phrases.counting import Counts
from headtohead.papers.stop_phrases.settings import Vocabulary
from headtohead.papers.stop_phrases.vocabularies.files import VocabularyCard
from headtohead.papers.stop_phrases.vocabularies.pieces import PAD, SUMMARY, UNKNOWN, Pieces
from headtohead.papers.stop_phrases.vocabularies.sharing import shared_phrases, with_shared_pieces

LONGEST_PART = 4000
"""Characters. SentencePiece skips a long line, and its BPE can't hold one of more than 65,535."""
BYTES = 256
LONGEST_PIECE = 16
"""Characters, as by default. So a piece spans about three words at most. Merged phrases may be longer."""


def train_pieces(texts: list[str], settings: Vocabulary, *, shared_only: bool = False) -> Pieces:
    """Train the vocabulary. With `shared_only`, it keeps no piece or phrase that only one text has."""
    model = io.BytesIO()
    parts = (text[at : at + LONGEST_PART] for text in texts for at in range(0, len(text), LONGEST_PART))
    try:
        SentencePieceTrainer.train(
            sentence_iterator=parts,
            model_writer=model,
            model_type=settings.kind,
            vocab_size=settings.size,
            hard_vocab_limit=False,
            split_by_whitespace=not settings.across_words,
            # With no unknown character, decoding gives back the normalised text.
            byte_fallback=True,
            normalization_rule_name="nmt_nfkc_cf",
            max_sentencepiece_length=LONGEST_PIECE,
            max_sentence_length=4 * LONGEST_PART,
            pad_id=PAD,
            unk_id=UNKNOWN,
            bos_id=SUMMARY,
            eos_id=-1,
            num_threads=1,  # Its sums, and so its pieces, would depend on the number.
            minloglevel=2,
        )
    except RuntimeError as error:
        raise UserError(
            f"SentencePiece can't make {settings.size:,} pieces of this training text. "
            f"They must cover its characters and {BYTES} bytes. It says: {str(error).rpartition('] ')[2]}"
        ) from None
    saved = model.getvalue()
    if shared_only:
        texts = [texts[row] for row in distinct_rows(texts)]
        saved = with_shared_pieces(saved, texts)
    pieces = Pieces(saved)
    if not settings.phrases:
        return pieces
    whole = Tokenized.whole(texts, pieces)
    counts = Counts(whole.ids, whole.offsets, 2, settings.longest)
    phrases = counts.phrases(counts.ranked(min(settings.phrases, len(counts.repeated))))
    return Pieces(saved, shared_phrases(phrases, whole) if shared_only else phrases)


def make(plan: StepPlan, data: Prepared, encoder: Path | None, folder: Path) -> None:
    settings = plan.settings
    assert isinstance(settings, Vocabulary)
    pieces = train_pieces(list(data.texts("train")), settings, shared_only=plan.shared_terms_only)
    sizes = {
        "pieces": (pieces.first_phrase, settings.size),
        "phrases": (len(pieces.phrases), settings.phrases),
    }
    lowered = [f"{made:,} {what} of {asked:,}" for what, (made, asked) in sizes.items() if made < asked]
    shortfall = f"the training text gives only {' and '.join(lowered)}" if lowered else ""
    if shortfall:
        warn(f"The vocabulary is smaller than asked for: {shortfall}.")
    pieces.save(folder)
    spelled = (" ".join(pieces.processor.id_to_piece(phrase)) for phrase in pieces.phrases)
    write_text(folder / "phrases.txt", "".join(f"{phrase}\n" for phrase in spelled))
    card = VocabularyCard(pieces=pieces.first_phrase, phrases=len(pieces.phrases), shortfall=shortfall)
    write_json(folder / "vocabulary.json", card.model_dump())
