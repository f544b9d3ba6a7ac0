"""How our runs differ from the paper's."""

from collections.abc import Iterator

from headtohead.data.prepared import DatasetCard
from headtohead.experiment.settings.recipes import Neural
from headtohead.report.differences import merged, noted_encoder, of_settings
from headtohead.report.studies.case_factors.published import RECIPES, SIZES, Recipe
from headtohead.report.summary import MethodSummary

FULL, SMALL = "cail2019", "cail2019-small"


def encoder_note(method: MethodSummary) -> str:
    paper = RECIPES.get(method.method)
    return noted_encoder(method, paper.encoder if paper else None)


def differences(cards: dict[str, DatasetCard], methods: list[MethodSummary]) -> list[str]:
    used = {method.dataset: cards[method.dataset] for method in methods}
    found = [(name, _of_data(card)) for name, card in used.items()]
    found += [(name, _of_size(card)) for name, card in used.items()]
    found += [(one.title, _of_method(one, RECIPES[one.method])) for one in methods if one.method in RECIPES]
    return merged(found)


def _of_data(card: DatasetCard) -> Iterator[str]:
    if card.settings["source"].startswith(f"{SMALL}/"):
        yield "the small release, not the full one"
    if card.settings["split_by"] == "document":
        yield "split by document (the paper's counts suggest by sentence)"


def _of_size(card: DatasetCard) -> Iterator[str]:
    sizes = tuple(split.rows for split in card.splits.values())
    paper = SIZES[card.settings["source"].partition("/")[2]]
    if sizes != paper:
        ours, theirs = (" / ".join(f"{rows:,}" for rows in side) for side in (sizes, paper))
        yield f"{ours} sentences in train / dev / test (paper: {theirs})"


def _of_method(method: MethodSummary, paper: Recipe) -> Iterator[str]:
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
