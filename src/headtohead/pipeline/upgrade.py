"""Bring a workspace's dvc.yaml and scripts up to this release, and train nothing again on that account."""

import shutil
import tempfile
from pathlib import Path

from ruamel.yaml import YAML

from headtohead.console import say, warn
from headtohead.experiment.scaffold.template import (
    FIRST_DATASETS,
    ORIGINALS,
    TEMPLATE,
    first_datasets,
    pipeline_files,
)
from headtohead.experiment.workspace import Workspace
from headtohead.files import digest, link_tree, md5_of, read_json, replacing_folder, write_json, write_text

FIRST_ORIGINALS = Path(__file__).with_name("first_originals.json")
"""For workspaces of the first release, which kept no originals of their own."""


def upgrade(workspace: Workspace) -> None:
    """Merge this release's files into the workspace, and set aside the outputs that DVC would then delete.

    It runs at the end of the plan stage. The DVC that is running goes on with the dvc.yaml that it has read.
    """
    kept, shipped = workspace.root / ORIGINALS, pipeline_files()
    is_template = workspace.root == TEMPLATE
    originals = shipped if is_template else read_json(kept if kept.exists() else FIRST_ORIGINALS)

    cards = [path.read_text("utf-8") for path in sorted(workspace.root.glob("data/prepared/*/*.json"))]
    seen, now = workspace.state / "seen.json", {"digest": digest([originals, shipped, cards])}
    if not seen.exists() or read_json(seen) != now:
        _spare(workspace)
        write_json(seen, now)

    changed = [name for name, text in shipped.items() if originals.get(name) != text]
    if not changed:
        return
    updated = []
    for name in changed:
        if _update(workspace.root / name, originals.get(name), shipped[name]):
            updated.append(name)
    if updated:
        say(f"Brought up to this release, with any edits of yours kept: {', '.join(updated)}.")
    if not kept.exists():
        write_json(workspace.root / FIRST_DATASETS, {"datasets": first_datasets(workspace.root)})
    write_json(kept, originals | shipped)


def _update(path: Path, original: str | None, shipped: str) -> bool:
    """Bring one file from its `original` to the `shipped` text, and tell whether that changed it."""
    if not path.exists():
        if original is None:  # Or else the user deleted it.
            write_text(path, shipped)
        return original is None
    theirs = path.read_text(encoding="utf-8")
    merge = _append if path.name.endswith("ignore") else _merge
    merged = merge(original or "", theirs, shipped)
    if merged is None:
        beside = path.with_name(f"{path.name}.new")
        write_text(beside, shipped)
        warn(f"This release changes lines of {path} that you edited. Yours stays, and ours is {beside.name}.")
    elif merged != theirs:
        write_text(path, merged)
    return merged not in (None, theirs)


def _append(original: str, theirs: str, shipped: str) -> str:
    """Add our new lines to an ignore file. DVC adds to its end too, so a merge would clash."""
    known = {*original.splitlines(), *theirs.splitlines()}
    new = [line for line in shipped.splitlines() if line not in known]
    return "\n".join([*theirs.splitlines(), *new, ""]) if new else theirs


def _merge(original: str, one: str, other: str) -> str | None:
    """Return the text with both sides' changes, as git merges them, or None if they clash."""
    import pygit2

    with tempfile.TemporaryDirectory() as folder:
        repository = pygit2.init_repository(folder, bare=True)
        base, ours, theirs = (
            pygit2.IndexEntry("file", repository.create_blob(text.encode()), pygit2.enums.FileMode.BLOB)
            for text in (original, one, other)
        )
        merged = repository.merge_file_from_index(base, ours, theirs)
    return merged.contents if merged.automergeable else None


def _spare(workspace: Workspace) -> None:
    """Link the outputs whose plan and script are as DVC recorded them.

    DVC deletes them when dvc.yaml or a data set's description changes, even if the rows are the same.
    """
    lock = workspace.root / "dvc.lock"
    recorded = YAML(typ="safe").load(lock) if lock.exists() else None
    for stage in (recorded or {}).get("stages", {}).values():
        files = {
            workspace.root / one["path"]: one.get("md5")
            for one in stage.get("deps", ())
            if "nfiles" not in one
        }
        plan = next((path for path in files if path.parent.is_relative_to(workspace.state / "plan")), None)
        if (
            plan
            and stage.get("outs")
            and all(path.is_file() and md5_of(path) == files[path] for path in files)
        ):
            for output in (workspace.root / one["path"] for one in stage["outs"]):
                if output.is_dir():
                    with replacing_folder(_spared(workspace, plan, output)) as folder:
                        link_tree(output, folder)


def handed_back(workspace: Workspace, plan: Path, output: Path) -> bool:
    """Put the output in place, if it was spared under this plan."""
    if not plan.exists():
        return False
    spared = _spared(workspace, plan, output)
    if not spared.exists():
        return False
    with replacing_folder(output) as folder:
        link_tree(spared, folder)
    print(f"{output.name}: its settings, rows and code are the same, so it is kept.")
    return True


def drop_spared(workspace: Workspace) -> None:
    """Delete the spared outputs. The last stage does this, when DVC has recorded everything."""
    shutil.rmtree(workspace.state / "spared", ignore_errors=True)


def _spared(workspace: Workspace, plan: Path, output: Path) -> Path:
    return workspace.state / "spared" / output.relative_to(workspace.root) / md5_of(plan)
