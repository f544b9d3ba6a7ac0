"""A comparison's params.yaml and methods.yaml while they are being edited, with their comments."""

import copy
import json
import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Self

from ruamel.yaml.comments import CommentedMap, CommentedSeq

from headtohead.comparing.choices import LADDERS, PAPERS, TOPICS_ENCODER, Choices
from headtohead.errors import UserError, require
from headtohead.experiment.scaffold.create import empty_params
from headtohead.experiment.scaffold.grids import CHEAP_ROUNDS, Wanted, with_parents
from headtohead.experiment.scaffold.lines import append, dump, extend, load
from headtohead.experiment.scaffold.template import TEMPLATE, read_profile
from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.settings.kind import Network


@dataclass
class Draft:
    """The two files' contents, which nothing writes until `texts` is asked for."""

    params: CommentedMap
    methods: CommentedMap
    dataset: str
    choices: Choices
    """The encoders and sizes for the methods that join the workspace."""
    cheap_rounds: int = CHEAP_ROUNDS
    """The fewest rounds of folds that a cheap method gets."""
    added: list[Wanted] = field(default_factory=list)
    """Runs that `params` doesn't list yet."""

    @classmethod
    def new(cls, file: Path, entry: dict[str, Any], choices: Choices) -> Self:
        """Start from a profile's settings, with the choices written in, and with no run."""
        name = slug(file.stem) or "data"
        # `headtohead add --study` would take it for the paper's data, and YAML a number for no name.
        if name in read_profile(choices.profile).datasets or name[0].isdigit():
            name = f"my-{name}"
        draft = cls(load(empty_params(choices.profile)), copy.deepcopy(_shipped()), name, choices)
        draft.params["comparisons"] = []
        draft.params["encoders"].update(layers=choices.layers, instead={})
        draft.params["training"]["finetuning"].update(choices.finetuning)
        append(draft.params["datasets"], name, entry)
        draft.params["datasets"][name].fa.set_block_style()
        cheap, tuned = LADDERS[entry["task"]]
        for method in (*cheap, tuned, *PAPERS[entry["task"]]):
            draft.choose_for(method)
        return draft

    @classmethod
    def read(cls, root: Path, dataset: str, choices: Choices) -> Self:
        """Start from the settings of a workspace, whose data set `dataset` is the user's file."""
        params = load((root / "params.yaml").read_text(encoding="utf-8-sig"))
        methods = load((root / "methods.yaml").read_text(encoding="utf-8-sig"))
        return cls(params, methods, dataset, choices)

    @property
    def experiment(self) -> Experiment:
        return Experiment.of(_plain(self.params), _plain(self.methods))

    @property
    def runs(self) -> list[Wanted]:
        """The runs on the user's file, with those that have been added."""
        folds = self.params["datasets"][self.dataset].get("folds")
        lines = (line for line in (self.params["runs"] or {}).values() if line["dataset"] == self.dataset)
        return [*(Wanted(self.dataset, folds, line["method"], line["seed"]) for line in lines), *self.added]

    @property
    def in_use(self) -> list[str]:
        """The methods that have runs."""
        return list(dict.fromkeys(run.method for run in self.runs))

    def texts(self) -> dict[str, str]:
        """Return each file's text, by its name."""
        profile = read_profile(self.params["profile"])
        text, _ = extend(dump(self.params), _plain(self.methods), profile, self.added)
        return {"methods.yaml": dump(self.methods), "params.yaml": text}

    def choose_for(self, method: str) -> None:
        """Write the choices into the settings that this method reads."""
        experiment, choices = self.experiment, self.choices
        recipe = experiment.recipe(method)
        named = recipe.named("encoder")
        if named and named != TOPICS_ENCODER:
            chosen = self.encoder(choices.frozen_encoder if recipe.embeds else choices.encoder)
            if chosen != named:
                self.params.setdefault("encoders", {}).setdefault("instead", {})[named] = chosen
        if recipe.embeds and not choices.reads_more_encoders:
            self.methods["methods"][method]["train"].pop("more_encoders", None)
        if isinstance(recipe, Network) and not recipe.embeds:
            block = self.params["training"][recipe.training]
            block.update(choices.training)
            # A profile's windows are made for its own `max_length`, which has just been replaced.
            for key in ("stride", "other_windows"):
                block.pop(key, None)

    def know(self, method: str) -> None:
        """Make sure that the method is defined. A workspace of an earlier release takes it from this one."""
        if method in self.methods["methods"]:
            return
        require(method, {*self.methods["methods"], *_shipped()["methods"]}, "--methods")
        entry = _plain(_shipped()["methods"][method])
        for other in filter(None, (entry.get("baseline"), entry["train"].get("method"))):
            self.know(other)
        for encoder in filter(
            None, [entry["train"].get("encoder"), *entry["train"].get("more_encoders", ())]
        ):
            self.encoder(encoder)
        if block := entry["train"].get("training"):
            shipped = load(empty_params(self.params["profile"]))["training"][block]
            self.params["training"].setdefault(block, _plain(shipped))
        self.define(method, entry)
        if self.experiment.recipe(method).embeds:
            self.choose_for(method)

    def define(self, method: str, entry: dict[str, Any]) -> None:
        """Put a method's entry into methods.yaml."""
        block = CommentedMap()
        for key, value in entry.items():
            if isinstance(value, dict):
                append(block, key, value)
            else:
                block[key] = value
        self.methods["methods"][method] = block

    def set_questions(self, questions: list[dict[str, Any]]) -> None:
        lines = CommentedSeq(map(CommentedMap, questions))
        for line in lines:
            line.fa.set_flow_style()
        if "questions" not in self.params:
            self.params.insert(list(self.params).index("training"), "questions", None)
        self.params["questions"] = lines

    def add_runs(self, method: str, seeds: int) -> None:
        """Add the runs that the method lacks for these seeds, and those that they build on."""
        experiment, present = self.experiment, set(self.runs)
        folds = experiment.folds(self.dataset)
        wanted = with_parents(experiment, self.dataset, method, seeds, folds, self.cheap_rounds)
        self.added += [run for run in dict.fromkeys(wanted) if run not in present]

    def encoder(self, asked: str) -> str:
        """Return the name of the encoder's entry in methods.yaml, which is made if there is none.

        `asked` is a name in this workspace's methods.yaml or in ours, a model on the hub, or a folder.
        """
        listed = self.methods["encoders"]
        entry = listed.get(asked) or _shipped()["encoders"].get(asked)
        source = entry["source"] if entry else _source(asked)
        names = [asked] if asked in listed else [name for name in listed if listed[name]["source"] == source]
        if names and self.experiment.encoders[names[0]].network:
            raise UserError(f"--encoder takes a Transformer. For {asked}, give --methods one that uses it.")
        # A name that params.yaml puts another in the place of no longer leads to its own encoder.
        replaced = self.params.get("encoders", {}).get("instead", {})
        entry = _plain(listed[names[0]] if names else entry or {"source": source})
        alike = [name for name in (*names, *listed) if listed[name] == entry and name not in replaced]
        if alike:
            return alike[0]
        is_ours = asked in _shipped()["encoders"] and not names
        name = asked if is_ours else slug(Path(source).name) or "mine"
        while name in listed or name[0].isdigit():
            name = f"my-{name}"
        append(listed, name, entry)
        listed.move_to_end(name, last=False)  # The last entry carries the comment of the next section.
        return name


def slug(text: str) -> str:
    """Turn a text into a name that settings allow."""
    return "-".join(re.findall(r"\w+", text))[:40].strip("-_")


def _source(asked: str) -> str:
    """Return the `source` of an encoder that the user gives as a folder or by its name on the hub."""
    folder = Path(asked).expanduser()
    if folder.is_dir():
        return str(folder.resolve())
    if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", asked):
        raise UserError(
            f"--encoder: there is no folder {asked}. Name one, or a model on the Hugging Face hub."
        )
    return asked


@cache
def _shipped() -> CommentedMap:
    return load((TEMPLATE / "methods.yaml").read_text(encoding="utf-8"))


def _plain(content: dict[str, Any]) -> dict[str, Any]:
    """Return a copy in plain Python types, without a file's format version."""
    return json.loads(json.dumps({key: value for key, value in content.items() if key != "format"}))
