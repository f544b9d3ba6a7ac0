from pkgutil import resolve_name
from typing import get_args

import pytest
from pydantic import Field

from headtohead.experiment import code
from headtohead.experiment.plan import Plan
from headtohead.experiment.registry import KINDS, STEPS
from headtohead.experiment.scaffold import template
from headtohead.experiment.scaffold.template import ORIGINALS, first_datasets, pipeline_files, write_template
from headtohead.experiment.settings import training
from headtohead.experiment.settings.kind import Kind, kind_named
from headtohead.experiment.settings.methods import StepSettings
from headtohead.experiment.settings.params import AnyDataset, OwnFile
from headtohead.experiment.workspace import Workspace
from headtohead.files import read_json, write_json, write_text
from headtohead.pipeline.prepare_own import read_copies
from headtohead.pipeline.upgrade import upgrade
from headtohead.scoring.rules import Decide
from headtohead.stored import FIRST_KEYS, Stored


def test_the_code_is_as_released():
    assert code.sources() == read_json(code.RELEASED), "Run `make release`, or users will train again."


def test_a_later_key_shows_in_a_dump_only_when_it_is_set():
    class Training(training.Training):
        later: list[int] = Field(default_factory=list)

    assert Training().model_dump_json() == training.Training().model_dump_json()
    assert Training(later=[1]).model_dump() == training.Training().model_dump() | {"later": [1]}
    assert Training().model_dump()["weight_decay"] == 0.01


def classes_in(annotation, found):
    if isinstance(annotation, type) and issubclass(annotation, Stored):
        if annotation not in found:
            found.add(annotation)
            for field in annotation.model_fields.values():
                classes_in(field.annotation, found)
    else:
        for inner in get_args(annotation):
            classes_in(inner, found)
    return found


def test_every_class_in_a_fingerprint_lists_the_keys_that_it_was_released_with():
    fingerprinted = classes_in(Plan | Decide | AnyDataset, set()) - {Kind, StepSettings}
    fingerprinted.update(map(resolve_name, STEPS.values()))
    for name in [*KINDS.keys() - {"shared"}, "parser"]:
        classes_in(kind_named(name), fingerprinted)
    assert {one.__name__ for one in fingerprinted} == FIRST_KEYS.keys()
    for one in fingerprinted:
        later = one.model_fields.keys() - FIRST_KEYS[one.__name__].split()
        assert not any(
            one.model_fields[key].is_required() and not one.model_fields[key].exclude for key in later
        )


@pytest.fixture
def earlier(tmp_path):
    """A workspace from a release whose train stage had another description, and with no stages/tune.py."""
    write_template(tmp_path)
    originals = pipeline_files()
    originals["dvc.yaml"] = originals["dvc.yaml"].replace("desc: Train, ", "desc: Once, ")
    del originals["stages/tune.py"]
    write_json(tmp_path / ORIGINALS, originals)
    (tmp_path / "dvc.yaml").write_text(originals["dvc.yaml"], "utf-8")
    (tmp_path / "stages/tune.py").unlink()
    return tmp_path


def test_an_upgrade_keeps_edits_and_deletions_and_happens_once(earlier, edit, capsys):
    edit(earlier / "dvc.yaml", "desc: Split", "desc: 我的 split")
    (earlier / "flows/pipeline.py").unlink()
    for _ in range(2):
        upgrade(Workspace(earlier))
    assert (earlier / "dvc.yaml").read_text("utf-8") == pipeline_files()["dvc.yaml"].replace(
        "desc: Split", "desc: 我的 split"
    )
    assert not (earlier / "flows/pipeline.py").exists()
    assert capsys.readouterr().err.count("dvc.yaml, stages/tune.py") == 1


def test_only_the_data_sets_of_the_first_release_keep_its_splits(tmp_path, edit):
    write_template(tmp_path)
    (tmp_path / "params.yaml").write_text("format: 1\ndatasets: {old: {}}\n")
    assert first_datasets(tmp_path) == []
    (tmp_path / ORIGINALS).unlink()
    assert first_datasets(tmp_path) == ["old"]
    upgrade(Workspace(tmp_path))
    edit(tmp_path / "params.yaml", "old: {}", "old: {}, new: {}")
    assert first_datasets(tmp_path) == ["old"]


def test_only_data_sets_that_an_earlier_release_prepared_keep_its_near_copies(tmp_path):
    write_template(tmp_path)

    def count_grouped(name):
        workspace, entry = Workspace(tmp_path), OwnFile(source="file", path="rows.csv", task="classify")
        rows = "".join(f"row {number},{number % 2}\n" for number in range(40))
        write_text(workspace.raw(name) / "main.csv", f"text,label\nखीर,0\nखेर,1\n{rows}")
        dataset, _ = read_copies(workspace, name, entry)
        return sum("group" in record for record in dataset.parts[0].reading.records)

    write_text(tmp_path / "dvc.lock", "stages: {prepare@old: {}}")
    assert (count_grouped("old"), count_grouped("new")) == (2, 0)
    write_text(tmp_path / "dvc.lock", "stages: {prepare@old: {}, prepare@new: {}}")
    assert (count_grouped("old"), count_grouped("new")) == (2, 0)


def test_where_both_changed_a_line_the_users_file_stays(earlier, edit, capsys):
    edit(earlier / "dvc.yaml", "desc: Once, ", "desc: Mine, ")
    mine = (earlier / "dvc.yaml").read_bytes()
    upgrade(Workspace(earlier))
    assert (earlier / "dvc.yaml").read_bytes() == mine
    assert (earlier / "dvc.yaml.new").read_text("utf-8") == pipeline_files()["dvc.yaml"]
    assert "ours is dvc.yaml.new" in capsys.readouterr().err


def test_new_lines_join_an_ignore_file_that_dvc_has_added_to(earlier):
    originals = read_json(earlier / ORIGINALS)
    *before, last = originals[".gitignore"].splitlines(keepends=True)
    write_json(earlier / ORIGINALS, originals | {".gitignore": "".join(before)})
    (earlier / ".gitignore").write_text("".join([*before[1:], "/mine.csv\n"]), "utf-8")
    upgrade(Workspace(earlier))
    assert (earlier / ".gitignore").read_text("utf-8") == "".join([*before[1:], "/mine.csv\n", last])


def test_in_a_checkout_only_what_the_first_release_prepared_keeps_its_split(tmp_path, monkeypatch):
    monkeypatch.setattr(template, "TEMPLATE", tmp_path)
    for name in ("old", "new"):
        (tmp_path / "data/prepared" / name).mkdir(parents=True)
        template.note_first_datasets(tmp_path)
    assert first_datasets(tmp_path) == ["old"]
