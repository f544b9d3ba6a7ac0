"""The files, besides the passages, from which the clauses stage gathers a parser's labels."""

from pathlib import Path

from headtohead.errors import UserError
from headtohead.experiment.plan import InputFile
from headtohead.experiment.workspace import Workspace
from headtohead.files import sha256_of
from headtohead.papers.clause_complexes.settings import ClauseLabels
from headtohead.papers.clause_complexes.sources import TREEBANKS


def label_files(
    workspace: Workspace, parser: str, labels: ClauseLabels, *, sample: bool
) -> dict[str, InputFile]:
    """Return the splits of a parser's treebank and its corpus, by their roles.

    A treebank that couldn't be fetched is done without. Made-up data takes none, to need no network.
    """
    root = workspace.root
    paths = {}
    if labels.treebank and not sample:
        folder = workspace.treebank(labels.treebank).relative_to(root)
        splits = {split: folder / file.name for split, file in TREEBANKS[labels.treebank].items()}
        if all((root / path).is_file() for path in splits.values()):
            paths.update(splits)
    if labels.corpus:
        paths["corpus"] = Path(labels.corpus).expanduser()
        if not (root / paths["corpus"]).is_file():
            where = f"methods.yaml: parsers.{parser}.corpus"
            raise UserError(f"{where}: there is no file {root / paths['corpus']}. Correct the path.")
    return {role: InputFile(path=str(path), sha256=sha256_of(root / path)) for role, path in paths.items()}
