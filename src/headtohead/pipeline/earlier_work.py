"""Notes that earlier releases didn't keep, taken from their files before the pipeline replaces those."""

from headtohead.baselines.outside.tying import tie_scored_answers
from headtohead.experiment.workspace import Workspace
from headtohead.pipeline.best.history import note_installed_gold
from headtohead.report.looks import note_earlier_report


def note_earlier_work(workspace: Workspace) -> None:
    """Take each note that is lacking. In a workspace of this release, none is."""
    note_installed_gold(workspace)
    tie_scored_answers(workspace)
    note_earlier_report(workspace)
