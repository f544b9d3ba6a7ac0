"""Turn the options into methods, runs and the main questions, all before anything trains."""

from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any

from headtohead.comparing.choices import LADDERS, LINEAR, SEEDS, Choices
from headtohead.comparing.drafts import Draft, slug
from headtohead.comparing.options import Options, flag
from headtohead.errors import UserError, suggest
from headtohead.report.questions import default_questions
from headtohead.settings.base import validate
from headtohead.settings.experiment import Experiment
from headtohead.settings.recipes import Classifier, Embedding, Network, Neural, Reading
from headtohead.settings.training import Block

Pair = tuple[str, str]
"""A baseline and its candidate."""


def ask(draft: Draft, options: Options, choices: Choices, *, fine_tune: bool) -> None:
    """Without `fine_tune`, the ladder ends after its cheap rung."""
    earlier, before = draft.experiment, draft.in_use
    cheap, tuned = LADDERS[earlier.task(draft.dataset)]
    for method in options.methods or ():
        _check_method(draft, method, choices)
    # Without --methods, encoders are compared frozen and fine-tuned, and a setting where it has a place.
    embedding = [cheap[-1], tuned] if fine_tune else [cheap[-1]]
    groups = [
        *_by_encoder(draft, options, choices, options.methods or embedding),
        *_by_setting(draft, options, choices, [tuned, cheap[-1]] if fine_tune else [cheap[-1], tuned]),
    ]

    pairs: list[Pair] = []
    if options.methods:
        methods, pairs = [LINEAR, *options.methods], list(_among(draft.experiment, options.methods))
    elif groups:
        methods = [] if before else [*cheap]
    elif not before or _climbs_on(draft, options):
        methods = [*cheap, tuned] if fine_tune else [*cheap]
        pairs = list(pairwise(methods))
    else:
        methods = [*before] if options.seeds else []
    if groups:
        methods += chain(*groups)
        pairs = [(first, other) for first, *others in groups for other in others]
    if options.against:
        first = [one.candidate for one in earlier.params.questions if one.family == 1]
        ours = options.methods or [candidate for _, candidate in pairs] or first or before
        pairs = pairs * bool(groups) + [
            (name, one) for name in options.against for one in ours if one != name
        ]
        methods += options.against

    for method in methods:
        draft.know(method, choices)
    _size(draft, options, choices, before, methods)
    seeds = options.seeds or _seeds(draft)
    for method in dict.fromkeys(methods):
        draft.add_runs(method, seeds)
    _name_questions(draft, earlier, pairs)


def _check_method(draft: Draft, method: str, choices: Choices) -> None:
    draft.know(method, choices)
    experiment = draft.experiment
    task = experiment.task(draft.dataset)
    fitting = [name for name in experiment.methods if task in experiment.recipe(name).tasks]
    if method not in fitting:
        raise UserError(f"--methods: {method} can't learn {task} data. Choose from: {', '.join(fitting)}.")


def networks(experiment: Experiment, methods: list[str]) -> dict[str, Network]:
    """Their recipes, and those of the networks that they build on."""
    names = (name for method in methods for name in (experiment.parent(method), method) if name)
    return {name: recipe for name in names if isinstance(recipe := experiment.recipe(name), Network)}


def layers_of(experiment: Experiment, recipe: object) -> int | None:
    """How many of its encoder's layers it keeps, if not all."""
    return recipe.layers if isinstance(recipe, Embedding) else experiment.params.encoders.layers


def _climbs_on(draft: Draft, options: Options) -> bool:
    """Whether the user now allows the fine-tuning that the folder has gone without."""
    return bool(options.minutes or options.sizes) and not networks(draft.experiment, draft.in_use)


def _seeds(draft: Draft) -> int:
    """With folds, one round. Otherwise as many as the workspace's networks have."""
    methods = [run.method for run in draft.runs]
    usual = 1 if draft.experiment.folds(draft.dataset) else SEEDS
    return max(map(methods.count, networks(draft.experiment, draft.in_use)), default=usual)


def _among(experiment: Experiment, methods: list[str]) -> Iterator[Pair]:
    """Each against its baseline if that is named, or else against the first. One alone, against linear."""
    methods = list(dict.fromkeys(methods))
    baselines = {name: one for name in methods if (one := experiment.methods[name].baseline) in methods}
    first = next((name for name in methods if name not in baselines), LINEAR) if methods[1:] else LINEAR
    return ((baselines.get(name) or first, name) for name in methods if name != first)


def _by_encoder(draft: Draft, options: Options, choices: Choices, methods: list[str]) -> Iterator[list[str]]:
    """For each method that has an encoder, yield its variants that read each of the given encoders alone.

    A single encoder is set against the method as the workspace has it.
    """
    encoders = [draft.encoder(one) for one in options.encoder or ()]
    if not encoders or (len(encoders) == 1 and not draft.in_use):
        return
    for method in methods:
        draft.know(method, choices)
        if draft.experiment.encoder_name(draft.experiment.recipe(method)):
            variants = [_variant(draft, method, "encoder", name) for name in encoders]
            group = list(dict.fromkeys(variants if len(variants) > 1 else [method, *variants]))
            if len(group) > 1:
                yield group


def _by_setting(draft: Draft, options: Options, choices: Choices, usual: list[str]) -> Iterator[list[str]]:
    """For each key, a method with each value: any of --methods that has the key, or one of `usual`."""
    for key, values in (options.vary or {}).items():
        for method in options.methods or usual:
            draft.know(method, choices)
        keys = {one: _keys(draft.experiment, one) for one in options.methods or usual}
        if not (subjects := [one for one in keys if key in keys[one]]):
            known = set().union(*keys.values())
            raise UserError(f"--vary: {key} is no setting of {' or '.join(keys)}. {suggest(key, known)}")
        for method in subjects if options.methods else subjects[:1]:
            if len(group := list(dict.fromkeys(_variant(draft, method, key, one) for one in values))) < 2:
                raise UserError(f"--vary: the values of {key} are all the same. Give two that differ.")
            yield group


