"""Entering a stage's outputs in DVC's cache and in dvc.lock, unless its inputs changed under it."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from dvc.stage import PipelineStage
from dvc.stage.serialize import to_single_stage_lockfile

from headtohead.files import digest
from headtohead.orchestration.exits import Passing


def inputs_of(stage: PipelineStage) -> dict[str, str]:
    """A digest of each dependency as it is now."""
    return {dep.def_path: digest(repr(dep.get_hash().value)) for dep in stage.deps if dep.exists}


def record(stage: PipelineStage, inputs: dict[str, str], *, allow_missing: bool = False) -> None:
    """Call after `stage.save`. That looks at the inputs anew, so DVC alone would take an edit for used."""
    for dep in stage.deps:
        if dep.def_path in inputs and inputs[dep.def_path] != digest(repr(dep.hash_info.value)):
            raise Passing(f"{dep.def_path} changed while the stage ran, so its output doesn't count.")
    stage.commit(allow_missing=allow_missing)
    with _unbroken():
        if not allow_missing and all(out.use_cache or out.is_metric or out.is_plot for out in stage.outs):
            stage.repo.stage_cache.save(stage)
        # Most runs change nothing, and rewriting a long dvc.lock takes seconds.
        if isinstance(stage, PipelineStage) and to_single_stage_lockfile(stage) == _entry(stage):
            return
        stage.dump(update_pipeline=False)


def _entry(stage: PipelineStage) -> object:
    """What dvc.lock held for it when it was loaded."""
    return stage.dvcfile.lockfile_contents.get("stages", {}).get(stage.name)


@contextmanager
def _unbroken() -> Iterator[None]:
    """A cancelled flow shouldn't leave half a dvc.lock. The process ends right afterwards anyway."""
    before = signal.signal(signal.SIGTERM, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
