"""Read CMRC2018. Its test file is hidden, so the public dev file takes that place."""

from pathlib import Path

import pandas as pd

from headtohead.data.corpus import Corpus
from headtohead.data.json_values import read_values
from headtohead.data.squad import Squad, read_squad


def _read(path: Path) -> Squad:
    _, content = next(read_values(path))
    return read_squad(content, path)


def read(path: Path) -> Corpus:
    files = {"training": _read(path), "dev": _read(path.with_name("cmrc2018_dev.json"))}
    notes = [
        f"In the {name} file, {squad.repaired + squad.unrepaired:,} offsets miss their answer. "
        f"{squad.repaired:,} were repaired, and {squad.unrepaired:,} answers are not in their passage."
        for name, squad in files.items()
    ]
    return Corpus(pd.DataFrame(files["training"].records), pd.DataFrame(files["dev"].records), notes=notes)
