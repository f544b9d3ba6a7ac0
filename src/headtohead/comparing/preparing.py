"""Make a comparison's workspace, or add a question to one, and say what is planned."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from headtohead.baselines.outside.answers import matched
from headtohead.baselines.outside.recipes import recipe_for
from headtohead.baselines.outside.ties import Ties
from headtohead.comparing import speed
from headtohead.comparing.choices import (
    FOLDS,
    LADDERS,
    LINEAR,
    MANY_ROWS,
    ROWS_FOR_ONE_ROUND,
    choose,
)
from headtohead.comparing.drafts import Draft
from headtohead.comparing.estimate import Forecast, Forecaster, Texts
from headtohead.comparing.minutes import within_minutes
from headtohead.comparing.options import Files, Options, note_question, note_start
from headtohead.comparing.questions import networks, unused
from headtohead.console import say, warn
from headtohead.data import intake
from headtohead.data.intake.options import NONE, ReadOptions
from headtohead.data.intake.pool import Problem
from headtohead.data.intake.problems import refuse_unusable
from headtohead.data.intake.table import counted
from headtohead.errors import UserError
from headtohead.experiment.scaffold.create import write_workspace
from headtohead.experiment.scaffold.earlier import note_earlier_datasets
from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.settings.params import OwnFile
from headtohead.experiment.workspace import Workspace
from headtohead.files import sha256_of, write_text
from headtohead.orchestration.terminal import Shortcuts
from headtohead.pipeline.own_files import copies
from headtohead.pipeline.prepare_own import read_as_listed, tell_reading, write_prepared
from headtohead.pipeline.unprepared import preparing, require_downloaded
from headtohead.scoring.tasks import get_task

COLUMNS = ("text", "label", "question", "id", "group", "time")


class Proposal:
    """The settings that the options stand for. Nothing is written until `write`."""

    def __init__(self, out: Path, files: Files, options: Options) -> None:
        self.out, self.files, self.options = out, files, options
        self.is_new = not (out / "params.yaml").exists()
        paths = {key: Path(path) for key, path in files.absolute().items()}
        self._digests = _digests_of(paths)
        if self.is_new:
            name, self.dataset = None, _read_anew(files, options)
        else:
            name, entry = _own_file(out)
            _require_ladder(entry.task)
            slices = list(dict.fromkeys([*entry.slices, *(options.slice or ())]))
            entry = entry.model_copy(update={"slices": slices})
            self.dataset = read_as_listed(Workspace(out), name, entry, paths)
        train, self.task = self.dataset.records("train"), self.dataset.options.task or ""
        self.texts = Texts.of(train, sum(len(part.splits) for part in self.dataset.parts))
        self.speed = None if options.methods == [LINEAR] else speed.measure()
        if name is None:
            draft = Draft.new(files.path, self._entry(), choose(train, self.task, options, self.speed))
        else:
            # The options of a later question size only what it adds.
            draft = Draft.read(out, name, choose(train, self.task, Options(), self.speed))
        if self.texts.rows >= ROWS_FOR_ONE_ROUND:
            draft.cheap_rounds = 1
        if options.margin is not None:
            draft.params["margin"] = options.margin
        if options.slice:
            written = draft.params["datasets"][draft.dataset]
            written["slices"] = list(dict.fromkeys([*written.get("slices", ()), *options.slice]))
        self.notes: list[str] = []
        if options.metric is not None:
            self._set_metric(draft, options.metric)
        for method, value in (options.against or {}).items():
            self._add_outside(draft, method, value)
        sized = within_minutes(draft, options, self.task, self._estimate)
        self.draft, self._forecast = sized.draft, sized.forecast
        if sized.note:
            self.notes.append(sized.note)

    def _set_metric(self, draft: Draft, metric: str) -> None:
        """Write the metric into the settings, once it is known to be one of this data's."""
        task = get_task(self.task)
        task.judged_by(metric, task.labels_in(*(part.reading.records for part in self.dataset.parts)))
        earlier = draft.params.get("metric") or task.metric()
        if not self.is_new and metric != earlier:
            self.notes.append(f"The folder went by {earlier} so far. Its methods are trained again.")
        draft.params.insert(list(draft.params).index("profile") + 1, "metric", metric)

    def _add_outside(self, draft: Draft, name: str, value: str) -> None:
        """Define the method `name` for a file of outside answers or an estimator, and check the answers."""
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
        """Return the data set's entry for params.yaml."""
        files, options = self.files, self.options
        is_split = bool(files.dev or files.test)
        if is_split and (options.folds or 1) > 1:
            raise UserError(
                "--folds: a ready-made split stays as it is. Leave out --folds, or --dev and --test."
            )
        is_by_time = bool(options.read.time)
        if is_by_time and (options.folds or 1) > 1:
            raise UserError(
                "--folds would test on rows that are older than some learnt ones. Leave it or --time out."
            )
        is_large = self.texts.rows >= MANY_ROWS
        folds = options.folds or (1 if is_split or is_by_time or is_large or options.seeds else FOLDS)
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

    def _estimate(self, draft: Draft, runs: Sequence[str] | None = None) -> Forecast:
        """Estimate these runs under the draft's settings, or by default those that the draft adds."""
        if runs is None:
            runs = [run.method for run in draft.added]
        return Forecaster(Workspace(self.out), draft.experiment, self.texts).forecast(runs)

    def forecast(self, runs: Sequence[str]) -> Forecast:
        """Return how long these runs will take, each of which is given by its method.

        Usually they are the ones that were estimated to fit the minutes. But the folder may have unfinished
        runs too, and an encoder that can't be fetched takes some away.
        """
        if self._forecast and sorted(self._forecast.runs) == sorted(runs):
            return self._forecast
        return self._estimate(self.draft, runs)

    def write(self) -> None:
        """Make the workspace, or replace its settings. The pipeline's stages check and do all the rest."""
        workspace, texts = Workspace(self.out), self.draft.texts()
        if self.is_new:
            folds = self.draft.experiment.folds(self.draft.dataset)
            found = Options(read=self.dataset.options, folds=folds or 1)
            note_start(workspace, self.files, self.options, found)
            write_workspace(self.out, texts)
        else:
            for name, text in texts.items():
                write_text(self.out / name, text)
        note_question(workspace, self.options)

    def shortcuts(self) -> Shortcuts:
        """Return a way to do the `prepare` stage with the rows that have been read here."""
        workspace, name = Workspace(self.out), self.draft.dataset

        def prepare() -> bool:
            entry = workspace.experiment.params.datasets[name]
            assert isinstance(entry, OwnFile)
            if _digests_of(copies(workspace, name, entry)) != self._digests:
                return False  # A file has changed since it was read.
            note_earlier_datasets(workspace.root)
            with preparing(workspace, name):
                require_downloaded(workspace, name)
                if not self.is_new:  # Of a new workspace's file, `tell` has said more.
                    tell_reading(name, self.dataset, self._problems)
                write_prepared(workspace, name, entry, self.dataset, self._problems)
            return True

        return {f"prepare@{name}": prepare}

    @cached_property
    def _problems(self) -> list[Problem]:
        experiment = self.draft.experiment
        blocks = [experiment.training(*one) for one in networks(experiment, self.draft.in_use).items()]
        cut_at = min((one.max_length for one in blocks), default=2**62)  # A linear model reads all.
        return intake.find_problems(self.dataset, cut_at, in_folds=bool(experiment.folds(self.draft.dataset)))

    def tell(self) -> None:
        """Say how a new workspace's file was read, and what will be trained."""
        if self.is_new:
            in_folds = bool(self.draft.experiment.folds(self.draft.dataset))
            say(f"{intake.describe(self.dataset, self._problems, in_folds=in_folds)}\n")
        say("\n".join(f"{key:<8}  {value}" for key, value in self._lines()))
        if names := unused(self.draft, self.options):
            warn(f"No method here has a use for {' or '.join(names)}.")

    def _lines(self) -> Iterator[tuple[str, str]]:
        draft, experiment = self.draft, self.draft.experiment
        folds, methods = experiment.folds(draft.dataset), [run.method for run in draft.runs]
        for one in experiment.params.questions:
            yield "question", f"Does {experiment.title(one.candidate)} beat {experiment.title(one.baseline)}?"
        if experiment.params.metric:
            yield "metric", experiment.params.metric
        if self.dataset.options.time:
            yield "design", "one split, which tests the latest rows; the final model learns them too"
        else:
            yield "design", f"{folds} folds, so every row is tested" if folds else "one split, with seeds"
        for method in draft.in_use:
            runs = counted(methods.count(method), "run")
            yield "method", f"{method}: {', '.join([runs, *_settings(experiment, method)])}"
        if self.speed:
            yield "hardware", self.speed.description
        yield from (("note", note) for note in self.notes)


