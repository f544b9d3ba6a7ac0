"""Make a comparison's workspace, or add a question to one, and say what is planned."""

import copy
import math
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from headtohead import intake
from headtohead.comparing import speed
from headtohead.comparing.choices import (
    FOLDS,
    LADDERS,
    LINEAR,
    MANY_ROWS,
    ROWS_FOR_ONE_ROUND,
    Choices,
    choose,
)
from headtohead.comparing.drafts import Draft
from headtohead.comparing.estimate import Estimator, Texts, in_words
from headtohead.comparing.options import Files, Options, note_question, note_start
from headtohead.comparing.questions import ask, layers_of, networks, unused
from headtohead.console import say, warn
from headtohead.data.groups import group_key
from headtohead.errors import UserError
from headtohead.experiment.plan import fetched_encoders
from headtohead.files import write_text
from headtohead.intake.problems import refuse_unusable
from headtohead.intake.table import counted
from headtohead.methods.outside.answers import matched
from headtohead.methods.outside.recipes import recipe_for
from headtohead.methods.outside.ties import Ties
from headtohead.pipeline.dealing import deal_folds
from headtohead.pipeline.fetch import fetch_encoders
from headtohead.scaffold.create import write_workspace
from headtohead.settings.experiment import Experiment
from headtohead.settings.params import OwnFile
from headtohead.settings.reading import NONE, ReadOptions
from headtohead.settings.recipes import Finetuned, Network, Neural, fused_layers
from headtohead.workspace import Workspace

COLUMNS = ("text", "label", "question", "id", "group")
FEWEST_EPOCHS = 2
FEWER_LAYERS = (4, 3, 2)
PLANNED_SHARE = 0.9
"""Of the minutes. The rest is for the estimate's error."""
HEADROOM = 1.2
"""On the minutes that a note advises, as the next command measures the machine's speed anew."""


