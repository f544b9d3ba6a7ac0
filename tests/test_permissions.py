"""What we write follows the umask, so that another account can serve a model if the user allows it."""

import os
import stat

import numpy as np
import pytest
from inprocess import reproduce
from safetensors.numpy import save_file
from tickets import save, tickets, workspace_for

from headtohead.files import link_file, replacing, replacing_folder, updating_folder
from headtohead.report.tracking.addresses import secret


@pytest.fixture
def umask():
    before = os.umask(0o022)
    yield os.umask
    os.umask(before)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize(("mask", "expected"), [(0o022, 0o644), (0o007, 0o660), (0o077, 0o600)])
def test_weights_follow_the_umask_however_they_are_put_in_place(tmp_path, umask, mask, expected):
    umask(mask)
    weights = {"weights": np.zeros(1)}
    with replacing(tmp_path / "alone.safetensors") as partial:
        save_file(weights, partial)
    for writing in (replacing_folder, updating_folder):
        with writing(tmp_path / writing.__name__) as folder:
            (folder / "encoder").mkdir()
            save_file(weights, folder / "encoder/model.safetensors")
    assert [mode(path) for path in tmp_path.rglob("*.safetensors")] == [expected] * 3


@pytest.mark.parametrize("can_link", [True, False])
def test_a_users_private_file_stays_private(tmp_path, umask, monkeypatch, can_link):
    def refuse(*_, **__):
        raise OSError("This file system has no hard links.")

    if not can_link:
        monkeypatch.setattr(os, "link", refuse)
    (tmp_path / "model").mkdir()
    (tmp_path / "model/notes.txt").touch(mode=0o600)
    with updating_folder(tmp_path / "model"):
        pass
    assert mode(tmp_path / "model/notes.txt") == 0o600


def test_a_file_that_is_linked_from_a_cache_stays_read_only(tmp_path, umask):
    (tmp_path / "cached").touch(mode=0o444)
    with replacing_folder(tmp_path / "model") as folder:
        link_file(tmp_path / "cached", folder / "weights")
    assert mode(tmp_path / "cached") == 0o444


def test_others_can_read_a_whole_workspace_except_its_secret(tmp_path, umask):
    folder = workspace_for(save(tmp_path / "tickets.csv", tickets(60)))
    reproduce(folder, "track")
    secret(folder / ".headtohead")
    copies = [path.relative_to(folder).parts[0] for path in folder.rglob("linear.safetensors")]
    assert {"trained", "models", "mlartifacts"} <= set(copies)
    closed = [path for path in folder.rglob("*") if not mode(path) & stat.S_IROTH]
    assert closed == [folder / ".headtohead/secret"]
