"""`headtohead.compare`: the command, for Python's data, with a result that shows itself in Jupyter."""

import html
import os
import tempfile
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from headtohead.comparing import ladder
from headtohead.comparing.options import Files, Options, default_folder
from headtohead.data.intake import stream_texts
from headtohead.data.intake.options import ReadOptions
from headtohead.data.intake.writing import save_data
from headtohead.errors import UserError
from headtohead.experiment.best import read_best
from headtohead.experiment.workspace import Workspace
from headtohead.files import digest
from headtohead.inference.model import Model, load
from headtohead.pipeline.reported import reported_summary
from headtohead.report.advice import warnings
from headtohead.report.summary import Summary

Data = Any
"""A path, a DataFrame, or a list of records."""


@dataclass(frozen=True, eq=False)
class Findings:
    """What `headtohead.compare` returns."""

    folder: Path
    """The workspace."""
    verdicts: pd.DataFrame = field(repr=False)
    """A row for each pair of methods, the main ones first, as in `reports/verdicts.csv`."""
    scores: pd.DataFrame = field(repr=False)
    """A row for each method, with its mean of each metric on held-out rows."""
    findings: list[str]
    """The main verdicts and the best model, in sentences."""

    @property
    def report(self) -> Path:
        return self.folder / "reports" / "index.html"

    @cached_property
    def model(self) -> Model:
        return load(self.folder / "models" / "best")

    def __repr__(self) -> str:
        return "\n\n".join([*self.findings, self.scores.round(2).to_string(), f"Report: {self.report}"])

    def _repr_html_(self) -> str:
        sentences = "".join(f"<p>{html.escape(one)}</p>" for one in self.findings)
        table = self.scores.to_html(float_format="{:.2f}".format)
        return f"{sentences}{table}<p>Report: <code>{html.escape(str(self.report))}</code></p>"


def compare(
    data: Data,
    text: str | None = None,
    label: Any = None,
    out: str | os.PathLike[str] | None = None,
    *,
    dev: Data = None,
    test: Data = None,
    **options: Any,
) -> Findings:
    """Compare methods on your data, and keep the best model in the folder `out`.

    `label` names a column or, where `data` is a list of texts, lists their labels. `options` are those of
    `headtohead compare`, as in `minutes=5`, `encoder=["a", "b"]`, `vary={"epochs": [2, 4]}` or
    `against={"production": answers}`.
    """
    is_list_of_texts = not (_is_path(data) or hasattr(data, "columns") or isinstance(label, str | None))
    if is_list_of_texts:
        data, label = _records(list(data), list(label)), None
    read = Options.of({"text": text, "id": options.get("id")}, "compare").read
    against = {name: _beside(data, read, one) for name, one in (options.pop("against", None) or {}).items()}
    given = {"data": data, "dev": dev, "test": test} | {f"against-{key}": one for key, one in against.items()}
    # What isn't a file yet is saved as one, inside the workspace.
    saved = {name: _as_lines(name, one) for name, one in given.items() if not (one is None or _is_path(one))}
    if out is None:
        out = default_folder(Path(data)) if _is_path(data) else f"compared-{digest(saved['data'])[:8]}"
    folder = Path(out)

    def path_of(name: str) -> Any:
        return folder / ".headtohead" / "given" / f"{name}.jsonl" if name in saved else given[name]

    outside = {name: str(path_of(f"against-{name}")) for name in against}
    for key in ("methods", "encoder", "slice"):
        if options.get(key) is not None:
            options[key] = _strings(options[key])
    asked = Options.of(options | {"text": text, "label": label, "against": outside or None}, "compare")
    unsaved = {path_of(name): lines for name, lines in saved.items()}
    splits = {name: Path(path_of(name)) for name in ("dev", "test") if given[name] is not None}
    ladder.compare(Files(Path(path_of("data")), **splits), asked, folder, quiet=True, unsaved=unsaved)
    return _result(folder, reported_summary(Workspace(folder)))


def _records(texts: list[Any], labels: list[Any]) -> list[dict[str, Any]]:
    if len(texts) != len(labels):
        raise UserError(f"There are {len(texts):,} texts and {len(labels):,} labels. Give one for each.")
    return [{"text": text, "label": label} for text, label in zip(texts, labels, strict=True)]


def _strings(given: Any) -> list[str]:
    """Return a list of strings, for an option that takes one name or path, or several."""
    return [str(given)] if _is_path(given) else [str(one) for one in given]


def _is_path(data: Data) -> bool:
    return isinstance(data, str | os.PathLike)


def _beside(data: Data, read: ReadOptions, answers: Data) -> Data:
    """Join a bare list of answers to the rows of `data`, by pandas' index if both have one, or in order."""
    if _is_path(answers) or hasattr(answers, "columns") or isinstance(answers, dict):
        return answers
    if hasattr(answers, "fit") or _is_path(data):
        raise UserError("against: give a file, module:object, or a DataFrame with each row's id or text.")
    rows = pd.DataFrame(data)
    if hasattr(answers, "reindex") and hasattr(data, "iloc") and not answers.index.equals(rows.index):
        answers = answers.reindex(rows.index)
    answers = list(answers)
    if len(answers) != len(rows):
        raise UserError(f"against: there are {len(answers):,} answers for {len(rows):,} rows.")
    pairs = zip(stream_texts(("data", data), read).records, answers, strict=True)
    return [record | {"prediction": one} for record, one in pairs if pd.isna(one) is not True]


def _as_lines(name: str, data: Data) -> str:
    """Return the data as the text of a JSON Lines file."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.jsonl"
        save_data((name, data), path)
        return path.read_text(encoding="utf-8")


def _result(folder: Path, summary: Summary) -> Findings:
    reports = Workspace(folder).reports
    means = {
        one.method: {metric: estimate.mean for metric, estimate in one.estimates.items()}
        for one in summary.methods.values()
    }
    best, names = read_best(reports), dict.fromkeys(("dataset", "baseline", "candidate"), "str")
    assert best
    main_verdicts = [one.sentence for one in summary.verdicts if one.role == "main"]
    return Findings(
        folder=folder.resolve(),
        verdicts=pd.read_csv(reports / "verdicts.csv", dtype=names),
        scores=pd.DataFrame.from_dict(means, orient="index").rename_axis("method"),
        findings=[*warnings(summary, best), *main_verdicts, best.summary],
    )