class Proposal:
    """The settings that the options stand for. Nothing is written until `write`."""

    def __init__(self, out: Path, files: Files, options: Options) -> None:
        self.out, self.files, self.options = out, files, options
        self.is_new = not (out / "params.yaml").exists()
        draft = None if self.is_new else Draft.read(out)
        self.dataset = _read(files, options, draft)
        train, self.task = self.dataset.records("train"), self.dataset.options.task or ""
        self.texts = Texts.of(train, sum(len(part.splits) for part in self.dataset.parts))
        self.speed = None if options.methods == [LINEAR] else speed.measure()
        choices = choose(train, self.task, options if self.is_new else Options(), self.speed)
        draft = draft or Draft.new(files.path, self._entry(), choices)
        if self.texts.rows >= ROWS_FOR_ONE_ROUND:
            draft.cheap_rounds = 1
        if options.margin is not None:
            draft.params["margin"] = options.margin
        if options.slice:
            entry = draft.params["datasets"][draft.dataset]
            entry["slices"] = list(dict.fromkeys([*entry.get("slices", ()), *options.slice]))
        self.notes: list[str] = []
        for name, value in (options.against or {}).items():
            self._add_outside(draft, name, value)
        self.draft = self._within_budget(draft, choices)

    def _add_outside(self, draft: Draft, name: str, value: str) -> None:
        if name in draft.experiment.methods and not draft.experiment.is_outside(name):
            raise UserError(f"--against: {name} is the name of one of our methods. Choose another.")
        train = recipe_for(value, self.out)
        if "path" in train:
            file = Path(os.path.normpath(self.out.resolve() / train["path"]))
            rows = self.dataset.parts[-1 if self.files.test else 0].reading
            ties = Ties.read(Workspace(self.out).ties(draft.dataset, train["path"], train.get("column")))
            found = matched(file, train.get("column"), rows.records, rows.options, ties, rows.path)
            self.notes += (f"{name}: {note}" for note in found.notes)
        draft.define(name, {"train": train})

    def _entry(self) -> dict[str, Any]:
        """The data set's, in params.yaml."""
        files, options = self.files, self.options
        is_split = bool(files.dev or files.test)
        if is_split and (options.folds or 1) > 1:
            raise UserError(
                "--folds: a ready-made split stays as it is. Leave out --folds, or --dev and --test."
            )
        is_large = self.texts.rows >= MANY_ROWS
        folds = options.folds or (1 if is_split or is_large or options.seeds else FOLDS)
        return {
            "source": "file",
            **files.as_written(self.out.resolve()),
            "task": self.task,
            "read": _kept_options(options.read, self.dataset),
            "group_near_copies": True,
            "max_rows": options.max_rows,
            "split_seed": 0,
            "folds": folds if folds > 1 else None,
        }

    def _within_budget(self, start: Draft, choices: Choices) -> Draft:
        """The ladder's fine-tuning gets fewer epochs if it must, then fewer layers, and else is left out."""

        def asked(fine_tune: bool) -> Draft:
            ask(draft := copy.deepcopy(start), self.options, choices, fine_tune=fine_tune)
            return draft

        def needed(draft: Draft) -> float:
            return self.estimates(draft.experiment, [run.method for run in draft.added])[1] / PLANNED_SHARE

        def advised(draft: Draft) -> int:
            return math.ceil(HEADROOM * needed(draft) / 60)

        draft, budget = asked(True), self.options.budget(self.task)
        if budget == math.inf or needed(draft) <= budget or (without := asked(False)).added == draft.added:
            return draft
        is_open = not (self.options.epochs or networks(start.experiment, start.in_use))
        whole = minutes = advised(draft)
        for cheaper in _cheaper(draft, LADDERS[self.task].tuned) if is_open else ():
            if needed(cheaper) <= budget:
                self.notes.append(
                    "To fit the minutes, fine-tuning has fewer epochs or layers than usual. "
                    f"In full: --minutes {whole}, with an --out that hasn't been trained in"
                )
                return cheaper
            minutes = advised(cheaper)
        in_full = f", or {whole} to have it in full" * (whole > minutes)
        self.notes.append(
            f"Fine-tuning is left out to fit the minutes. To add it: --minutes {minutes}{in_full}"
        )
        return without

    def estimates(self, experiment: Experiment, runs: list[str]) -> list[float]:
        return Estimator(Workspace(self.out), experiment, self.texts).of_rungs(runs)

    def write(self) -> None:
        draft, texts = self.draft, self.draft.texts()
        with _undone_if_refused(self.out):
            if self.is_new:
                folds = draft.experiment.folds(draft.dataset)
                found = Options(read=self.dataset.options, folds=folds or 1)
                note_start(Workspace(self.out), self.files, self.options, found)
                write_workspace(self.out, texts)
                if folds:  # Too few rows for them are best refused while other options can still be given.
                    records = [
                        one for one in self.dataset.parts[0].reading.records if one.get("answers", True)
                    ]
                    deal_folds(Workspace(self.out), draft.dataset, records, list(map(group_key, records)))
            else:
                for name, text in texts.items():
                    write_text(self.out / name, text)
            fetch_encoders(workspace := Workspace(self.out))
            _check_encoders(workspace)
        note_question(workspace, self.options)

    def tell(self) -> None:
        if self.is_new:
            experiment = self.draft.experiment
            blocks = [experiment.training(*one) for one in networks(experiment, self.draft.in_use).items()]
            cut_at = min((one.max_length for one in blocks), default=2**62)  # A linear model reads all.
            in_folds = bool(experiment.folds(self.draft.dataset))
            problems = intake.find_problems(self.dataset, cut_at, in_folds=in_folds)
            say(f"{intake.describe(self.dataset, problems, in_folds=in_folds)}\n")
        say("\n".join(f"{key:<8}  {value}" for key, value in self._lines()))
        if names := unused(self.draft, self.options):
            warn(f"No method here has a use for {' or '.join(names)}.")

    def _lines(self) -> Iterator[tuple[str, str]]:
        draft, experiment = self.draft, self.draft.experiment
        folds, methods = experiment.folds(draft.dataset), [run.method for run in draft.runs]
        for one in experiment.params.questions:
            yield "question", f"Does {experiment.title(one.candidate)} beat {experiment.title(one.baseline)}?"
        yield "design", f"{folds} folds, so every row is tested" if folds else "one split, with seeds"
        for method in draft.in_use:
            runs = counted(methods.count(method), "run")
            yield "method", f"{method}: {', '.join([runs, *_settings(experiment, method)])}"
        if self.speed:
            yield "hardware", self.speed.description
        yield from (("note", note) for note in self.notes)


def _cheaper(draft: Draft, tuned: str) -> Iterator[Draft]:
    """The draft, with a little less fine-tuning at each turn, and alike for all that are compared."""
    (recipe,) = networks(draft.experiment, [tuned]).values()
    block = draft.params["training"][recipe.training]
    while block["epochs"] > FEWEST_EPOCHS:
        block["epochs"] -= 1
        yield draft
    recipes = networks(draft.experiment, draft.in_use)
    if all(isinstance(one, Finetuned) and not one.trained_layers for one in recipes.values()):
        for layers in FEWER_LAYERS:
            for method in recipes:
                draft.methods["methods"][method]["train"]["trained_layers"] = layers
            yield draft


