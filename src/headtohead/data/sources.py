"""The data sets that a workspace can name. Each paper lists its own, and this module finds them by name."""

from pkgutil import resolve_name

from headtohead.data.corpus import DataSource

__all__ = ["SOURCES", "DataSource", "sample_words"]

REGISTERED = (
    "headtohead.papers.case_factors.sources:SOURCES",
    "headtohead.papers.stop_phrases.sources:SOURCES",
    "headtohead.papers.clause_complexes.sources:SOURCES",
)
"""Add a new paper at the end, since this order is also that of the sample encoder's vocabulary."""

SOURCES: dict[str, DataSource] = {
    name: source for listed in REGISTERED for name, source in resolve_name(listed).items()
}


def sample_words() -> list[str]:
    """Return every word and character that the made-up samples can have, each once."""
    words = []
    for source in SOURCES.values():
        if source.sample:
            words += resolve_name(source.words)()
    return list(dict.fromkeys(words))
