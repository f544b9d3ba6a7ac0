"""The track stage."""

from headtohead.pipeline.outcomes import outcomes
from headtohead.workspace import Workspace


def track(workspace: Workspace) -> None:
    for one in outcomes(workspace):
        print(one.name, one.status, one.result.scores["average"] if one.result else one.reason)
