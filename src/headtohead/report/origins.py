"""The sentences that mark figures as made up, or as not the user's own."""

MADE_UP = "Made-up sample data: these scores say nothing about the methods."
PRECOMPUTED = "Precomputed: these are headtohead's own runs, not yours and not the papers'."


def origin_notes(*, sample: bool, precomputed: bool) -> list[str]:
    """Return the sentences that mark figures as made up, or as not the user's own."""
    notes = []
    if sample:
        notes.append(MADE_UP)
    if precomputed:
        notes.append(PRECOMPUTED)
    return notes
