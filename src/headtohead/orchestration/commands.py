"""Run a stage's commands inside a worker."""

import os
import runpy
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from headtohead.experiment.scaffold.template import TEMPLATE

SHELL_SIGNS = "$`|&;<>*?~(\n"
WITHOUT_STARTUP_FILES = {"bash": ["--norc"], "zsh": ["--no-rcs"], "fish": ["--no-config"]}


def run_command(command: str, folder: Path, variables: dict[str, str], threads: int | None = None) -> None:
    """Run one command of dvc.yaml in `folder`, and raise if it fails.

    A script of ours runs in this very process, which has its libraries loaded already. Any other command goes
    to the shell, as it would under DVC. `threads` is the most that PyTorch may use in a script of ours.
    """
    os.environ.update(variables)
    with chdir(folder):
        if words := _call_of_our_script(command):
            with _at_most(threads):
                _run_script(words)
            return
        shell = os.environ.get("SHELL") or "/bin/sh"
        options = WITHOUT_STARTUP_FILES.get(Path(shell).name, [])
        if code := subprocess.run([shell, *options, "-c", command]).returncode:
            raise SystemExit(code)


def _call_of_our_script(command: str) -> list[str] | None:
    """Return the script and its arguments, if the command only calls an unedited script of `stages/`."""
    if not command.startswith("python3 stages/") or any(sign in command for sign in SHELL_SIGNS):
        return None
    words = shlex.split(command)[1:]
    script, shipped = Path(words[0]), TEMPLATE / words[0]
    if script.is_file() and shipped.is_file() and script.read_bytes() == shipped.read_bytes():
        return words
    return None


def _run_script(words: list[str]) -> None:
    path = list(sys.path)
    sys.argv = words
    sys.path.insert(0, str(Path("stages").resolve()))
    try:
        runpy.run_path(words[0], run_name="__main__")
    finally:
        sys.path[:] = path


@contextmanager
def _at_most(threads: int | None) -> Iterator[None]:
    """Limit PyTorch's threads for the length of the block."""
    if threads is None:
        yield
        return
    import torch

    usual = torch.get_num_threads()
    torch.set_num_threads(min(threads, usual))
    try:
        yield
    finally:
        torch.set_num_threads(usual)
