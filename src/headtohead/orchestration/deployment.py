"""`python -m headtohead.orchestration.deployment`: serve the flow of the workspace in this folder."""

import sys
from importlib import import_module
from pathlib import Path

from headtohead.orchestration.servers import DEPLOYMENT


def serve(root: Path) -> None:
    # Imported by name, since Prefect pickles the flow for the process that runs it.
    sys.path.append(str(root / "flows"))
    import_module("pipeline").pipeline.serve(
        DEPLOYMENT,
        description=f"Does what `dvc repro` does in `{root}`.",
        limit=1,
        pause_on_shutdown=False,
        print_starting_message=False,
    )


if __name__ == "__main__":
    serve(Path.cwd())