def expectation(estimates: list[float], runs: int) -> str:
    first, whole = in_words(estimates[0]), in_words(sum(estimates))
    sooner = f" The cheap methods give verdicts and a model in {first}." if all(estimates) else ""
    return f"\nExpect {whole} for {counted(runs, 'run')}, on an otherwise idle machine.{sooner}\n"


def _settings(experiment: Experiment, method: str) -> Iterator[str]:
    recipe = experiment.recipe(method)
    for name in experiment.encoder_names(recipe):
        layers = layers_of(experiment, recipe)
        is_cut = layers and not experiment.encoders[name].network
        yield experiment.encoders[name].source + (f" (up to {layers} layers)" if is_cut else "")
    if isinstance(recipe, Network):
        block = experiment.training(method, recipe)
        yield f"{counted(block.epochs, 'epoch')} on up to {block.max_length} tokens"
    if isinstance(recipe, Finetuned) and recipe.trained_layers:
        yield f"at most the top {counted(recipe.trained_layers, 'layer')}"


def _read(files: Files, options: Options, draft: Draft | None) -> intake.Dataset:
    read, max_rows = options.read, options.max_rows
    if draft and isinstance(entry := draft.experiment.params.datasets[draft.dataset], OwnFile):
        read, max_rows = entry.read.updated(task=entry.task), entry.max_rows
    if read.label == NONE:
        raise UserError(f"Training needs labels, so --label can't be {NONE}. Name their column.")
    dataset = intake.read_dataset(
        files.path, read, dev=files.dev, test=files.test, max_rows=max_rows, slices=options.slice or ()
    )
    refuse_unusable(dataset)
    return dataset


def _kept_options(given: ReadOptions, dataset: intake.Dataset) -> dict[str, Any]:
    """Return the user's options, the columns that were found by name, and the names of numbered classes.

    Other guesses are made afresh each time, so that the file can be saved in another encoding or format.
    """
    kept: dict[str, Any] = {}
    for role in COLUMNS:
        found, *others = (getattr(part.reading.options, role) for part in dataset.parts)
        is_name = isinstance(found, str) and found != NONE and not found.isdecimal()
        if is_name and others == [found] * len(others):
            kept[role] = found
    # Answers from elsewhere may give the classes' numbers, and their file doesn't say what those stand for.
    if class_names := dataset.parts[0].reading.options.class_names:
        kept["class_names"] = class_names
    return kept | given.model_dump(exclude_none=True, exclude={"task"})


@contextmanager
def _undone_if_refused(out: Path) -> Iterator[None]:
    """So that the mended command finds the folder as this one did."""
    before = set(out.iterdir()) if out.exists() else set()
    settings = {path: path.read_bytes() for path in before if path.name in ("params.yaml", "methods.yaml")}
    try:
        yield
    except UserError:
        for path in set(out.iterdir()) - before:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        for path, content in settings.items():
            write_text(path, content.decode())
        raise


def _check_encoders(workspace: Workspace) -> None:
    """The plan stage would refuse the same, but in terms of params.yaml."""
    experiment, encoders = workspace.experiment, fetched_encoders(workspace)
    for method in dict.fromkeys(run.method for run in experiment.params.runs.values()):
        if not (name := experiment.encoder_name(recipe := experiment.recipe(method))):
            continue
        fetched = encoders[name]
        if fetched.not_run and Path(fetched.source).is_absolute():
            raise UserError(f"--encoder: {fetched.not_run}")
        layers = min(filter(None, (experiment.params.encoders.layers, fetched.layers)), default=0)
        if isinstance(recipe, Neural) and 0 < layers < (fused := fused_layers(recipe.fusion)):
            raise UserError(
                f"{method} fuses {fused} layers, and {fetched.source} would have {layers}. Give --layers "
                "or --encoder more, or leave the fusion out with --methods bert-thre,bert-lstm-none."
            )
        length = experiment.training(method, recipe).max_length if isinstance(recipe, Network) else 0
        if fetched.longest and length > fetched.longest:
            raise UserError(
                f"{fetched.source} reads at most {fetched.longest} tokens. Give that as --max-length."
            )
