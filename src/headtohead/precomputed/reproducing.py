"""Make a workspace that trains a stored study's runs again."""

from pathlib import Path

from headtohead.experiment.scaffold import create, lines
from headtohead.files import FORMAT
from headtohead.precomputed import store


def init(folder: Path, name: str) -> list[str]:
    """Make a workspace with the study's settings, methods, runs and questions, and return the runs' names."""
    study = store.settings_of(name)
    create.require_empty(folder)
    header = f"# The settings of headtohead's stored study {name}.\nformat: {FORMAT}\n"
    params = lines.load(header + lines.dump(study.params))
    for section in ("datasets", "runs"):
        for entry in params[section].values():
            entry.fa.set_flow_style()  # A line for each, as `headtohead add` writes them.
    texts = {"params.yaml": lines.dump(params), "methods.yaml": header + lines.dump(study.methods)}
    create.write_workspace(folder, texts)
    return list(params["runs"])
