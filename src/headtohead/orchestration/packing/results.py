"""A job's result, which is one archive of one folder. The folder's name says what it is the result of."""

import gzip
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from headtohead.errors import UserError
from headtohead.experiment.workspace import Workspace
from headtohead.files import replacing, replacing_folder


def write_result(output: Path, name: str, result: Path) -> None:
    # Weights hardly shrink, so the quickest level will do.
    with replacing(result) as partial, tarfile.open(partial, "w:gz", compresslevel=1) as archive:
        archive.add(output, name)


@contextmanager
def opened(workspace: Workspace, result: Path) -> Iterator[Path]:
    """Yield a result's folder, unpacked in a temporary place. A damaged file is refused."""
    with tempfile.TemporaryDirectory(dir=workspace.state) as scratch:
        try:
            with gzip.open(result) as zipped, tarfile.open(fileobj=zipped, mode="r|") as archive:
                archive.extractall(scratch, filter="data")
                zipped.read()  # The checksum lies past the last file.
            (folder,) = Path(scratch).iterdir()
        except (tarfile.TarError, EOFError, ValueError, gzip.BadGzipFile, zlib.error):
            raise UserError("it is not a whole result of a pack. Copy it again.") from None
        yield folder


def keep(workspace: Workspace, folder: Path) -> None:
    """Put a result's folder where its stage looks before it does the work."""
    with replacing_folder(workspace.finished(folder.name)) as target:
        shutil.copytree(folder, target, dirs_exist_ok=True)
