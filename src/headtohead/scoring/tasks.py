"""The tasks. Each is one class, and the rest of the code asks it what it needs to know."""

import inspect

from headtohead.class_sources import names_a_class
from headtohead.consent import import_class
from headtohead.errors import UserError, suggest
from headtohead.scoring import classify, multilabel, qa
from headtohead.scoring.task import Task

TASKS: dict[str, Task] = {task.name: task for task in (multilabel.TASK, classify.TASK, qa.TASK)}


def get_task(name: str) -> Task:
    """Return one of our tasks by its name, or import the user's own, given as `package.module:Class`."""
    if name in TASKS:
        return TASKS[name]
    if not names_a_class(name):
        raise UserError(f"There is no task '{name}'. {suggest(name, TASKS)}")
    found = import_class(name)
    if not (isinstance(found, type) and issubclass(found, Task)):
        raise UserError(f"{name} should be a subclass of headtohead.Task.")
    lacking = [key for key in ("metrics", "outputs") if not hasattr(found, key)]
    if lacking or inspect.isabstract(found):
        raise UserError(f"{name} needs {', '.join([*lacking, *sorted(found.__abstractmethods__)])}.")
    if "score" not in found.outputs and not found.has_labels:
        raise UserError(f"{name} needs a `score` among its `outputs`, which says how sure an answer is.")
    task = found()
    task.name = name
    return task
