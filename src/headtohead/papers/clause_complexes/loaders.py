"""Read CMRC2018. Its test file is hidden, so the public dev file takes that place."""

from pathlib import Path

import pandas as pd

from headtohead.data.corpus import Corpus
from headtohead.data.json_values import read_values
from headtohead.data.squad import Squad, read_squad
from headtohead.files import read_jsonl


def _read(path: Path) -> Squad:
    _, content = next(read_values(path))
    return read_squad(content, path)


def read(path: Path) -> Corpus:
    """Read the training file and the dev file beside it, and note how many offsets were mended."""
    files = {"training": _read(path), "dev": _read(path.with_name("cmrc2018_dev.json"))}
    notes = [
        f"In the {name} file, {squad.repaired + squad.unrepaired:,} offsets miss their answer. "
        f"{squad.repaired:,} were repaired, and {squad.unrepaired:,} answers are not in their passage."
        for name, squad in files.items()
    ]
    return Corpus(pd.DataFrame(files["training"].records), pd.DataFrame(files["dev"].records), notes=notes)


def read_sample(path: Path) -> Corpus:
    """Read the made-up questions, which are records already."""
    return Corpus(pd.DataFrame(read_jsonl(path)))
