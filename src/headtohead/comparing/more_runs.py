"""Add runs to the unclear main questions, by a plan that is written down before the first of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from headtohead.comparing.ladder import go_on
from headtohead.console import say
from headtohead.data.folds import ROUNDS
from headtohead.errors import UserError
from headtohead.experiment.scaffold import lines
from headtohead.experiment.scaffold.grids import Wanted, with_parents
from headtohead.experiment.scaffold.template import read_profile
from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.workspace import Workspace
from headtohead.files import write_text
from headtohead.pipeline.reported import reported_summary
from headtohead.report.method_summary import MethodSummary
from headtohead.report.pairing import Pairing
from headtohead.report.summary import Summary
from headtohead.report.units import duration
from headtohead.scoring.verdicts import Question
from headtohead.scoring.verdicts.looks import plan_looks
from headtohead.strict import read_yaml

MOST_SEEDS = 30
"""The limit on one split. By then the test rows' noise outweighs the seeds'."""
SECONDS_A_RUN = 1
"""What a run's stages take, beside the training itself."""


def add_runs(folder: Path, minutes: float, dry_run: bool = False) -> None:
    """Plan further looks at the unclear main questions within the minutes, and train until they are settled.

    A look is a verdict after a planned number of rounds. An earlier command's plan is finished first.
    """
    summary = reported_summary(Workspace(folder))
    if any(one.question.planned_rounds for one in _main(summary)) and _waiting(summary) and not dry_run:
        say("Going on with the plan in params.yaml.")
        summary = _run(folder)
    if _waiting(summary):
        raise UserError("Some runs have no result yet. Run `dvc repro` first.")
    if unplanned := [one for one in _main(summary) if _is_open(one) and not one.question.planned_rounds]:
        questions = _plan(Workspace(folder).experiment, summary, unplanned, 60 * minutes)
        if dry_run:
            return
        _write_plan(folder, questions)
        summary = reported_summary(Workspace(folder))
    while not dry_run and (runs := _missing(Workspace(folder).experiment, _next_looks(summary))):
        say(f"Adding {len(runs)} runs.")
        _add(folder, runs)
        summary = _run(folder)
    for one in _main(summary):
        print(f"{one.dataset}: {one.sentence}")
    if not dry_run and any(map(_is_open, _main(summary))):
        print("The plan is spent. Further runs would raise the error rate, so bring more rows.")


def _main(summary: Summary) -> list[Pairing]:
    return [one for one in summary.verdicts if one.role == "main"]


def _is_open(pairing: Pairing) -> bool:
    """Say whether the verdict is unclear only through the luck of training, which more runs can mend."""
    return pairing.comparison is not None and pairing.comparison.reason == "noise"


def _waiting(summary: Summary) -> bool:
    """Say whether a run behind a main question could have a result, and has none."""
    methods = (method for one in _main(summary) for method in summary.sides(one))
    return any(run.is_due for method in methods for run in method.outcomes)


def _plan(experiment: Experiment, summary: Summary, open_: list[Pairing], budget: float) -> list[Question]:
    """Return every main question with its looks.

    The rounds of the open ones are multiplied by the largest factor that the budget's seconds allow.
    """

    def last_looks(times: float) -> dict[Question, int]:
        return {one.question: min(int(times * one.rounds), _most(summary.sides(one))) for one in open_}

    def seconds(looks: Mapping[Question, int]) -> float:
        runs = _missing(experiment, looks)
        return sum(SECONDS_A_RUN + summary.methods[run.dataset, run.method].seconds for run in runs)

    least = seconds(last_looks(2))
    if not least:
        raise UserError("No further run could change these verdicts. Only more rows can.")
    if least > budget:
        raise UserError(f"Twice the runs would take about {duration(least)}. Allow that with --minutes.")
    factors = (halves / 2 for halves in range(2 * MOST_SEEDS, 3, -1))
    last = next(looks for looks in map(last_looks, factors) if seconds(looks) <= budget)
    questions = []
    for one in _main(summary):
        # A settled question notes its first look too, since it may share a method with an open one.
        settled = one.comparison is not None and one.comparison.verdict != "unclear"
        looks = list(one.question.planned_rounds)
        if settled and not looks:
            looks = [one.rounds]
        if last.get(one.question, 0) > one.rounds:
            looks = plan_looks(one.rounds, last[one.question])
            unit = "rounds of folds" if summary.sides(one)[0].folds else "seeds"
            again = " and ".join(map(str, looks[1:]))
            say(f"{one.titles[1]} against {one.titles[0]} on {one.dataset}: look again after {again} {unit}.")
        questions.append(replace(one.question, planned_rounds=tuple(looks)))
    say(f"That is at most {len(_missing(experiment, last))} more runs, in about {duration(seconds(last))}.")
    return questions


def _most(sides: Sequence[MethodSummary]) -> int:
    """Return the most rounds of folds, or seeds, that a question may get."""
    return ROUNDS if any(one.folds for one in sides) else MOST_SEEDS


def _next_looks(summary: Summary) -> dict[Question, int]:
    """Return the rounds at which each open question is next looked at."""
    ahead = {
        one.question: [rounds for rounds in one.question.planned_rounds if rounds > one.rounds]
        for one in _main(summary)
        if _is_open(one)
    }
    return {question: looks[0] for question, looks in ahead.items() if looks}


def _missing(experiment: Experiment, looks: Mapping[Question, int]) -> list[Wanted]:
    """Return the runs that these numbers of rounds need, and that params.yaml lacks."""

    def needed() -> Iterator[Wanted]:
        for question, rounds in looks.items():
            for dataset in question.datasets:
                folds = experiment.folds(dataset)
                for method in (question.baseline, question.candidate):
                    yield from with_parents(experiment, dataset, method, rounds * (folds or 1), folds)

    present = {(run.dataset, run.method, run.seed) for run in experiment.params.runs.values()}
    return [run for run in dict.fromkeys(needed()) if (run.dataset, run.method, run.seed) not in present]


def _write_plan(folder: Path, questions: list[Question]) -> None:
    params = lines.load((folder / "params.yaml").read_text(encoding="utf-8-sig"))
    params["questions"] = [
        {
            key: list(value) if isinstance(value, tuple) else value
            for key, value in asdict(one).items()
            if value and (key, value) != ("family", 1)
        }
        for one in questions
    ]
    write_text(folder / "params.yaml", lines.dump(params))


def _add(folder: Path, runs: list[Wanted]) -> None:
    path, profile = folder / "params.yaml", read_profile(Experiment.read(folder).params.profile)
    text, _ = lines.extend(
        path.read_text(encoding="utf-8-sig"), read_yaml(folder / "methods.yaml"), profile, runs
    )
    write_text(path, text)


def _run(folder: Path) -> Summary:
    go_on(folder, quiet=True)
    return reported_summary(Workspace(folder))
