"""Which data sets an earlier release prepared, and so must keep the near copies that it found.

Those releases cut words at their vowel signs. Finding the copies anew would move rows and retrain every run.
"""

from pathlib import Path

from ruamel.yaml import YAML

from headtohead.experiment.scaffold.template import TEMPLATE
from headtohead.files import read_json, write_json

LISTED = "stages/.earlier-datasets.json"
LISTED_IN_CHECKOUT = "data/.earlier-datasets.json"
"""The same for our repository, where running the pipeline must leave git clean."""


def earlier_datasets(root: Path) -> list[str]:
    """Return the names of those data sets. Until they are noted, they are all that DVC has prepared."""
    return read_json(_list(root))["datasets"] if _list(root).exists() else _prepared_so_far(root)


def note_earlier_datasets(root: Path) -> None:
    """Write their names down, unless that is done. It must be, before this release prepares a data set."""
    if not _list(root).exists():
        write_json(_list(root), {"datasets": _prepared_so_far(root)})


def _list(root: Path) -> Path:
    return root / (LISTED_IN_CHECKOUT if root == TEMPLATE else LISTED)


def _prepared_so_far(root: Path) -> list[str]:
    lock = root / "dvc.lock"
    recorded = YAML(typ="safe").load(lock) if lock.exists() else None
    stages = (recorded or {}).get("stages") or {}
    return sorted(stage.removeprefix("prepare@") for stage in stages if stage.startswith("prepare@"))
