"""How our runs differ from the paper's."""

from collections.abc import Iterator

from headtohead.data.prepared import DatasetCard
from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.settings.params import RunKey
from headtohead.experiment.settings.wiring import steps_before
from headtohead.papers.clause_complexes import published
from headtohead.papers.clause_complexes.breakdown import Breakdown, learned_from
from headtohead.papers.clause_complexes.kinds import Reading
from headtohead.papers.differences import less_data, merged, noted_encoder, of_settings, smaller_network
from headtohead.papers.paper import MethodRuns, Study

WHOLE_WINDOW = 512
"""All that a base-size encoder can read. The paper names no length."""


def _papers_encoder(method: str) -> str:
    return published.ENCODERS["roberta" if method.startswith("roberta") else "bert"]


def encoder_note(method: MethodRuns) -> str:
    has_encoder = method.results[0].trained.plan.encoder is not None
    return noted_encoder(method, _papers_encoder(method.method) if has_encoder else None)


def savings(study: Study, datasets: list[str], methods: list[str]) -> list[str]:
    experiment, phrases = study.experiment, list[str]()
    for method in methods:
        phrases += smaller_network(experiment, method, _papers_encoder(method), published.SETTINGS)
        phrases += _reading_savings(experiment, method)
    for card in study.cards_of(datasets):
        phrases += less_data(card.splits["train"].rows, published.TRAINING_QUESTIONS, "questions")
    return phrases


def _reading_savings(experiment: Experiment, method: str) -> Iterator[str]:
    recipe = experiment.recipe(method)
    if not isinstance(recipe, Reading):
        return
    training = experiment.training(method, recipe)
    if training.max_length < WHOLE_WINDOW:
        yield f"windows of {training.max_length} tokens"
    if training.other_windows < 1:
        yield f"training on the window with the answer and {training.other_windows:.0%} of the others"
    if recipe.first_parser and recipe.parsing(experiment).seed is not None:
        yield "one parser shared by the seeds"
    if recipe.freeze:
        yield "a frozen second encoder"


def differences(study: Study, methods: list[MethodRuns]) -> list[str]:
    found = [(one.dataset, _of_data(study.cards[one.dataset])) for one in methods]
    return merged([*found, *((one.title, _of_method(study, one)) for one in methods)])


def _of_data(card: DatasetCard) -> Iterator[str]:
    train, dev = (card.splits[split].rows for split in ("train", "dev"))
    paper = published.TRAINING_QUESTIONS
    yield f"{train:,} training questions (paper: {paper:,}), and {dev:,} held out to choose the epoch"
    if (test := card.splits["test"].rows) != published.TEST_QUESTIONS:
        yield f"{test:,} test questions (paper: {published.TEST_QUESTIONS:,})"


def _of_method(study: Study, method: MethodRuns) -> Iterator[str]:
    trained = method.results[0].trained
    if not (isinstance(trained.plan.recipe, Reading) and trained.training):
        return
    if note := encoder_note(method):
        yield f"{note} (paper: all 12 layers)"
    yield from of_settings(trained.training, published.SETTINGS)
    yield from _reading_savings(study.experiment, method.method)
    step = steps_before(study.experiment, RunKey(method.dataset, method.method)).get("clauses")
    labels = Breakdown.model_validate(study.analyses[method.dataset]).labels
    if step and step.name in labels:
        yield f"{learned_from(labels[step.name])} (paper: its own corpus of 37,635)"
