"""SentencePiece vocabularies, with frequent phrases as single tokens."""
