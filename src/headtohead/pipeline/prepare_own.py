"""The prepare stage, for the workspace's copy of a user's own file."""

from dataclasses import replace
from pathlib import Path

from headtohead.console import say, warn
from headtohead.data.groups import LETTER_RUNS, WHOLE_WORDS, group_key
from headtohead.data.intake.dataset import OwnDataset
from headtohead.data.intake.pool import Problem
from headtohead.data.intake.problems import find_problems, label_counts, refuse_unusable
from headtohead.data.intake.splitting import read_dataset
from headtohead.data.prepared import DatasetCard, write_folds, write_splits
from headtohead.data.records import ASIDE, SPLITS
from headtohead.errors import UserError
from headtohead.experiment.scaffold.earlier import earlier_datasets, note_earlier_datasets
from headtohead.experiment.scaffold.template import first_datasets
from headtohead.experiment.settings.experiment import source_of
from headtohead.experiment.settings.params import OwnFile
from headtohead.experiment.workspace import Workspace
from headtohead.files import replacing_folder, write_json
from headtohead.pipeline.dealing import deal_folds
from headtohead.pipeline.own_files import copies


def prepare_own(workspace: Workspace, name: str, entry: OwnFile) -> None:
    dataset, problems = read_copies(workspace, name, entry)
    tell_reading(name, dataset, problems)
    write_prepared(workspace, name, entry, dataset, problems)


def tell_reading(name: str, dataset: OwnDataset, problems: list[Problem]) -> None:
    """Say what was guessed or passed over in reading the files, and warn of their problems."""
    for part in dataset.parts:
        for note in part.reading.notes:
            say(f"{part.reading.path}: {note}")
    for problem in _of_every_method(problems):
        warn(f"{name}: {problem}")


def write_prepared(
    workspace: Workspace, name: str, entry: OwnFile, dataset: OwnDataset, problems: list[Problem]
) -> None:
    """Write the stage's folder, from a data set that has been read as `entry` says."""
    labels = sorted(set().union(*label_counts(dataset).values()))
    card = DatasetCard(
        about=source_of(entry).about,
        task=entry.task,
        sample=False,
        settings=entry.model_dump(),
        labels={label: label for label in labels},
        folds=entry.folds,
        problems=list(map(str, _of_every_method(problems))),
    )
    with replacing_folder(workspace.prepared(name)) as folder:
        if entry.folds:
            records = [one for one in dataset.parts[0].reading.records if one.get("answers", True)]
            units = list(map(group_key, records))
            write_folds(folder, card, records, deal_folds(workspace, name, records, units))
        else:
            splits = {split: dataset.usable(split) for split in (*SPLITS, ASIDE)}
            write_splits(folder, card, {split: records for split, records in splits.items() if records})
        columns = dataset.options.model_dump(include={"text", "question", "id"}, exclude_none=True)
        write_json(folder / "columns.json", {"columns": {key: one.lower() for key, one in columns.items()}})
        label_types = {part.reading.label_type for part in dataset.parts}
        if label_types in ({"integer"}, {"boolean"}):
            write_json(folder / "label_type.json", {"label_type": label_types.pop()})
    say(f"{name}: {card.sizes}")


def _of_every_method(problems: list[Problem]) -> list[Problem]:
    """Leave out the long texts. Where those are cut is up to each method, whose training counts them."""
    return [problem for problem in problems if problem.kind != "long texts"]


def read_copies(workspace: Workspace, name: str, entry: OwnFile) -> tuple[OwnDataset, list[Problem]]:
    """Read the workspace's copies, and find their problems. Every message names the user's own files."""
    paths = copies(workspace, name, entry)
    note_earlier_datasets(workspace.root)
    try:
        dataset = read_as_listed(workspace, name, entry, paths)
    except UserError as error:
        message = str(error)
        for key, copy in paths.items():
            message = message.replace(str(copy), entry.files[key])
        if " --" in message:
            message += f" In params.yaml, the options are keys of datasets.{name}.read."
        raise UserError(message) from None
    return dataset, find_problems(dataset, in_folds=bool(entry.folds))


def read_as_listed(workspace: Workspace, name: str, entry: OwnFile, paths: dict[str, Path]) -> OwnDataset:
    """Read and split the files at `paths` as the entry says. In the result they have the entry's names."""
    groups_near_copies = entry.group_near_copies
    if groups_near_copies is None:
        groups_near_copies = name not in first_datasets(workspace.root)
    dataset = read_dataset(
        paths["path"],
        entry.read.updated(task=entry.task),
        dev=paths.get("dev"),
        test=paths.get("test"),
        seed=entry.split_seed,
        max_rows=entry.max_rows,
        group_near_copies=groups_near_copies,
        word_rule=LETTER_RUNS if name in earlier_datasets(workspace.root) else WHOLE_WORDS,
        slices=entry.slices,
    )
    refuse_unusable(dataset)
    parts = []
    for part, key in zip(dataset.parts, paths, strict=True):
        written = Path(entry.files.get(key, paths[key]))
        parts.append(replace(part, reading=replace(part.reading, path=written)))
    return OwnDataset(parts)
