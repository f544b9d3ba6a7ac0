"""How long a workspace's remaining runs will take, from the work in them and the machine's measured speed."""

import math
from statistics import fmean

from headtohead.comparing.choices import spread, text_of
from headtohead.comparing.speed import Speed
from headtohead.data.prepared import Prepared
from headtohead.intake.problems import estimate_tokens
from headtohead.intake.splitting import SPLITS
from headtohead.pipeline.plan import Plan, fetched_encoders
from headtohead.settings.recipes import Scratch, Svm
from headtohead.workspace import Workspace

EFFICIENCY = 0.4
"""The share of the matrix speed that training reaches, as `headtohead bench` measures it on a CPU."""
SECONDS_A_LAYER = 0.005
"""What a step costs a layer beside its arithmetic. On a GPU with short texts, this is most of it."""
SECONDS_A_FIT = 1e-7
"""For a linear model, per token, label and setting."""
SECONDS_A_TOKEN = 5e-6
"""To cut a text into terms."""
SECONDS_A_RUN, SECONDS_TO_IMPORT, SECONDS_TO_REPORT = 6, 12, 25
"""Starting a run's three stages; importing PyTorch and loading an encoder; the stages around the runs."""
SPREAD = (0.6, 1.8)


def seconds_for(workspace: Workspace, plans: dict[str, Plan], speed: Speed | None) -> float:
    experiment, total = workspace.experiment, float(SECONDS_TO_REPORT)
    tuned, lengths = set(), {}
    for name, plan in plans.items():
        total += SECONDS_A_RUN
        if plan.not_run or experiment.trained_by(name) != name:
            continue
        run = experiment.params.runs[name]
        data = Prepared(workspace.prepared(run.dataset))
        if run.dataset not in lengths:
            lengths[run.dataset] = [
                estimate_tokens(text_of(row)) for row in spread(list(data.records("train")))
            ]
        if plan.training and speed:
            trials = 0 if (run.dataset, run.method) in tuned else len(plan.rates)
            tuned.add((run.dataset, run.method))
            total += SECONDS_TO_IMPORT + (1 + trials) * _training(
                workspace, plan, data, lengths[run.dataset], speed
            )
        else:
            tokens = fmean(lengths[run.dataset]) * data.card.splits["train"].rows
            fits = len(plan.recipe.c) * len(plan.recipe.class_weights) if isinstance(plan.recipe, Svm) else 0
            total += tokens * (SECONDS_A_TOKEN + SECONDS_A_FIT * fits * len(data.labels))
    return total


def _training(workspace: Workspace, plan: Plan, data: Prepared, lengths: list[int], speed: Speed) -> float:
    assert plan.training
    if plan.encoder:
        layers, width = plan.encoder.layers, fetched_encoders(workspace)[plan.encoder.name].width
    else:
        assert isinstance(plan.recipe, Scratch)
        layers, width = plan.recipe.layers, plan.recipe.width
    limit, epochs = plan.training.max_length, plan.training.epochs
    # A passage is read whole, in windows. Any other text is cut.
    read = lengths if plan.task == "qa" else [min(length, limit) for length in lengths]
    # A layer's 12 width² weights and its attention, at a multiplication and an addition each.
    forward = fmean(2 * n * layers * (12 * width**2 + 2 * min(n, limit) * width) for n in read)
    train, dev, test = (data.card.splits[split].rows for split in SPLITS)
    passes = 3 * epochs * train + (epochs + 1) * dev + test  # A backward pass is two forward ones.
    steps = epochs * math.ceil(train / plan.training.batch_size)
    return forward * passes / (EFFICIENCY * speed.flops) + steps * layers * SECONDS_A_LAYER


def in_words(seconds: float) -> str:
    """A range, since that is all that is known."""
    low, high = (seconds * factor / 60 for factor in SPREAD)
    if high <= 1.5:
        return "about a minute"
    unit, size = next(one for one in (("days", 1440), ("hours", 60), ("minutes", 0)) if low >= one[1])
    low, high = (max(float(f"{minutes / (size or 1):.2g}"), 1) for minutes in (low, high))
    return f"{math.floor(low):,} to {math.ceil(high):,} {unit}"
