"""`dvc repro`, one stage at a time. DVC gives the order, says what is stale, and runs it."""

import json
import subprocess
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path

from headtohead.errors import HeadToHeadError, UserError
from headtohead.orchestration.processes import environment, guarded, module

DVC = module("dvc", "--wait-for-lock")


class Repro:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._stale: set[str] = set()
        self._ran_since_asking = True

    def stages(self) -> dict[str, list[str]]:
        """Each stage with those that it reads from, in the order that `dvc repro` takes."""
        from dvc.exceptions import DvcException
        from dvc.repo import Repo
        from dvc.repo.reproduce import get_active_graph, plan_repro

        try:
            # DVC names stages relative to the current folder.
            with chdir(self.root), Repo() as repo:
                graph = get_active_graph(repo.index.graph)
                order = plan_repro(graph, repo.stage.collect("dvc.yaml"))
                return {stage.addressing: [one.addressing for one in graph[stage]] for stage in order}
        except DvcException as error:
            raise UserError(f"DVC can't read the pipeline in {self.root}: {error}") from None

    def may_be_stale(self, stage: str) -> bool:
        """Ask once the stages before it are through: DVC lists what is stale now, not what will be.

        One answer serves all the stages until another has run. A stage that was listed needs no second
        question, because `run` leaves the last word to DVC.
        """
        if stage not in self._stale and self._ran_since_asking:
            self._stale, self._ran_since_asking = self._status(), False
        return stage in self._stale

    def run(self, stage: str, log: Callable[[str], None]) -> None:
        self._ran_since_asking = True
        errors = []
        with guarded([*DVC, "repro", "--single-item", stage], self.root) as process:
            for line in filter(None, map(str.rstrip, process.stdout or ())):
                if not _is_git_advice(line):
                    log(line)
                if line.lower().startswith("error: "):
                    errors.append(line.split(" ", 1)[1])
            if code := process.wait():
                # The stage's own message comes before DVC's, and says more.
                reason = errors[0] if errors else f"DVC ended with code {code}."
                raise HeadToHeadError(f"The stage {stage} failed: {reason}")

    def _status(self) -> set[str]:
        answer = subprocess.run(
            [*DVC, "status", "--json"],
            cwd=self.root,
            env=environment(),
            capture_output=True,
            encoding="utf-8",
        )
        if answer.returncode:
            raise HeadToHeadError(f"`dvc status` failed: {answer.stderr.strip()}")
        # Warnings may come before the one line of JSON.
        return set(json.loads(answer.stdout.splitlines()[-1]))


def _is_git_advice(line: str) -> bool:
    """What `dvc repro` says once at its end would otherwise follow every stage."""
    return line.startswith(
        ("To track the changes", "\tgit add ", "To enable auto staging", "\tdvc config ", "Use `dvc push`")
    )
