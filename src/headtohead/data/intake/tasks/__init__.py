"""How a user's file gives each task's answers. The rest of `intake` asks these classes, and knows no task.

A task's scoring lies in a higher package, under the same name.
"""

from headtohead.class_sources import names_a_class
from headtohead.data.intake.tasks.base import TaskIntake
from headtohead.data.intake.tasks.labelled import CLASSIFY, MULTILABEL, LabelIntake
from headtohead.data.intake.tasks.own import OwnIntake
from headtohead.data.intake.tasks.qa import QA

INTAKES = {intake.name: intake for intake in (MULTILABEL, CLASSIFY, QA)}


def intake_of(task: str | None) -> TaskIntake:
    """Return how the named task is read. If none is named, the file's labels will show which it is."""
    if task is None:
        return LabelIntake()
    return OwnIntake(task) if names_a_class(task) else INTAKES[task]
