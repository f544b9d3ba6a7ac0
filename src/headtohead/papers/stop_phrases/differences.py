"""How our runs differ from the paper's."""

from collections.abc import Iterator

from headtohead.data.prepared import DatasetCard
from headtohead.experiment.settings.params import RunKey
from headtohead.experiment.settings.wiring import steps_before
from headtohead.papers.differences import (
    less_data,
    merged,
    noted_encoder,
    of_settings,
    of_splits,
    smaller_network,
)
from headtohead.papers.paper import MethodRuns, Study
from headtohead.papers.stop_phrases import published
from headtohead.papers.stop_phrases.kinds import Classifier, Scratch
from headtohead.papers.stop_phrases.vocabularies.files import read_vocabulary_card


def encoder_note(method: MethodRuns) -> str:
    pretrained = isinstance(method.results[0].trained.plan.recipe, Classifier)
    return noted_encoder(method, published.ENCODER if pretrained else None)


def savings(study: Study, datasets: list[str], methods: list[str]) -> Iterator[str]:
    for method in methods:
        if isinstance(study.experiment.recipe(method), Scratch):
            yield from smaller_network(study.experiment, method, None, published.VOCABULARY_SETTINGS)
        else:
            yield from smaller_network(
                study.experiment, method, published.ENCODER, published.TAGGING_SETTINGS
            )
    for card in study.cards_of(datasets):
        train, _, _ = _published_splits(card)
        yield from less_data(card.splits["train"].rows, train, "texts")


def differences(study: Study, methods: list[MethodRuns]) -> list[str]:
    found = [(one.dataset, _of_data(study.cards[one.dataset])) for one in methods]
    return merged([*found, *((one.title, _of_method(study, one)) for one in methods)])


def lowered_vocabulary(study: Study, method: MethodRuns) -> Iterator[str]:
    """Yield a phrase if the training text gave the method's tokenizer fewer pieces than were asked for."""
    step = steps_before(study.experiment, RunKey(method.dataset, method.method)).get("tokenizers")
    if step and study.workspace:
        card = read_vocabulary_card(study.workspace.root / step.folder)
        if card.shortfall:
            yield card.shortfall


def _published_splits(card: DatasetCard) -> list[int]:
    _, *splits = published.SIZES[published.DOMAIN_OF[card.settings["source"]]]
    return splits


def _of_data(card: DatasetCard) -> Iterator[str]:
    yield from of_splits(card, _published_splits(card), "texts")
    if card.settings["clean"]:
        yield "line-break markup removed"


def _of_method(study: Study, method: MethodRuns) -> Iterator[str]:
    trained = method.results[0].trained
    if note := encoder_note(method):
        yield f"{note} (paper: all of {published.ENCODER})"
    yield from lowered_vocabulary(study, method)
    if wanted := published.RECIPES.get(method.method):
        plan = trained.plan
        ours = plan.recipe.model_dump() | (plan.step.settings.model_dump() if plan.step else {})
        for key, theirs in (wanted | {"class_weights": "none"}).items():
            if ours.get(key) != theirs:
                yield f"{key} {ours.get(key, 'not set')} (paper's method: {theirs})"
    if trained.training:
        scratch = isinstance(trained.plan.recipe, Scratch)
        settings = published.VOCABULARY_SETTINGS if scratch else published.TAGGING_SETTINGS
        yield from of_settings(trained.training, settings)