def _keys(experiment: Experiment, method: str) -> set[str]:
    train = experiment.methods[method].train
    keys = set(type(train).model_fields) | (set(Block.model_fields) if isinstance(train, Network) else set())
    return keys - {"model", "method", "task", "training", "overrides", "encoder"}


def _variant(draft: Draft, method: str, key: str, value: Any) -> str:
    """The method with this one change, which may be one that the workspace has already."""
    experiment = draft.experiment
    original, entry = experiment.methods[method], draft.methods["methods"][method]
    train = original.train.model_dump(exclude_unset=True)
    if isinstance(original.train, Network) and key in Block.model_fields:
        validate(Block, {key: value}, "--vary")
        train["overrides"] = train.get("overrides", {}) | {key: value}
    else:
        is_list = isinstance(getattr(original.train, key), list) and not isinstance(value, list)
        train[key] = [value] if is_list else value
        if key == "encoder":
            train.pop("more_encoders", None)
        validate(type(original.train), train, "--vary")
    told = str(value) if key == "encoder" else f"{key} {value}"
    name = f"{method}-{slug(told.replace('.', '_'))}"
    while (
        name in experiment.methods and experiment.methods[name].train.model_dump(exclude_unset=True) != train
    ):
        name += "b"
    is_new = name not in experiment.methods
    if is_new:
        own = {"title": f"{experiment.title(method)}, {told}", "train": train}
        draft.define(name, own | ({"decide": dict(entry["decide"])} if "decide" in entry else {}))
    experiment = draft.experiment
    same = [one for one in (*draft.in_use, method) if _meaning(experiment, one) == _meaning(experiment, name)]
    if is_new and same:
        del draft.methods["methods"][name]
    return same[0] if same else name


def _meaning(experiment: Experiment, method: str) -> object:
    """All that a method's results depend on."""
    train, recipe = experiment.methods[method].train, experiment.recipe(method)
    encoder = experiment.encoders.get(experiment.encoder_name(recipe) or "")
    block = isinstance(recipe, Network) and experiment.training(method, recipe)
    own = train.model_dump(exclude={"encoder", "training", "overrides"})
    return own, encoder, block, experiment.methods[method].decide


def _size(draft: Draft, options: Options, choices: Choices, before: list[str], methods: list[str]) -> None:
    """Give new networks the sizes that were asked for. Changing an earlier one's would train it again."""
    experiment, given = draft.experiment, options.sizes
    old = networks(experiment, before)
    if layers := given.pop("layers", None):
        if any(layers_of(experiment, recipe) != layers for recipe in old.values()):
            raise UserError("--layers: this folder's networks have another number. Give --out a new folder.")
        draft.params["encoders"]["layers"] = layers
    taken = {recipe.training for recipe in old.values()}
    for method, recipe in networks(experiment, [*before, *methods]).items():
        if layers and isinstance(recipe, Embedding):
            draft.methods["methods"][method]["train"].setdefault("layers", layers)
        of_a_paper = isinstance(recipe, Neural | Classifier | Reading) and experiment.encoders[recipe.encoder]
        is_chosen = of_a_paper and not of_a_paper.network and not before
        blocks = {recipe.training: choices.training if is_chosen else given}
        if isinstance(recipe, Reading) and recipe.parser:
            blocks[experiment.parsers[recipe.parser].training] = given
        for name, sizes in blocks.items():
            block = draft.params["training"][name]
            if name in taken and (other := [key for key in sizes if block.get(key) != sizes[key]]):
                raise UserError(
                    f"{flag(other[0])}: this folder's networks have {block.get(other[0])}. To compare, "
                    f"give --vary {other[0]}={block.get(other[0])},{sizes[other[0]]}."
                )
            block.update(sizes)


def unused(draft: Draft, options: Options) -> list[str]:
    """The options that no method of the workspace has a use for."""
    experiment = draft.experiment
    recipes = list(map(experiment.recipe, draft.in_use))
    found = [] if networks(experiment, draft.in_use) else list(options.sizes)
    found += ["seeds"] * bool(
        options.seeds
        and not experiment.folds(draft.dataset)
        and all(map(experiment.is_deterministic, draft.in_use))
    )
    sources = {experiment.encoders[name].source for one in recipes for name in experiment.encoder_names(one)}
    asked = {draft.methods["encoders"][draft.encoder(one)]["source"] for one in options.encoder or ()}
    return list(map(flag, found + ["encoder"] * bool(asked - sources)))


def _name_questions(draft: Draft, before: Experiment, pairs: list[Pair]) -> None:
    """Each command's are corrected among themselves, so an earlier verdict stays as it is."""
    listed = list(draft.params.get("questions") or ()) or [
        {"baseline": one.baseline, "candidate": one.candidate, "datasets": list(one.datasets)}
        for one in default_questions(before)
    ]
    known = {(one["baseline"], one["candidate"]) for one in listed}
    family = {"family": max(one.get("family", 1) for one in listed) + 1} if listed else {}
    new = [
        {"baseline": baseline, "candidate": candidate, "datasets": [draft.dataset], **family}
        for baseline, candidate in dict.fromkeys(pairs)
        if (baseline, candidate) not in known
    ]
    if new:
        draft.set_questions([*listed, *new])
