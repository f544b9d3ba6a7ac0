"""Train the runs of this pack. It needs no network and no DVC. The same command goes on after a stop."""

import argparse
import subprocess
import sys
from pathlib import Path

PACK = Path(__file__).resolve().parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="runs at a time (default: 1)")
    parser.add_argument("--results", type=Path, default=PACK / "results", metavar="DIR", help="a file a run")
    asked = parser.parse_args()
    if (wheels := list(PACK.glob("wheels/*.whl"))) and not any(PACK.glob("site/*.dist-info")):
        install = ["pip", "install", "--quiet", "--no-index", "--no-deps", "--no-compile", "--target"]
        subprocess.run([sys.executable, "-m", *install, PACK / "site", *wheels], check=True)
    sys.path = [str(PACK / "site"), *sys.path, str(PACK / "workspace")]

    from headtohead.errors import reported
    from headtohead.packing.working import work

    with reported():
        whole = work(PACK, asked.results.resolve(), max(asked.jobs, 1))
    print(f"Take {asked.results} home, and in the workspace run: headtohead merge {asked.results.name}")
    sys.exit(0 if whole else 1)


if __name__ == "__main__":
    main()
