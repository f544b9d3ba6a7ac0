"""How our runs differ from the paper's."""

from collections.abc import Iterator

from headtohead.data.prepared import DatasetCard
from headtohead.papers.case_factors.kinds import Neural
from headtohead.papers.case_factors.published import DOMAIN_OF, RECIPES, SIZES, SMALL, PaperMethod
from headtohead.papers.differences import (
    less_data,
    merged,
    noted_encoder,
    of_settings,
    of_splits,
    smaller_network,
)
from headtohead.papers.paper import MethodRuns, Study


def encoder_note(method: MethodRuns) -> str:
    paper = RECIPES.get(method.method)
    return noted_encoder(method, paper.encoder if paper else None)


def savings(study: Study, datasets: list[str], methods: list[str]) -> Iterator[str]:
    # The candidate comes first, since it is the one that a claim is about.
    for method in reversed(methods):
        paper = RECIPES[method]
        phrases = smaller_network(study.experiment, method, paper.encoder, paper.settings)
        if paper.encoder:
            yield from phrases
        else:
            yield from (f"{study.experiment.title(method)}: {phrase}" for phrase in phrases)
    if cards := study.cards_of(datasets):
        ours = sum(card.splits["train"].rows for card in cards)
        theirs = sum(_published_splits(card)[0] for card in cards)
        yield from less_data(ours, theirs, "sentences")


def differences(study: Study, methods: list[MethodRuns]) -> list[str]:
    # PaddleNLP's split is not the paper's, so there is nothing to differ from.
    methods = [method for method in methods if study.source(method.dataset) in DOMAIN_OF]
    used = {method.dataset: study.cards[method.dataset] for method in methods}
    found = [(name, _of_data(card)) for name, card in used.items()]
    found += [(name, of_splits(card, _published_splits(card), "sentences")) for name, card in used.items()]
    found += [(one.title, _of_method(one, RECIPES[one.method])) for one in methods if one.method in RECIPES]
    return merged(found)


def _of_data(card: DatasetCard) -> Iterator[str]:
    if card.settings["source"].startswith(f"{SMALL}/"):
        yield "the small release, not the full one"
    if card.settings["split_by"] == "document":
        yield "split by document (the paper's counts suggest by sentence)"


def _published_splits(card: DatasetCard) -> tuple[int, ...]:
    return SIZES[DOMAIN_OF[card.settings["source"]]]


def _of_method(method: MethodRuns, paper: PaperMethod) -> Iterator[str]:
    result = method.results[0]
    recipe, training = result.trained.plan.recipe, result.trained.training
    if not (isinstance(recipe, Neural) and training):
        yield f"a {recipe.model} model, not the paper's"
        return
    if note := encoder_note(method):
        yield f"{note} (paper: all of {paper.encoder})" if paper.encoder else note
    parts = {"fusion": (recipe.fusion, paper.fusion), "decoder": (recipe.decoder, paper.decoder)}
    yield from (
        f"{part} {ours} (paper: {theirs})" for part, (ours, theirs) in parts.items() if ours != theirs
    )
    if paper.decoder == recipe.decoder == "thre" and result.decision.rule != "search":
        yield "thresholds not searched"
    if recipe.decoder == "lstm" and result.decision.rule != "generated":
        yield "thresholds in place of the labels that the decoder emits"
    if result.decision.beam > 1:
        yield f"a beam of {result.decision.beam}"
    if recipe.loss != "sequence" or recipe.class_weights != "none":
        yield f"{recipe.loss} loss, class weights {recipe.class_weights}"
    yield from of_settings(training, paper.settings)
