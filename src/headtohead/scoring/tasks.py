"""The tasks. Each is one module, and the rest of the code asks its `Task` what it needs to know."""

from headtohead.errors import UserError, suggest
from headtohead.scoring import classify, multilabel, qa
from headtohead.scoring.task import Task

TASKS = {task.name: task for task in (multilabel.TASK, classify.TASK, qa.TASK)}


def get_task(name: str) -> Task:
    if name in TASKS:
        return TASKS[name]
    raise UserError(f"There is no task '{name}'. {suggest(name, TASKS)}")
