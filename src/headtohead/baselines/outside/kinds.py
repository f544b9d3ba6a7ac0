"""The kinds for what the user already has. They are scored beside the rest, and leave no model."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from headtohead.experiment.code import Part, of_estimator
from headtohead.experiment.settings.kind import Kind
from headtohead.files import sha256_of

if TYPE_CHECKING:
    from headtohead.experiment.settings.experiment import Experiment
    from headtohead.experiment.workspace import Workspace


class Answers(Kind):
    """A file of predictions for the data set's rows."""

    tasks: ClassVar = ("multilabel", "classify", "qa")
    trainer: ClassVar = Part("headtohead.baselines.outside.answers")
    libraries: ClassVar = ("clevercsv", "openpyxl", "pyarrow")
    deterministic = True
    is_outside = True
    must_run = True

    path: str = Field(min_length=1)
    column: str | None = None

    def outside_digest(self, root: Path) -> str | None:
        from headtohead.data.text import first_bytes

        first_bytes(root / self.path)  # This says why, if the file can't be read.
        return sha256_of(root / self.path)

    def input_files(self, workspace: "Workspace", dataset: str) -> list[str]:
        ties = workspace.ties(dataset, self.path, self.column)
        return [self.path, os.path.relpath(ties, workspace.root)] if ties.exists() else [self.path]

    def describe(self, experiment: "Experiment") -> str:
        return "predictions that were made elsewhere"


class Estimator(Kind):
    """A scikit-learn estimator, as `module:object`. The module is installed, or lies in `folder`."""

    tasks: ClassVar = ("multilabel", "classify")
    trainer: ClassVar = Part("headtohead.baselines.outside.estimator", "3")
    deterministic = True
    is_outside = True

    estimator: str = Field(pattern=r"^[\w.]+:\w+$")
    folder: str = "."

    def outside_digest(self, root: Path) -> str | None:
        return of_estimator(self.estimator, root / self.folder)

    @property
    def imports(self) -> dict[str, str]:
        return {self.estimator.partition(":")[0]: self.folder}

    def describe(self, experiment: "Experiment") -> str:
        return f"your estimator {self.estimator}, fitted on the same rows"
