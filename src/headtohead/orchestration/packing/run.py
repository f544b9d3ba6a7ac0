"""Train the runs of this pack. It needs no network and no DVC. The same command goes on after a stop."""

# Until it has checked the version of Python, this script must also run in an old one.

import argparse
import json
import os
import sys
from pathlib import Path

PACK = Path(__file__).resolve().parent
OLDEST_PYTHON = (3, 11)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="runs at a time (default: 1)")
    parser.add_argument(
        "--results",
        type=Path,
        default=PACK / "results",
        metavar="DIR",
        help="where each run's file is written",
    )
    parser.add_argument("--check", action="store_true", help="only check that this machine can do the jobs")
    asked = parser.parse_args()
    set_up_imports()

    from headtohead import startup
    from headtohead.errors import reported
    from headtohead.orchestration.packing.checking import check
    from headtohead.orchestration.packing.working import work

    startup.no_telemetry()
    startup.quicken()
    with reported():
        check(PACK, asked.results.resolve())
        if asked.check:
            return
        whole = work(PACK, asked.results.resolve(), max(asked.jobs, 1))
    print(f"Take {asked.results} home, and in the workspace run: headtohead merge {asked.results.name}")
    sys.exit(0 if whole else 1)


def set_up_imports() -> None:
    """Put our code, the user's, and the libraries that this machine lacks on `sys.path`, or say why not."""
    if sys.version_info < OLDEST_PYTHON:
        version = sys.version.split()[0]
        sys.exit(f"error: This pack needs Python 3.11 or later, and {sys.executable} is {version}.")
    # The list of jobs comes last in the archive.
    if not (PACK / "jobs.json").exists():
        sys.exit("error: This pack is not whole. Copy all its parts again, and unpack them together.")
    manifest = json.loads((PACK / "jobs.json").read_text(encoding="utf-8"))
    sys.path.insert(0, str(PACK / "site"))

    import install  # type: ignore[import-not-found]

    try:
        libraries = install.install(PACK, manifest["requirements"])
    except (install.Lacking, OSError) as error:
        sys.exit(f"error: {error}")
    ours = [*libraries, str(PACK / install.UNPACKED), str(PACK / "site")]
    # The workspace is last, so that none of its folders hides a library.
    sys.path = [*ours, *sys.path, str(PACK / manifest["workspace"])]
    # The workers start in the pack's folder, whose own path may hold a colon.
    for_workers = [os.path.relpath(folder, PACK) for folder in ours]
    if os.environ.get("PYTHONPATH"):
        for_workers += map(os.path.abspath, os.environ["PYTHONPATH"].split(os.pathsep))
    os.environ["PYTHONPATH"] = os.pathsep.join(for_workers)


if __name__ == "__main__":
    main()
