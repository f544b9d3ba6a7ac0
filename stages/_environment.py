"""Every stage imports headtohead through here, so that the wrong Python gets one plain message."""

import sys
from importlib.util import find_spec

if not all(find_spec(name) for name in ("headtohead", "dvc", "torch")):
    sys.stderr.write(
        f"error: this stage was started by {sys.executable}, where headtohead is not installed.\n"
        "Activate the environment that has it (after `make run`: `. .venv/bin/activate`), then try again.\n"
    )
    sys.exit(2)

from headtohead import stages

__all__ = ["stages"]
