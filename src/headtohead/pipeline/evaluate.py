"""The evaluate stage: score a run on the test split, and assemble its model folder."""

from itertools import compress
from pathlib import Path
from typing import Any

from headtohead.data.prepared import Prepared
from headtohead.data.records import Record
from headtohead.errors import UserError
from headtohead.experiment.outcomes import LabelScore, Result
from headtohead.experiment.plan import result_fingerprint
from headtohead.experiment.trained import Outputs, TrainedCard, predictions_in, read_card, read_outputs
from headtohead.experiment.workspace import Workspace
from headtohead.files import link_tree, read_json, updating_folder, write_json, write_jsonl, write_text
from headtohead.scoring.decision import Decision
from headtohead.scoring.multilabel import per_label
from headtohead.scoring.tagging import phrase_figures
from headtohead.scoring.task import Floats
from headtohead.scoring.tasks import get_task


def evaluate(workspace: Workspace, name: str) -> None:
    trained = workspace.trained(name)
    card, decided = read_card(trained), read_json(workspace.decision(name))
    with (
        updating_folder(workspace.results(name)) as results,
        updating_folder(workspace.model(name)) as model,
    ):
        if card.plan.not_run:
            for folder in (results, model):
                write_text(folder / "not-run.txt", f"{card.plan.not_run}\n")
            return
        data = workspace.data(name)
        decision = Decision.model_validate(decided["decision"])
        dev, test = (read_outputs(trained, split) for split in ("dev", "test"))
        task = card.plan.judged_task(data.labels)
        given = {
            split: _predictions(data, split, decision, one) for split, one in (("dev", dev), ("test", test))
        }
        counts = {split: _counts(data, split, own) for split, own in given.items()}
        if all(one[task.key] is None for one in given["test"]):
            raise UserError(f"{name} answers none of its test rows. Give it more answers.")
        # Outside answers may cover the test rows alone.
        has_dev_scores = counts["dev"].any() or not card.plan.outside
        figures: dict[str, Any] = {
            "scores": task.scores_of(counts["test"]),
            "dev_scores": task.scores_of(counts["dev"]) if has_dev_scores else {},
            "per_label": _per_label(counts["test"], data.labels) if task.has_labels else {},
        }
        if task.has_labels and not card.plan.outside:
            right = (data.marks("test") == decision.apply(test)).all(axis=1)
            figures["phrases"] = phrase_figures(dev, test, right=right)
        fingerprint = result_fingerprint(decided["fingerprint"])
        result = Result(
            fingerprint=fingerprint, sample=data.card.sample, decision=decision, trained=card, **figures
        )
        write_json(results / "result.json", result.model_dump())
        write_jsonl(results / "predictions.jsonl", given["test"])
        _assemble(model, trained / "model", result, data)


def _predictions(data: Prepared, split: str, decision: Decision, outputs: Outputs) -> list[Record]:
    if "predictions" in outputs:
        return predictions_in(outputs)
    task, records = get_task(data.card.task), list(data.records(split))
    given = task.decided(records, outputs, decision, data.labels)
    return [{"id": record["id"], **one} for record, one in zip(records, given, strict=True)]


def _counts(data: Prepared, split: str, predictions: list[Record]) -> Floats:
    """Return the task's counts, summed over the rows that have an answer."""
    task = get_task(data.card.task)
    answered = [one[task.key] is not None for one in predictions]
    gold, given = (list(compress(side, answered)) for side in (data.records(split), predictions))
    return task.count(gold, given, data.labels).sum(axis=0)


def _per_label(counts: Floats, labels: list[str]) -> dict[str, LabelScore]:
    counts = counts.reshape(3, -1)
    true_positives, _, false_negatives = counts
    columns = zip(labels, true_positives + false_negatives, *per_label(counts), strict=True)
    return {label: LabelScore(support=n, precision=p, recall=r, f1=f1) for label, n, p, r, f1 in columns}


def _assemble(folder: Path, weights: Path, result: Result, data: Prepared) -> None:
    """Fill a model's folder with its weights and its `model.json`, or with a note of why it has none."""
    plan, train = result.trained.plan, data.counts("train")
    if not plan.keep_weights:
        if plan.outside:
            why = "An outside method leaves no model."
        else:
            why = "`keep_weights: all` in params.yaml keeps every run's weights."
        write_text(folder / "not-kept.txt", f"{why}\n")
        return
    link_tree(weights, folder)
    description = {
        "task": plan.task,
        "fingerprint": result.fingerprint,
        "sample": result.sample,
        "labels": data.labels,
        "label_names": list(data.card.labels.values()),
        "label_type": data.label_type,
        "columns": _columns(data),
        "recipe": plan.recipe.model_dump(),
        "label_shares": [train.labels[label] / train.rows for label in data.labels],
        **_as_scored(result.trained),
        "decision": result.decision.model_dump(),
    }
    write_json(folder / "model.json", description)


def _columns(data: Prepared) -> dict[str, str]:
    """Return the columns that the data came from, in the case that params.yaml gives them.

    The data set records them in lower case, but MLflow matches a request's columns by their exact names.
    """
    written = data.card.settings.get("read", {})
    return {
        option: written[option] if (written.get(option) or "").lower() == name else name
        for option, name in data.columns.items()
    }


def _as_scored(card: TrainedCard) -> dict[str, Any]:
    """Return the settings that a network needs to give the test scores again, to the last bit."""
    if not (card.training and card.record):
        return {}
    sizes = card.training.model_dump(include={"max_length", "keep", "stride", "batch_size"})
    return sizes | {"precision": card.record.precision}
