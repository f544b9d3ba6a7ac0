"""When the output of an encoder's frozen layers is kept on disk, and where."""

from pathlib import Path

ROOM = 2**31
"""Bytes. More texts than fit go through the whole encoder each time."""
SUFFIX = ".states"


def are_stored(device: str, tokens: float, width: int) -> bool:
    """Say whether the frozen layers' states are stored. A GPU computes them sooner than it reads them."""
    return device == "cpu" and 4 * width * tokens <= ROOM


def files_in(folder: Path) -> list[Path]:
    """Return the files of stored states, including any that a killed process has left half written."""
    return sorted(folder.rglob(f"*{SUFFIX}*"))
