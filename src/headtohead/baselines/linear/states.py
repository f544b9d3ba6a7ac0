"""What fine-tuning keeps on disk of an encoder's frozen layers, and where: their output and their weights."""

from pathlib import Path

ROOM = 2**31
"""Bytes. More texts than fit go through the whole encoder each time."""
SUFFIX, WEIGHTS_SUFFIX = ".states", ".weights"


def are_stored(device: str, tokens: float, width: int) -> bool:
    """Say whether the frozen layers' states are stored. A GPU computes them sooner than it reads them."""
    return device == "cpu" and 4 * width * tokens <= ROOM


def files_in(folder: Path) -> list[Path]:
    """Return the files of stored states, including any that a killed process has left half written."""
    return sorted(folder.rglob(f"*{SUFFIX}*"))


def weights_file(store: Path, layers: int) -> Path:
    """Return the file that holds the embedding tables and so many frozen layers, to which the models link."""
    return store / f"first-{layers}-layers{WEIGHTS_SUFFIX}"


def weights_in(folder: Path) -> list[Path]:
    """Return the files of frozen weights. Each model has a link of its own, and stays whole without them."""
    return sorted(folder.rglob(f"*{WEIGHTS_SUFFIX}*"))
