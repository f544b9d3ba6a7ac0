"""Telling a workspace from the others that share a server with it."""

import uuid

from headtohead.files import digest, read_json, write_json
from headtohead.workspace import Workspace


def identity(workspace: Workspace) -> str:
    """A copied workspace has the same token but another inode, and a moved one keeps both."""
    path = workspace.state / "identity.json"
    if not path.exists():
        write_json(path, {"token": uuid.uuid4().hex})
    return digest([read_json(path)["token"], workspace.root.stat().st_ino])
