"""params.yaml and methods.yaml together, with the checks that span both."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from headtohead.class_sources import names_a_class
from headtohead.data.folds import ROUNDS
from headtohead.data.sources import SOURCES, DataSource
from headtohead.errors import UserError, require
from headtohead.experiment.registry import SECTIONS
from headtohead.experiment.settings.kind import Kind, Network
from headtohead.experiment.settings.methods import EncoderSource, Method, methods_file
from headtohead.experiment.settings.params import Dataset, OwnFile, Params, Run, RunKey
from headtohead.experiment.settings.training import Block
from headtohead.experiment.workspace import Workspace, see_own_classes
from headtohead.scoring.rules import Decide, Tuned
from headtohead.scoring.tasks import get_task
from headtohead.strict import read_yaml, validate


def source_of(dataset: Dataset | OwnFile) -> DataSource:
    if isinstance(dataset, OwnFile):
        return DataSource("Your own data", dataset.task, dataset.source, documents="")
    return SOURCES[dataset.source]


def has_ready_split(dataset: Dataset | OwnFile) -> bool:
    """Say whether the data comes with a split. That split stays as it is, so such data takes no folds."""
    return len(dataset.files) > 1 if isinstance(dataset, OwnFile) else source_of(dataset).has_test


OWN_KIND_OR_TASK = re.compile(r"'(model|task)': '[\w.]+:\w+'")
"""Finds, in printed settings, a class that has to be imported in order to read them."""


def _has_a_use_for(rule: Decide, task_name: str) -> bool:
    """Say whether a `decide` rule changes anything on this task."""
    task = get_task(task_name)
    return task.has_thresholds or (task.has_labels and isinstance(rule, Tuned))


@dataclass(frozen=True)
class Experiment:
    params: Params
    methods: dict[str, Method]
    encoders: dict[str, EncoderSource]
    sections: dict[str, dict[str, Any]]
    """The entries of the other sections of methods.yaml. `registry.SECTIONS` gives their classes."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        params, methods = read_yaml(folder / "params.yaml"), read_yaml(folder / "methods.yaml")
        if OWN_KIND_OR_TASK.search(str([params, methods])):
            see_own_classes(Workspace(folder))
        return cls.of(params, methods)

    @classmethod
    def of(cls, params: object, methods: object) -> Self:
        checked = validate(Params, params, "params.yaml")
        listed = validate(methods_file(), methods, "methods.yaml")
        sections = {name: getattr(listed, name) for name in SECTIONS}
        experiment = cls(checked, listed.methods, listed.encoders, sections)
        for name, encoder in listed.encoders.items():
            if encoder.built_in:
                validate(encoder.built_in, encoder.options, f"methods.yaml: encoders.{name}.options")
        for check in (experiment._check_parts, experiment._check_decision):
            for name in experiment.methods:
                check(name, f"methods.yaml: methods.{name}")
        experiment._check_params()
        return experiment

    @property
    def own_classes(self) -> list[str]:
        """The classes of the user's own that are imported whenever these settings are read."""
        kinds = [method.train.model for method in self.methods.values()]
        return [*filter(names_a_class, kinds), *self.own_tasks]

    @property
    def own_tasks(self) -> list[str]:
        """The tasks of the user's own that the data sets name."""
        return sorted(set(filter(names_a_class, map(self.task, self.params.datasets))))

    def title(self, method: str) -> str:
        return self.methods[method].title or method

    def task(self, dataset: str) -> str:
        return source_of(self.params.datasets[dataset]).task

    def is_own(self, dataset: str) -> bool:
        return isinstance(self.params.datasets[dataset], OwnFile)

    def folds(self, dataset: str) -> int | None:
        return self.params.datasets[dataset].folds

    @property
    def best_dataset(self) -> str | None:
        """The data set that `models/best` is for."""
        in_use = {run.dataset for run in self.params.runs.values()}
        own = (name for name in self.params.datasets if self.is_own(name) and name in in_use)
        return self.params.best or next(own, None)

    def recipe(self, method: str) -> Kind:
        """Return how the method trains, or how the one whose training it shares does."""
        train = self.methods[method].train
        return self.recipe(train.shares_training_of) if train.shares_training_of else train

    def parent(self, method: str) -> str | None:
        """Return the method whose training this one shares or builds on."""
        return self.methods[method].train.builds_on

    def is_deterministic(self, method: str) -> bool:
        return self.recipe(method).deterministic

    def is_outside(self, method: str) -> bool:
        return self.recipe(method).is_outside

    def encoder_name(self, recipe: Kind) -> str | None:
        """Return the recipe's encoder, or what params.yaml puts in its place."""
        name = recipe.named("encoder")
        return self._stand_in(name) if name else None

    def encoder_names(self, recipe: Kind) -> list[str]:
        """Return the same for all of the recipe's encoders. Two that have one stand-in count as one."""
        return list(dict.fromkeys(map(self._stand_in, recipe.encoders)))

    def encoder_titles(self, recipe: Kind) -> list[str]:
        """Return what a report calls each of the recipe's encoders."""
        return [self.encoders[name].title for name in self.encoder_names(recipe)]

    def _stand_in(self, name: str) -> str:
        sizes = self.params.encoders
        for_all = None if self.encoders[name].network else sizes.use
        return sizes.instead.get(name) or for_all or name

    def training(self, method: str, recipe: Network) -> Block:
        """Return the block of params.yaml that the recipe names, with the recipe's own changes."""
        where = f"methods.yaml: {recipe.section.format(method)}"
        require(recipe.training, self.params.training, f"{where}.training, a block of params.yaml")
        block = self.params.training[recipe.training].model_dump()
        return validate(Block, block | recipe.overrides, f"{where}.overrides")

    @cached_property
    def run_names(self) -> dict[RunKey, str]:
        """Each run's name by its key. Where two lines have one key, it is the first line's name."""
        return {run.key: name for name, run in reversed(self.params.runs.items())}

    def parent_run(self, name: str) -> str | None:
        run = self.params.runs[name]
        method = self.parent(run.method)
        if not method:
            return None
        if parent := self.run_names.get(run.key._replace(method=method)):
            return parent
        raise UserError(
            f"params.yaml: runs.{name} needs the training of {method} on {run.dataset} "
            f"with seed {run.seed}, and there is no such run. Add it."
        )

    def trained_by(self, name: str) -> str:
        """Return the run that trains for this one: itself, unless its method shares another's training."""
        if self.methods[self.params.runs[name].method].train.shares_training_of:
            return self.parent_run(name) or name
        return name

    def _check_parts(self, name: str, where: str) -> None:
        method, train = self.methods[name], self.methods[name].train
        if method.baseline is not None:
            require(method.baseline, self.methods.keys() - {name}, f"{where}.baseline")
        if main_encoder := train.named("encoder"):
            require(main_encoder, self.encoders, f"{where}.train.encoder")
        for section, (key, _) in SECTIONS.items():
            if entry := train.named(key):
                require(entry, self.sections[section], f"{where}.train.{key}")
        for encoder in train.encoders:
            require(encoder, self.encoders, f"{where}.train.more_encoders")
            if train.needs_transformer and self.encoders[encoder].network:
                raise UserError(
                    f"{where}.train: {train.needs_transformer} needs a Transformer, not {encoder}."
                )
        train.check(self, where)

    def _check_decision(self, name: str, where: str) -> None:
        method, recipe = self.methods[name], self.recipe(name)
        decides = "decide" in method.model_fields_set
        if decides and not any(_has_a_use_for(method.decide, task) for task in recipe.tasks):
            raise UserError(
                f"{where}.decide: without several labels a text, the highest score wins. Remove it."
            )
        recipe.check_decision(method.decide if decides else None, where)
        if method.baseline:
            self._check_comparable(method.baseline, name, f"{where}.baseline")

    def _check_comparable(self, baseline: str, candidate: str, where: str) -> None:
        if not set(self.recipe(baseline).tasks) & set(self.recipe(candidate).tasks):
            raise UserError(f"{where}: {baseline} and {candidate} learn different tasks. Pick another pair.")

    def _check_params(self) -> None:
        params = self.params
        if params.encoders.use is not None:
            require(params.encoders.use, self.encoders, "params.yaml: encoders.use")
        for name in (*params.encoders.instead, *params.encoders.instead.values()):
            require(name, self.encoders, "params.yaml: encoders.instead")
        for name, dataset in params.datasets.items():
            require(dataset.source, {*SOURCES, "file"}, f"params.yaml: datasets.{name}.source")
            get_task(self.task(name))
            if dataset.folds and has_ready_split(dataset):
                raise UserError(
                    f"params.yaml: datasets.{name} has a split of its own, which stays. Remove `folds`."
                )
        if params.best is not None:
            require(params.best, params.datasets, "params.yaml: best, a data set")
        for section, pairs in (("questions", params.questions), ("comparisons", params.comparisons)):
            for index, pair in enumerate(pairs):
                where = f"params.yaml: {section}.{index}"
                require(pair.baseline, self.methods, f"{where}.baseline")
                require(pair.candidate, self.methods.keys() - {pair.baseline}, f"{where}.candidate")
                self._check_comparable(pair.baseline, pair.candidate, where)
        for index, question in enumerate(params.questions):
            for name in question.datasets or ():
                require(name, params.datasets, f"params.yaml: questions.{index}.datasets")
        for name, run in params.runs.items():
            self._check_run(name, run)

    def _check_run(self, name: str, run: Run) -> None:
        where = f"params.yaml: runs.{name}"
        if name.lower() in ("best", "history"):
            raise UserError(f"{where}: models/{name} is kept for the best model. Give the run another name.")
        require(run.dataset, self.params.datasets, f"{where}.dataset")
        require(run.method, self.methods, f"{where}.method")
        folds = self.folds(run.dataset)
        if folds and not 1 <= run.seed <= ROUNDS * folds:
            raise UserError(f"{where}.seed: with {folds} folds, seeds run from 1 to {ROUNDS * folds}.")
        recipe, task = self.recipe(run.method), self.task(run.dataset)
        if task not in recipe.tasks:
            raise UserError(f"{where}: {run.dataset} is {task} data, which {run.method} can't learn.")
        recipe.check_run(self, run.method)
        first = self.run_names[run.key]
        if first != name:
            raise UserError(f"{where} repeats runs.{first}. Remove it, or give it another seed.")
        self.parent_run(name)
