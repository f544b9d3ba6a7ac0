"""Times and sizes, written shortly."""


def duration(seconds: float) -> str:
    """Write a time in seconds, minutes or hours, as in "45 s" or "2.5 h"."""
    if seconds >= 90 * 60:
        return f"{short_number(seconds / 3600)} h"
    if seconds >= 90:
        return f"{short_number(seconds / 60)} min"
    return f"{short_number(seconds)} s"


def short_number(value: float) -> str:
    """Write a number with one decimal if it is below ten, and otherwise with none."""
    return f"{value:.1f}" if value < 9.95 else f"{value:.0f}"
