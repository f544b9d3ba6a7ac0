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
from headtohead.scaffold.create import empty_params
from headtohead.scaffold.grids import CHEAP_ROUNDS, Wanted, with_parents
from headtohead.scaffold.lines import append, dump, extend, load
from headtohead.scaffold.template import TEMPLATE, read_profile
from headtohead.settings.experiment import Experiment
from headtohead.settings.params import OwnFile
from headtohead.settings.recipes import Embedding, Network, Pretrained


@dataclass
class Draft:
    params: CommentedMap
    methods: CommentedMap
    dataset: str
    cheap_rounds: int = CHEAP_ROUNDS
    """The fewest rounds of folds that a cheap method gets."""
    added: list[Wanted] = field(default_factory=list)
    """Runs that `params` doesn't list yet."""

    @classmethod
    def new(cls, file: Path, entry: dict[str, Any], choices: Choices) -> Self:
        """A profile's settings, with the choices written in, and no run."""
        name = slug(file.stem) or "data"
        # `headtohead add --study` would take it for the paper's data, and YAML a number for no name.
        name = f"my-{name}" if name in read_profile(choices.profile).datasets or name[0].isdigit() else name
        draft = cls(load(empty_params(choices.profile)), copy.deepcopy(_shipped()), name)
        draft.params["comparisons"] = []
        draft.params["encoders"].update(layers=choices.layers, instead={})
        append(draft.params["datasets"], name, entry)
        draft.params["datasets"][name].fa.set_block_style()
        cheap, tuned = LADDERS[entry["task"]]
        for method in (*cheap, tuned, *PAPERS[entry["task"]]):
            draft.choose_for(method, choices)
        return draft

    @classmethod
    def read(cls, root: Path) -> Self:
        params = Experiment.read(root).params
        own = (name for name, entry in params.datasets.items() if isinstance(entry, OwnFile))
        if not (dataset := next(own, None)):
            raise UserError(f"{root / 'params.yaml'} no longer lists your file. Give --out a new folder.")
        texts = ((root / name).read_text(encoding="utf-8-sig") for name in ("params.yaml", "methods.yaml"))
        return cls(load(next(texts)), load(next(texts)), dataset)

    @property
    def experiment(self) -> Experiment:
        return Experiment.of(_plain(self.params), _plain(self.methods))

    @property
    def runs(self) -> list[Wanted]:
        folds = self.params["datasets"][self.dataset].get("folds")
        lines = (line for line in (self.params["runs"] or {}).values() if line["dataset"] == self.dataset)
        return [*(Wanted(self.dataset, folds, line["method"], line["seed"]) for line in lines), *self.added]

    @property
    def in_use(self) -> list[str]:
        return list(dict.fromkeys(run.method for run in self.runs))

    def texts(self) -> dict[str, str]:
        """Each file's text, by its name."""
        profile = read_profile(self.params["profile"])
        text, _ = extend(dump(self.params), _plain(self.methods), profile, self.added)
        return {"methods.yaml": dump(self.methods), "params.yaml": text}

    def choose_for(self, method: str, choices: Choices) -> None:
        experiment = self.experiment
        recipe = experiment.recipe(method)
        if isinstance(recipe, Pretrained | Embedding) and recipe.encoder and recipe.encoder != TOPICS_ENCODER:
            chosen = self.encoder(
                choices.frozen_encoder if isinstance(recipe, Embedding) else choices.encoder
            )
            if chosen != recipe.encoder:
                self.params.setdefault("encoders", {}).setdefault("instead", {})[recipe.encoder] = chosen
        if isinstance(recipe, Embedding) and not choices.reads_more_encoders:
            self.methods["methods"][method]["train"].pop("more_encoders", None)
        if isinstance(recipe, Network) and not isinstance(recipe, Embedding):
            block = self.params["training"][recipe.training]
            block.update(choices.training)
            # A profile's windows are made for its own `max_length`, which has just been replaced.
            for key in ("stride", "other_windows"):
                block.pop(key, None)

    def know(self, method: str, choices: Choices) -> None:
        """A workspace of an earlier release takes a newer method from this one's methods.yaml."""
        if method in self.methods["methods"]:
            return
        require(method, {*self.methods["methods"], *_shipped()["methods"]}, "--methods")
        entry = _plain(_shipped()["methods"][method])
        for other in filter(None, (entry.get("baseline"), entry["train"].get("method"))):
            self.know(other, choices)
        for encoder in filter(
            None, [entry["train"].get("encoder"), *entry["train"].get("more_encoders", ())]
        ):
            self.encoder(encoder)
        if block := entry["train"].get("training"):
            shipped = load(empty_params(self.params["profile"]))["training"][block]
            self.params["training"].setdefault(block, _plain(shipped))
        self.define(method, entry)
        if isinstance(self.experiment.recipe(method), Embedding):
            self.choose_for(method, choices)

    def define(self, method: str, entry: dict[str, Any]) -> None:
        self.methods["methods"][method] = block = CommentedMap()
        for key, value in entry.items():
            append(block, key, value) if isinstance(value, dict) else block.update({key: value})

    def set_questions(self, questions: list[dict[str, Any]]) -> None:
        lines = CommentedSeq(map(CommentedMap, questions))
        for line in lines:
            line.fa.set_flow_style()
        if "questions" not in self.params:
            self.params.insert(list(self.params).index("training"), "questions", None)
        self.params["questions"] = lines

    def add_runs(self, method: str, seeds: int) -> None:
        experiment, present = self.experiment, set(self.runs)
        folds = experiment.folds(self.dataset)
        wanted = with_parents(experiment, self.dataset, method, seeds, folds, self.cheap_rounds)
        self.added += [run for run in dict.fromkeys(wanted) if run not in present]

    def encoder(self, asked: str) -> str:
        """The name of an entry for it, which is made if there is none."""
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
        name = asked if asked in _shipped()["encoders"] and not names else slug(Path(source).name) or "mine"
        while name in listed or name[0].isdigit():
            name = f"my-{name}"
        append(listed, name, entry)
        listed.move_to_end(name, last=False)  # The last entry carries the comment of the next section.
        return name


def slug(text: str) -> str:
    return "-".join(re.findall(r"\w+", text))[:40].strip("-_")


def _source(asked: str) -> str:
    if (folder := Path(asked).expanduser()).is_dir():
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
    """Without ruamel's types, and without a file's format version."""
    return json.loads(json.dumps({key: value for key, value in content.items() if key != "format"}))
