"""Where things lie in a workspace. dvc.yaml names the same paths."""

import sys
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from headtohead.files import digest

if TYPE_CHECKING:
    from headtohead.data.prepared import Prepared
    from headtohead.experiment.settings.experiment import Experiment


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.state = self.root / ".headtohead"
        """Bookkeeping that belongs to this copy of the workspace alone."""
        self.encoders = self.root / "encoders"
        self.embeddings = self.state / "embeddings"
        self.reports = self.root / "reports"

    @cached_property
    def experiment(self) -> "Experiment":
        from headtohead.experiment.settings.experiment import Experiment

        return Experiment.read(self.root)

    def raw(self, dataset: str) -> Path:
        return self.root / "data" / "raw" / dataset

    def prepared(self, dataset: str) -> Path:
        return self.root / "data" / "prepared" / dataset

    def folds(self, dataset: str) -> Path:
        return self.root / "folds" / f"{dataset}.json"

    def ties(self, dataset: str, path: str, column: str | None) -> Path:
        """Return the file that notes which texts a file of outside answers was for."""
        return self.root / "ties" / f"{dataset}-{digest([path, column])}.json"

    def data(self, run: str) -> "Prepared":
        """Return the run's data set or, with folds, the run's own fold of it."""
        from headtohead.data.prepared import Prepared

        line = self.experiment.params.runs[run]
        return Prepared(self.prepared(line.dataset), line.seed)

    def treebank(self, name: str) -> Path:
        return self.root / "data" / "treebanks" / name

    def trained(self, run: str) -> Path:
        return self.root / "trained" / run

    def decision(self, run: str) -> Path:
        return self.root / "decisions" / f"{run}.json"

    def results(self, run: str) -> Path:
        return self.root / "results" / run

    def model(self, run: str) -> Path:
        return self.root / "models" / run

    def code(self, stage: str) -> Path:
        return self.state / "code" / f"{stage}.json"

    def plan(self, run: str) -> Path:
        return self.state / "plan" / f"{run}.json"

    def step_plan(self, stage: str, name: str) -> Path:
        return self.state / "plan" / stage / f"{name}.json"

    def checkpoints(self, run: str) -> Path:
        return self.state / "checkpoints" / run

    def trials(self, name: str) -> Path:
        """Return the folder that holds a step's checkpoints and finished trials until the step is done."""
        return self.state / "trials" / name

    def finished(self, run: str) -> Path:
        """Links to a training's outputs, kept until DVC has recorded them."""
        return self.state / "finished" / run

    def failure(self, output: Path) -> Path:
        """Why the stage that should have made `output` didn't."""
        return self.state / "failures" / f"{output.relative_to(self.root)}.json"


def see_own_classes(workspace: Workspace) -> None:
    """Let this process find the modules in the workspace, where a class of the user's own may lie.

    The workspace comes last on the path, so that none of its folders hides a library.
    """
    if str(workspace.root) not in sys.path:
        sys.path.append(str(workspace.root))
