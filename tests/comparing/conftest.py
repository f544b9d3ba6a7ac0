import pytest
from asking import CPU, describe_encoder
from tickets import save, tickets

from headtohead.comparing import estimate, speed
from headtohead.nn.encoders import fetch


@pytest.fixture(autouse=True)
def no_hub_and_a_cpu(monkeypatch):
    monkeypatch.setattr(fetch, "_download", lambda entry, folder: describe_encoder(folder))
    monkeypatch.setattr(speed, "measure", lambda: CPU)
    monkeypatch.setattr(estimate, "_described", lambda *_: estimate.EncoderShape(12, 768))


@pytest.fixture
def file(tmp_path):
    return save(tmp_path / "tickets.csv", tickets(60, several=True))
