import pytest

from headtohead.experiment.settings.training import Hardware
from headtohead.orchestration import slots


@pytest.fixture
def shares(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    monkeypatch.setattr(slots.platform, "system", lambda: "Linux")

    def shares(cores, gpus="", limit=0, **hardware):
        monkeypatch.setattr(slots, "cores", lambda: cores)
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", gpus)
        found = slots.share_out(Hardware(**hardware), limit)
        return [(int(one["OMP_NUM_THREADS"]), one.get("CUDA_VISIBLE_DEVICES")) for one in found]

    return shares


def test_there_are_never_more_threads_than_cores(shares):
    assert shares(2) == [(2, None)]
    assert shares(16) == [(4, None)] * 4
    assert shares(2, limit=8) == [(1, None)] * 2
    assert shares(8, limit=3, processes=2) == [(1, None)] * 3
    assert shares(2, "0,1,2") == [(1, "0"), (1, "1")]


def test_each_run_has_its_own_gpus(shares):
    assert shares(16, "2, 5", limit=8) == [(8, "2"), (8, "5")]
    assert shares(16, "2,5", limit=1) == [(16, "2")]
    assert shares(16, "0,1,2,3,4", processes=2) == [(4, "0,1"), (4, "2,3")]
    assert shares(4, "0,1", device="cpu") == [(4, None)]


def test_fewer_threads_can_be_asked_for(shares, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert (shares(4), shares(2)) == ([(3, None)], [(2, None)])


def test_without_the_variable_the_driver_names_the_gpus(tmp_path, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert slots.gpus() == []
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho GPU-a; echo GPU-b\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    assert slots.gpus() == ["GPU-a", "GPU-b"]
