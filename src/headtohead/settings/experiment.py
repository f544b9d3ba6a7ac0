"""params.yaml and methods.yaml together, with the checks that span both."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from headtohead.data.sources import SOURCES
from headtohead.errors import UserError, suggest
from headtohead.settings.base import read_yaml, validate
from headtohead.settings.methods import EncoderSource, Generated, Linear, Method, Methods, Neural, Shared
from headtohead.settings.params import Params, Run
from headtohead.settings.training import Training


def require(name: str, valid: Collection[str], where: str) -> None:
    if name not in valid:
        raise UserError(f"{where}: '{name}' is unknown. {suggest(name, valid)}")


@dataclass(frozen=True)
class Experiment:
    params: Params
    methods: dict[str, Method]
    encoders: dict[str, EncoderSource]

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.of(read_yaml(folder / "params.yaml"), read_yaml(folder / "methods.yaml"))

    @classmethod
    def of(cls, params: object, methods: object) -> Self:
        checked = validate(Params, params, "params.yaml")
        catalogue = validate(Methods, methods, "methods.yaml")
        experiment = cls(checked, catalogue.methods, catalogue.encoders)
        experiment._check_methods()
        experiment._check_params()
        return experiment

    def title(self, method: str) -> str:
        return self.methods[method].title or method

    def recipe(self, method: str) -> Neural | Linear:
        """How the method trains, or how the one whose training it shares does."""
        train = self.methods[method].train
        return self.recipe(train.method) if isinstance(train, Shared) else train

    def is_deterministic(self, method: str) -> bool:
        return isinstance(self.recipe(method), Linear)

    def encoder_name(self, recipe: Neural) -> str:
        return self.params.encoders.use or recipe.encoder

    def training(self, method: str, recipe: Neural) -> Training:
        """The block of params.yaml that the recipe names, with the recipe's own changes."""
        where = f"methods.yaml: methods.{method}.train"
        require(recipe.training, self.params.training, f"{where}.training, a block of params.yaml")
        block = self.params.training[recipe.training].model_dump()
        return validate(Training, block | recipe.overrides, f"{where}.overrides")

    def find_run(self, dataset: str, method: str, seed: int) -> str | None:
        wanted = (dataset, method, seed)
        runs = self.params.runs.items()
        return next((name for name, run in runs if (run.dataset, run.method, run.seed) == wanted), None)

    def trained_by(self, name: str) -> str:
        """The run that does the training for this one: itself, unless its method shares another's."""
        run = self.params.runs[name]
        train = self.methods[run.method].train
        if not isinstance(train, Shared):
            return name
        if parent := self.find_run(run.dataset, train.method, run.seed):
            return parent
        raise UserError(
            f"params.yaml: runs.{name} shares the training of {train.method} on {run.dataset} "
            f"with seed {run.seed}, and there is no such run. Add it."
        )

    def _check_methods(self) -> None:
        for name, method in self.methods.items():
            where = f"methods.yaml: methods.{name}"
            if method.baseline is not None:
                require(method.baseline, self.methods.keys() - {name}, f"{where}.baseline")
            if isinstance(method.train, Neural):
                require(method.train.encoder, self.encoders, f"{where}.train.encoder")
            if isinstance(method.train, Shared):
                trained = [key for key, other in self.methods.items() if not isinstance(other.train, Shared)]
                require(method.train.method, trained, f"{where}.train.method, one that trains")
            recipe = self.recipe(name)
            if isinstance(method.decide, Generated) and getattr(recipe, "decoder", None) != "lstm":
                raise UserError(f"{where}.decide: only the lstm decoder generates. Use search or fixed.")

    def _check_params(self) -> None:
        params = self.params
        if params.encoders.use is not None:
            require(params.encoders.use, self.encoders, "params.yaml: encoders.use")
        for name, dataset in params.datasets.items():
            require(dataset.source, SOURCES, f"params.yaml: datasets.{name}.source")
        for index, pair in enumerate(params.comparisons):
            require(pair.baseline, self.methods, f"params.yaml: comparisons.{index}.baseline")
            others = self.methods.keys() - {pair.baseline}
            require(pair.candidate, others, f"params.yaml: comparisons.{index}.candidate")
        for name, run in params.runs.items():
            self._check_run(name, run)

    def _check_run(self, name: str, run: Run) -> None:
        where = f"params.yaml: runs.{name}"
        require(run.dataset, self.params.datasets, f"{where}.dataset")
        require(run.method, self.methods, f"{where}.method")
        if isinstance(recipe := self.recipe(run.method), Neural):
            self.training(run.method, recipe)
        if (first := self.find_run(run.dataset, run.method, run.seed)) != name:
            raise UserError(f"{where} repeats runs.{first}. Remove it, or give it another seed.")
        parent = self.trained_by(name)
        if run.needs != (needs := needs_of(run.dataset, None if parent == name else parent)):
            raise UserError(f"{where}.needs: should be {needs}, not {run.needs}.")


def needs_of(dataset: str, parent: str | None) -> str:
    """What a run's training starts from. A run's line spells it out, as DVC can't look it up."""
    return f"trained/{parent}" if parent else f"data/prepared/{dataset}"
