"""Which wheels are fetched at home, and which of them the other machine takes. No test needs a network."""

import io
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

from headtohead.cli.main import app
from headtohead.errors import UserError
from headtohead.orchestration.packing import archives, libraries
from headtohead.orchestration.packing.install import Lacking, install

LINUX = "manylinux_2_28_x86_64"


def wheel(folder, name, version="1.0", needs=(), tag="py3-none-any"):
    folder.mkdir(parents=True, exist_ok=True)
    path, info = folder / f"{name}-{version}-{tag}.whl", f"{name}-{version}.dist-info"
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{name}.py", f"VERSION = {version!r}")
        archive.writestr(f"{info}/METADATA", "\n".join([*lines, *(f"Requires-Dist: {one}" for one in needs)]))
        archive.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
        archive.writestr(f"{info}/RECORD", "")
    return path


def source_archive(folder, name, scratch):
    """Write an archive whose own small build backend gives a wheel, so that building needs no library."""
    built = wheel(scratch, name)
    files = {
        "pyproject.toml": b'[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]',
        "backend.py": b"import shutil\ndef build_wheel(folder, *_, **__):\n"
        + f"    shutil.copy({built.name!r}, folder)\n    return {built.name!r}".encode(),
        built.name: built.read_bytes(),
    }
    folder.mkdir(exist_ok=True)
    with tarfile.open(folder / f"{name}-1.0.tar.gz", "w:gz") as archive:
        for file, content in files.items():
            entry = tarfile.TarInfo(f"{name}-1.0/{file}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))


def taken(pack, *requirements):
    return sorted("-".join(Path(one).name.split("-")[:2]) for one in install(pack, list(requirements)))


def test_the_machines_own_library_is_used_unless_it_is_too_old(tmp_path):
    wheel(tmp_path / "libraries", "pytest", "999")
    wheel(tmp_path / "libraries", "cutter", needs=["blade>=2", "windows_only; os_name == 'nt'", "pytest"])
    wheel(tmp_path / "libraries", "blade", "2.1")
    wheel(tmp_path / "libraries", "unasked")
    assert taken(tmp_path, "pytest>=1") == []
    assert taken(tmp_path, "pytest>=998") == ["pytest-999"]
    assert taken(tmp_path, "Cutter") == ["blade-2.1", "cutter-1.0"]


def test_all_that_is_lacking_is_named_at_once_and_a_wheel_may_be_added_later(tmp_path):
    wheel(tmp_path / "libraries", "cutter", tag=f"cp27-cp27m-{LINUX}")
    wheel(tmp_path / "wheels", "first")
    with pytest.raises(Lacking) as refusal:
        taken(tmp_path, "cutter>=1", "pytest>=998")
    assert f"\n    cutter>=1\n    pytest>=998 (it has {pytest.__version__})\n" in str(refusal.value)
    assert f"--python 3.{sys.version_info.minor}" in str(refusal.value)

    wheel(tmp_path / "wheels", "cutter")
    source_archive(tmp_path / "wheels", "segmenter", tmp_path / "scratch")
    assert taken(tmp_path, "cutter>=1") == ["cutter-1.0", "first-1.0", "segmenter-1.0"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cut-1.0-py3-none-any.whl", "is damaged"),
        ("cut.whl", "isn't named as"),
        ("cut.tar.gz", "can't be built"),
    ],
)
def test_a_broken_wheel_or_archive_is_named(tmp_path, name, message):
    (tmp_path / "wheels").mkdir()
    (tmp_path / "wheels" / name).write_text("half")
    with pytest.raises(Lacking, match=f"{name} {message}"):
        install(tmp_path, [])


@pytest.fixture
def index(tmp_path, monkeypatch):
    """A folder that pip takes for its index. `cutter` and what it needs count as installed here."""
    index, site = tmp_path / "index", tmp_path / "site"
    installed = [
        wheel(index, "cutter", needs=["segmenter", "blade; sys_platform == 'linux'", "torch"]),
        wheel(index, "blade", tag=f"cp311-cp311-{LINUX}"),
        wheel(tmp_path / "scratch", "segmenter"),
    ]
    for path in installed:
        zipfile.ZipFile(path).extractall(site)
    source_archive(index, "segmenter", tmp_path / "scratch")
    wheel(index, "cutter", "2.0")
    wheel(index, "blade", tag="cp312-cp312-manylinux2014_x86_64")
    wheel(index, "blade", tag="cp312-cp312-manylinux_2_28_aarch64")
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(index))
    return index


def test_wheels_are_fetched_for_the_other_python_in_our_versions(index, tmp_path):
    (folder := tmp_path / "fetched").mkdir()
    libraries.fetch_wheels(["cutter>=0.5"], "3.12", "aarch64", folder)
    assert sorted(path.name for path in folder.iterdir()) == [
        "blade-1.0-cp312-cp312-manylinux_2_28_aarch64.whl",
        "cutter-1.0-py3-none-any.whl",
        "segmenter-1.0-py3-none-any.whl",
    ]


def test_a_failure_to_fetch_stops_the_pack_only_for_a_python_that_was_named(index, tmp_path, capsys):
    assert archives._fetch(["blade"], archives.Target(), tmp_path) == ["3.11", "3.12"]
    assert "can't fetch the libraries for Python 3.13: No matching" in capsys.readouterr().err
    with pytest.raises(UserError, match=r"Python 3.13.*blade==1.0.*--no-libraries"):
        archives._fetch(["blade"], archives.Target(["3.13"]), tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--python", "3.9"], "no Python from 3.11 on"),
        (["--python", "312"], "--python 3.12"),
        (["--python", "3.12", "--no-libraries"], "Keep one"),
        (["--arch", "arm64"], "aarch64"),
    ],
)
def test_a_mistaken_option_is_refused_before_any_work(tmp_path, options, message):
    done = CliRunner().invoke(app, ["pack", str(tmp_path / "away"), *options])
    assert message in str(done.exception)
