"""Where `headtohead ui` listens, how other commands find it, and the secret that lets them in."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from headtohead.errors import UserError
from headtohead.files import read_json, write_json

HOST = "127.0.0.1"
MLFLOW_PORT = 5000
PREFECT_PORT = 4200
KEY_VARIABLE = "HEADTOHEAD_LINK_KEY"
UNCACHED = {"Cache-Control": "no-store"}
"""The headers of a page that changes with the results."""


def address(port: int) -> str:
    return f"http://{HOST}:{port}"


def secret(state: Path) -> str:
    """Return Prefect's password and MLflow's token, from a file that only its owner can read."""
    from filelock import FileLock

    path = state / "secret"
    with FileLock(state / "secret.lock"):
        path.touch(mode=0o600)
        path.chmod(0o600)  # A copy of the workspace may have lost the mode.
        if not path.read_text().strip():
            path.write_text(secrets.token_hex(24))
        return path.read_text().strip()


@dataclass(frozen=True)
class Ports:
    mlflow: int
    prefect: int
    """0 while the flow is served through a server of the user's."""


@contextmanager
def claimed(state: Path, ports: Ports) -> Iterator[None]:
    """Note the ports in a workspace's state folder. The note counts only while its lock is held."""
    from filelock import FileLock, Timeout

    lock = FileLock(state / "ui.lock")
    try:
        # Long enough to outlast `running`, which takes the lock for a moment.
        lock.acquire(timeout=1)
    except Timeout:
        other = running(state)
        where = f", with Prefect at {address(other.prefect)}" if other and other.prefect else ""
        raise UserError(f"`headtohead ui` already serves this workspace{where}. Use it or stop it.") from None
    try:
        write_json(state / "ui.json", asdict(ports))
        yield
    finally:
        (state / "ui.json").unlink(missing_ok=True)
        lock.release()


def running(state: Path) -> Ports | None:
    """Return the ports of the `headtohead ui` that serves this workspace now, if one does."""
    from filelock import FileLock, Timeout

    if not (state / "ui.json").exists():
        return None
    try:
        with FileLock(state / "ui.lock", timeout=0):
            return None
    except Timeout:
        return Ports(**read_json(state / "ui.json"))
