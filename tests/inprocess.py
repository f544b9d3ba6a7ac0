"""The pipeline's stages in this process, for tests that have no question for DVC."""

import sys
from contextlib import chdir

from headtohead import stages
from headtohead.experiment.outcomes import outcomes
from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.workspace import Workspace


def reproduce(folder, last="evaluate"):
    params, path = Experiment.read(folder).params, list(sys.path)
    work = {
        "check": [()],
        **{stage: zip(params.datasets) for stage in ("download", "prepare")},
        "encoders": [()],
        "plan": [()],
        **{stage: zip(names) for stage, names in params.steps.items()},
        **{stage: zip(params.runs) for stage in ("train", "thresholds", "evaluate")},
        "best": [()],
        "report": [()],
        "track": [()],
    }
    with chdir(folder):
        try:
            for stage in list(work)[: list(work).index(last) + 1]:
                for arguments in work[stage]:
                    getattr(stages, stage)(*arguments)
            return {one.name: one for one in outcomes(Workspace(folder))}
        finally:
            sys.path[:] = path
