"""Score an epoch on dev. This is apart from the threshold search, so that editing that retrains nothing."""

from typing import Any

from numpy.typing import NDArray

from headtohead.data.prepared import Marks
from headtohead.scoring.decision import HIGHEST, Decision
from headtohead.scoring.multilabel import count
from headtohead.scoring.task import Task
from headtohead.scoring.tuning import tune

THRESHOLD = 0.5


def epoch_score(task: Task, outputs: dict[str, NDArray[Any]], gold: Marks) -> float:
    """Return the main metric of a network's outputs on dev, by which its epoch is chosen.

    A method's own rule has no say, so that methods which only decide differently share a training. A metric
    that the user asks for is taken after tuning: untuned, a rare label may score 0 in every epoch.
    """
    scores = outputs["scores"]
    if "generated" in outputs:
        given = outputs["generated"]
    elif task.usual:
        given = tune(task, scores, gold).apply(outputs)
    elif task.one_label:
        given = Decision(rule=HIGHEST).apply(outputs)
    else:
        given = scores > THRESHOLD
    return float(task.main_score(count(gold, given)))
