"""The summary that the report stage made, for MLflow, the terminal and Prefect to show as well."""

from headtohead.experiment.outcomes import Outcome, outcome_of, read_result
from headtohead.experiment.workspace import Workspace
from headtohead.pipeline.staleness import runs_reported_done
from headtohead.report.summary import Summary, summarise


def reported_summary(workspace: Workspace) -> Summary:
    """Return today's summary, without making the plans and the bootstrap again for what the report has done.

    A method's code, encoder or files may have changed since the report. Its runs on a data set share all of
    those, so the first is checked afresh, and vouches for the others.
    """
    done, checked_methods = runs_reported_done(workspace), set()
    found = []
    for name, run in workspace.experiment.params.runs.items():
        if name in done and (run.dataset, run.method) in checked_methods:
            outcome = Outcome(name, run, "done", result=read_result(workspace, name))
        else:
            outcome = outcome_of(workspace, name)
            if name in done and outcome.status == "done":
                checked_methods.add((run.dataset, run.method))
        found.append(outcome)
    return summarise(workspace, found)
