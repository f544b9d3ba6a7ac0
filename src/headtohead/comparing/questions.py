"""Turn the options into methods, runs and the main questions, all before anything trains."""

from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any

from headtohead.comparing.choices import LADDERS, LINEAR, SEEDS
from headtohead.comparing.drafts import Draft, slug
from headtohead.comparing.options import Options, flag
from headtohead.errors import UserError, suggest
from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.settings.kind import Network
from headtohead.experiment.settings.training import Block
from headtohead.report.questions import default_questions
from headtohead.strict import validate

Pair = tuple[str, str]
"""A baseline and its candidate."""


def ask(draft: Draft, options: Options, *, fine_tune: bool) -> None:
    """Add to the draft the methods, runs and main questions that the options ask for.

    Without `fine_tune`, the ladder ends after its cheap rung.
    """
    earlier, before = draft.experiment, draft.in_use
    cheap, tuned = LADDERS[earlier.task(draft.dataset)]
    for method in options.methods or ():
        _check_method(draft, method)
    # Without --methods, encoders are compared frozen and fine-tuned, and a setting where it has a place.
    embedding = [cheap[-1], tuned] if fine_tune else [cheap[-1]]
    # Each group holds one method in several variants, of which the first is the baseline of the others.
    groups = [
        *_by_encoder(draft, options, options.methods or embedding),
        *_by_setting(draft, options, [tuned, cheap[-1]] if fine_tune else [cheap[-1], tuned]),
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
        if not groups:
            pairs = []  # Beside outside answers, our methods against each other are no main question.
        pairs += [(name, one) for name in options.against for one in ours if one != name]
        methods += options.against

    for method in methods:
        draft.know(method)
    _size(draft, options, before, methods)
    seeds = options.seeds or _seeds(draft)
    for method in dict.fromkeys(methods):
        draft.add_runs(method, seeds)
    _name_questions(draft, earlier, pairs)


def _check_method(draft: Draft, method: str) -> None:
    draft.know(method)
    experiment = draft.experiment
    task = experiment.task(draft.dataset)
    fitting = [name for name in experiment.methods if task in experiment.recipe(name).tasks]
    if method not in fitting:
        raise UserError(f"--methods: {method} can't learn {task} data. Choose from: {', '.join(fitting)}.")


def networks(experiment: Experiment, methods: list[str]) -> dict[str, Network]:
    """Return the recipes of the networks among these methods, and of those that they build on."""
    names = (name for method in methods for name in (experiment.parent(method), method) if name)
    recipes = {name: experiment.recipe(name) for name in names}
    return {name: recipe for name, recipe in recipes.items() if isinstance(recipe, Network)}


def _climbs_on(draft: Draft, options: Options) -> bool:
    """Say whether the user now allows the fine-tuning that the folder has gone without."""
    return bool(options.minutes or options.sizes) and not networks(draft.experiment, draft.in_use)


def _seeds(draft: Draft) -> int:
    """Return as many seeds as the workspace's networks have. Without any, 1 stands for a round of folds."""
    methods = [run.method for run in draft.runs]
    usual = 1 if draft.experiment.folds(draft.dataset) else SEEDS
    return max(map(methods.count, networks(draft.experiment, draft.in_use)), default=usual)


def _among(experiment: Experiment, methods: list[str]) -> Iterator[Pair]:
    """Pair each method with its baseline if that is among them, and otherwise with the first of them.

    A method that is alone is paired with `linear`.
    """
    methods = list(dict.fromkeys(methods))
    baselines = {name: experiment.methods[name].baseline for name in methods}
    first = LINEAR
    if len(methods) > 1:
        first = next((name for name in methods if baselines[name] not in methods), LINEAR)
    for name, baseline in baselines.items():
        if name != first:
            yield (baseline if baseline and baseline in methods else first), name


def _by_encoder(draft: Draft, options: Options, methods: list[str]) -> Iterator[list[str]]:
    """For each method that has an encoder, yield its variants that read each of the given encoders alone.

    A single encoder is set against the method as the workspace has it.
    """
    encoders = [draft.encoder(one) for one in options.encoder or ()]
    if not encoders or (len(encoders) == 1 and not draft.in_use):
        return
    for method in methods:
        draft.know(method)
        if draft.experiment.encoder_name(draft.experiment.recipe(method)):
            variants = [_variant(draft, method, "encoder", name) for name in encoders]
            group = list(dict.fromkeys(variants if len(variants) > 1 else [method, *variants]))
            if len(group) > 1:
                yield group


def _by_setting(draft: Draft, options: Options, usual: list[str]) -> Iterator[list[str]]:
    """For each key of --vary, yield a method's variants with each value.

    The methods are all of --methods that have the key, or else the first of `usual` that has it.
    """
    for key, values in (options.vary or {}).items():
        for method in options.methods or usual:
            draft.know(method)
        keys = {one: _keys(draft.experiment, one) for one in options.methods or usual}
        subjects = [one for one in keys if key in keys[one]]
        if not subjects:
            known = set().union(*keys.values())
            raise UserError(f"--vary: {key} is no setting of {' or '.join(keys)}. {suggest(key, known)}")
        for method in subjects if options.methods else subjects[:1]:
            group = list(dict.fromkeys(_variant(draft, method, key, one) for one in values))
            if len(group) < 2:
                raise UserError(f"--vary: the values of {key} are all the same. Give two that differ.")
            yield group


def _keys(experiment: Experiment, method: str) -> set[str]:
    """Return the settings of a method that --vary may change."""
    train = experiment.methods[method].train
    keys = set(type(train).model_fields)
    if isinstance(train, Network):
        keys.update(Block.model_fields)
    return keys - {"model", "method", "task", "training", "overrides", "encoder"}


def _variant(draft: Draft, method: str, key: str, value: Any) -> str:
    """Return the name of the method with this one change. It is defined, unless its like is there."""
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
        if "decide" in entry:
            own["decide"] = dict(entry["decide"])
        draft.define(name, own)
    experiment = draft.experiment
    same = [one for one in (*draft.in_use, method) if _meaning(experiment, one) == _meaning(experiment, name)]
    if is_new and same:
        del draft.methods["methods"][name]
    return same[0] if same else name


def _meaning(experiment: Experiment, method: str) -> object:
    """Return all that a method's results depend on, by which two methods are found to be the same."""
    train, recipe = experiment.methods[method].train, experiment.recipe(method)
    encoder = experiment.encoders.get(experiment.encoder_name(recipe) or "")
    block = experiment.training(method, recipe) if isinstance(recipe, Network) else None
    own = train.model_dump(exclude={"encoder", "training", "overrides"})
    return own, encoder, block, experiment.methods[method].decide


def _size(draft: Draft, options: Options, before: list[str], methods: list[str]) -> None:
    """Give new networks the sizes that were asked for. Changing an earlier one's would train it again."""
    experiment, given = draft.experiment, options.sizes
    old = networks(experiment, before)
    if layers := given.pop("layers", None):
        if any(recipe.kept_layers(experiment) != layers for recipe in old.values()):
            raise UserError("--layers: this folder's networks have another number. Give --out a new folder.")
        draft.params["encoders"]["layers"] = layers
    taken = {recipe.training for recipe in old.values()}
    for method, recipe in networks(experiment, [*before, *methods]).items():
        if layers and recipe.embeds:
            draft.methods["methods"][method]["train"].setdefault("layers", layers)
        # In a new workspace, a paper's Transformer gets all the chosen sizes, which include the given ones.
        is_chosen = False
        if recipe.encoders and not recipe.embeds and not before:
            is_chosen = not experiment.encoders[recipe.encoders[0]].network
        blocks = {recipe.training: draft.choices.training if is_chosen else given}
        if parser := recipe.named("parser"):
            blocks[experiment.sections["parsers"][parser].training] = given
        for name, sizes in blocks.items():
            block = draft.params["training"][name]
            other = [key for key in sizes if block.get(key) != sizes[key]]
            if name in taken and other:
                raise UserError(
                    f"{flag(other[0])}: this folder's networks have {block.get(other[0])}. To compare, "
                    f"give --vary {other[0]}={block.get(other[0])},{sizes[other[0]]}."
                )
            block.update(sizes)


def unused(draft: Draft, options: Options) -> list[str]:
    """Return the given options that no method of the workspace has a use for."""
    experiment = draft.experiment
    recipes = list(map(experiment.recipe, draft.in_use))
    found = [] if networks(experiment, draft.in_use) else list(options.sizes)
    has_no_luck = all(map(experiment.is_deterministic, draft.in_use)) and not experiment.folds(draft.dataset)
    if options.seeds and has_no_luck:
        found.append("seeds")
    sources = {experiment.encoders[name].source for one in recipes for name in experiment.encoder_names(one)}
    asked = {draft.methods["encoders"][draft.encoder(one)]["source"] for one in options.encoder or ()}
    if asked - sources:
        found.append("encoder")
    return list(map(flag, found))


def _name_questions(draft: Draft, before: Experiment, pairs: list[Pair]) -> None:
    """Add these pairs to the main questions in params.yaml.

    Each command's questions form a family, whose intervals are widened only for each other. So an earlier
    verdict stays as it is.
    """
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
