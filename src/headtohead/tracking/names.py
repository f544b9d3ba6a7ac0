"""Labels as parts of MLflow's metric names."""

import re
from collections import Counter
from collections.abc import Mapping

from headtohead.files import digest

LONGEST = 100
"""MLflow allows 250 characters in a whole name."""


def label_keys(labels: Mapping[str, str]) -> dict[str, str]:
    """For each label's code, its code and name in the characters that MLflow allows. No two are alike."""
    plain = {code: _legal(code if name == code else f"{code} {name}") for code, name in labels.items()}
    # MySQL and SQL Server don't tell upper from lower case.
    uses = Counter(key.casefold() for key in plain.values())
    # `_legal` leaves no full stop, so a name with a digest can't be another's without one.
    return {
        code: key if uses[key.casefold()] == 1 else f"{key}.{digest(code)[:8]}" for code, key in plain.items()
    }


def _legal(text: str) -> str:
    return re.sub(r"[^\w\- ]+", "_", text)[:LONGEST].strip() or "_"
