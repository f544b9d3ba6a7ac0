"""When a model says "I don't know": it is too unsure of its answer, or the text is unlike all its classes.

`predict`, the served model and an export's script all abstain by this code. An export has a copy of the file,
so it imports only the standard library.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypedDict

SUREST = 1e-6
"""A score counts as no nearer to 0 or 1 than this. Beyond it, runtimes round too differently."""

Prediction = Mapping[str, Any]


class Cuts(TypedDict):
    """What a model's held-out rows have taught about abstaining."""

    accuracies: list[tuple[float, float]]
    """Confidences, each with the accuracy in percent that the answers from there up safely reach."""
    usual_scores: list[float]
    """Each label's mean score. It is empty if the model takes no text for unfamiliar."""
    least_familiarity: float


def confidence_of(prediction: Prediction) -> float:
    """Return the model's probability that its whole answer is right."""
    if "scores" not in prediction:
        return prediction["score"]
    if "label" in prediction:
        return prediction["scores"][prediction["label"]]
    given = set(prediction["labels"])
    return math.prod(score if label in given else 1 - score for label, score in prediction["scores"].items())


def familiarity_of(prediction: Prediction, usual_scores: Sequence[float]) -> float:
    """Return how strongly the text speaks for any one label, in log odds. Near 0, it speaks for none.

    A label's evidence is how far its score has risen above its usual one. Where a text has one label, the
    scores sum to 1, and the strongest evidence is measured from the mean evidence. That undoes the softmax,
    which makes a favourite of the least bad label however little speaks for it.
    """
    one_label = "label" in prediction

    def log_odds(scores: Iterable[float]) -> list[float]:
        clipped = (min(max(score, SUREST), 1 - SUREST) for score in scores)
        return [math.log(score if one_label else score / (1 - score)) for score in clipped]

    pairs = zip(log_odds(prediction["scores"].values()), log_odds(usual_scores), strict=True)
    evidence = [own - usual for own, usual in pairs]
    return max(evidence) - sum(evidence) / len(evidence) if one_label else max(evidence)


def least_confidence(cuts: Cuts | None, min_accuracy: float) -> float:
    """Return the lowest confidence at which the answers reach this accuracy. It is infinite if none does."""
    if not 1 <= min_accuracy <= 100:
        raise ValueError(f"The least accuracy is {min_accuracy:g}. Give it in percent, such as 95.")
    if not cuts:
        raise ValueError(
            "This model has no record of its accuracy on held-out rows, so it can't abstain. "
            "Use models/best, after `dvc repro` or `headtohead compare`."
        )
    enough = (confidence for confidence, accuracy in cuts["accuracies"] if accuracy >= min_accuracy)
    return min(enough, default=math.inf)


def abstainer(cuts: Cuts | None, min_accuracy: float) -> Callable[[Prediction], dict[str, Any]]:
    """Return a function that adds a prediction's confidence, and takes its answer away if the model abstains.

    At a `min_accuracy` of 0, every answer stays.
    """
    least = least_confidence(cuts, min_accuracy) if min_accuracy else 0

    def is_unfamiliar(prediction: Prediction) -> bool:
        if not (min_accuracy and cuts and cuts["usual_scores"]):
            return False
        return familiarity_of(prediction, cuts["usual_scores"]) < cuts["least_familiarity"]

    def abstaining(prediction: Prediction) -> dict[str, Any]:
        confidence, result = confidence_of(prediction), dict(prediction)
        if confidence < least or is_unfamiliar(prediction):
            for key in prediction.keys() - {"id", "scores", "score"}:
                result[key] = None
        return result | {"confidence": float(f"{confidence:.6g}")}

    return abstaining