def _settings(experiment: Experiment, method: str) -> Iterator[str]:
    """Yield the phrases that describe a method's encoders and sizes."""
    recipe = experiment.recipe(method)
    for name in experiment.encoder_names(recipe):
        layers = recipe.kept_layers(experiment)
        is_cut = layers and not experiment.encoders[name].network
        yield experiment.encoders[name].source + (f" (up to {layers} layers)" if is_cut else "")
    yield from recipe.sizes_in_words(experiment, method)


def _own_file(out: Path) -> tuple[str, OwnFile]:
    """Return the name and the entry of the user's file in a workspace."""
    for name, entry in Experiment.read(out).params.datasets.items():
        if isinstance(entry, OwnFile):
            return name, entry
    raise UserError(f"{out / 'params.yaml'} no longer lists your file. Give --out a new folder.")


def _digests_of(files: dict[str, Path]) -> dict[str, str]:
    """Return a digest of each file. One that can't be read is left out, since reading it will say why."""
    return {
        key: sha256_of(path) for key, path in files.items() if path.is_file() and os.access(path, os.R_OK)
    }


def _require_ladder(task: str | None) -> None:
    if task and task not in LADDERS:
        raise UserError(
            f"`compare` has no methods for the task {task}. Name it in a workspace's params.yaml, "
            "and use `headtohead add` and `dvc repro`."
        )


def _read_anew(files: Files, options: Options) -> intake.OwnDataset:
    """Read the files of a workspace that is yet to be made, as the options say."""
    _require_ladder(options.read.task)
    if options.read.label == NONE:
        raise UserError(f"Training needs labels, so --label can't be {NONE}. Name their column.")
    dataset = intake.read_dataset(
        files.path,
        options.read,
        dev=files.dev,
        test=files.test,
        max_rows=options.max_rows,
        slices=options.slice or [],
    )
    refuse_unusable(dataset)
    return dataset


def _kept_options(given: ReadOptions, dataset: intake.OwnDataset) -> dict[str, Any]:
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
