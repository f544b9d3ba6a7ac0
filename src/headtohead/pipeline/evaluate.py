"""The evaluate stage: score a run on the test split, and assemble its model folder."""

from itertools import compress
from pathlib import Path

from pydantic import BaseModel

from headtohead.data.prepared import Prepared
from headtohead.files import link_tree, read_json, replacing_folder, write_json, write_jsonl, write_text
from headtohead.multilabel import metrics
from headtohead.multilabel.decision import Decision
from headtohead.pipeline.plan import result_fingerprint
from headtohead.pipeline.trained import TrainedCard, read_card, read_outputs
from headtohead.workspace import Workspace


class LabelScore(BaseModel):
    support: int
    precision: float
    recall: float
    f1: float


class Result(BaseModel):
    """`results/RUN/result.json`. `predictions.jsonl`, beside it, has the test predictions in test order."""

    fingerprint: str
    """Of the settings, data and code behind the scores."""
    sample: bool
    scores: dict[str, float]
    dev_scores: dict[str, float]
    """Flattering for a method whose thresholds were searched on dev."""
    per_label: dict[str, LabelScore]
    decision: Decision
    trained: TrainedCard


def evaluate(workspace: Workspace, name: str) -> None:
    trained = workspace.trained(name)
    card, settled = read_card(trained), read_json(workspace.decision(name))
    with (
        replacing_folder(workspace.results(name)) as results,
        replacing_folder(workspace.model(name)) as model,
    ):
        if card.plan.not_run:
            for folder in (results, model):
                write_text(folder / "not-run.txt", f"{card.plan.not_run}\n")
            return
        data = Prepared(workspace.prepared(workspace.experiment.params.runs[name].dataset))
        decision = Decision.model_validate(settled["decision"])
        gold, predicted = data.marks("test"), decision.apply(read_outputs(trained, "test"))
        result = Result(
            fingerprint=result_fingerprint(settled["fingerprint"]),
            sample=data.card.sample,
            scores=metrics.score(gold, predicted),
            dev_scores=metrics.score(data.marks("dev"), decision.apply(read_outputs(trained, "dev"))),
            per_label=_per_label(gold, predicted, data.labels),
            decision=decision,
            trained=card,
        )
        write_json(results / "result.json", result.model_dump())
        rows = zip(data.records("test"), predicted, strict=True)
        predictions = ({"id": row["id"], "labels": list(compress(data.labels, marks))} for row, marks in rows)
        write_jsonl(results / "predictions.jsonl", predictions)
        _assemble(model, trained / "model", result, data)


def _per_label(gold: metrics.Marks, predicted: metrics.Marks, labels: list[str]) -> dict[str, LabelScore]:
    columns = zip(labels, gold.sum(axis=0), *metrics.per_label(metrics.count(gold, predicted)), strict=True)
    return {label: LabelScore(support=n, precision=p, recall=r, f1=f1) for label, n, p, r, f1 in columns}


def _assemble(folder: Path, weights: Path, result: Result, data: Prepared) -> None:
    plan = result.trained.plan
    if not plan.keep_weights:
        write_text(folder / "not-kept.txt", "Weights are kept for one seed, unless `keep_weights` is all.\n")
        return
    link_tree(weights, folder)
    description = {
        "task": plan.task,
        "fingerprint": result.fingerprint,
        "sample": result.sample,
        "labels": data.labels,
        "label_names": list(data.card.labels.values()),
        "recipe": plan.recipe.model_dump(),
        "max_length": plan.training.max_length if plan.training else None,
        "decision": result.decision.model_dump(),
    }
    write_json(folder / "model.json", description)
