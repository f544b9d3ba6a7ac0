"""`headtohead predict` and `headtohead export`."""

import io
import shlex
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from headtohead import startup
from headtohead.cli import reading
from headtohead.console import progress, say, warn
from headtohead.errors import UserError
from headtohead.inference.items import Record
from headtohead.inference.model import Model, load_with_card

if TYPE_CHECKING:
    from headtohead.data.intake import ReadOptions, Stream
    from headtohead.inference.card import Card
    from headtohead.inference.export.folder import HeldOut

CHECKED_ROWS, MEASURED_ROWS = 100, 5000

ModelFolder = Annotated[Path, typer.Argument(metavar="MODEL", help="A model's folder, such as models/best.")]


def predict(
    context: typer.Context,
    model: ModelFolder,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Any file that `inspect` reads, with or without labels.")
    ],
    out: Annotated[
        Path | None,
        reading.option("FILE", "Write its rows with their answers: .csv, .xlsx, .parquet or .jsonl."),
    ] = None,
    min_accuracy: Annotated[
        float | None, reading.option("P", "Abstain on odd or unsure rows, so the rest are P percent right.")
    ] = None,
    text: reading.Text = None,
    id_: reading.Id = None,
    question: reading.Question = None,
    format_: reading.Format = None,
    encoding: reading.Encoding = None,
    delimiter: reading.Delimiter = None,
    quotes: reading.Quotes = None,
    sheet: reading.Sheet = None,
    header: reading.Header = None,
    no_header: reading.NoHeader = False,
    device: Annotated[
        str, reading.option("NAME", "cpu, cuda or mps. By default, the fastest there is.")
    ] = "auto",
    precision: Annotated[
        str, reading.option("NAME", "fp32, bf16 or fp16. By default, the one that the model was scored in.")
    ] = "auto",
    trust_code: Annotated[
        bool, typer.Option("--trust-code", help="Let the model import a class that it names.")
    ] = False,
) -> None:
    """Print a model's prediction for each row of a file, as JSON Lines."""
    from headtohead.consent import loading
    from headtohead.data.intake.writing import check_writable, write_answers
    from headtohead.inference.card import SAMPLE, read_model_card
    from headtohead.inference.overwriting import check_nothing_is_lost, note_output
    from headtohead.scoring.tasks import get_task

    # The card and the file come first, as a mistake there shouldn't wait for the weights.
    card = read_model_card(model)
    with loading(model, trusted=trust_code):
        get_task(card.task)  # A task of the user's own is imported now, and only with their consent.
    if out:
        check_writable(out, file)
        check_nothing_is_lost(out)
    unasked = {"task": card.task, "label": None, "label_separator": None, "group": "none"}
    stream = _texts_for(card, file, reading.read_options(context.params | unasked))
    if card.sample:
        warn(SAMPLE)
    startup.quicken()
    # The stream has picked and joined the columns already, so the model is to look for none.
    card = card.model_copy(update={"columns": {}})
    loaded = load_with_card(model, card, device, precision, trust_code=trust_code)
    if min_accuracy:
        _say_cut(loaded, min_accuracy)
    if out:
        rows = write_answers(out, stream, lambda records: _cells(loaded, records, min_accuracy or 0))
        note_output(out)
        say(f"Wrote {rows:,} rows to {out}.")
    else:
        _print(_counted(loaded.predict(stream.records, min_accuracy=min_accuracy), sys.stdout.isatty()))
    for note in stream.notes:
        warn(f"{file}: {note}")


def _say_cut(model: Model, accuracy: float) -> None:
    cut, curve = model.cut_for(accuracy), model.curve
    assert curve
    rows = f"{curve.every_row.answered:,} held-out rows"
    if cut.answered:
        unless = ", unless a text is unlike all the classes" if curve.unfamiliar.usual_scores else ""
        say(
            f"Answering at a confidence of {cut.confidence:.4g} or more{unless}. Of {rows}, that answered "
            f"{cut.answered:,}, and {cut.right / cut.answered:.1%} of those were right."
        )
    else:
        warn(f"No row is answered: on {rows}, not even the surest answers are safely {accuracy:g}% right.")


def _cells(model: Model, records: Iterable[Record], min_accuracy: float) -> Iterator[Record]:
    """Yield what `--out` adds to each row: the answer and its confidence."""
    from headtohead.scoring.tasks import get_task

    for given in _counted(model.predict(records, min_accuracy=min_accuracy)):
        yield {key: given[key] for key in (get_task(model.task).key, "confidence")}


def _texts_for(card: "Card", file: Path, options: "ReadOptions") -> "Stream":
    """Read a file's texts, from the columns that the model learnt from unless `--text` names others."""
    from headtohead.data import intake

    like = intake.ReadOptions.model_validate(card.columns)
    stream = intake.stream_texts(file, options, like)
    if not options.text:
        _require_all_columns(card, file, stream.options)
    say(f"{file}: {_columns(stream)}.")
    if not options.text and not _reads_learnt_columns(card, stream.options):
        _warn_of_a_guess(file, stream, like.text)
    return stream


def _reads_learnt_columns(card: "Card", read: "ReadOptions") -> bool:
    from headtohead.data.intake.names import fold

    return "text" in card.columns and fold(read.text or "") == fold(card.columns["text"])


def _require_all_columns(card: "Card", file: Path, read: "ReadOptions") -> None:
    """Refuse to give a model one column where it learnt from several."""
    from headtohead.inference.columns import learnt_columns

    joins_columns = any(len(names) > 1 for names in learnt_columns(card).values())
    if joins_columns and not _reads_learnt_columns(card, read):
        raise UserError(
            f"The model learnt from the columns {card.columns['text']}, and {file} doesn't have them all. "
            "Give it those columns, or name the ones to read with `predict --text A,B`."
        )


def _warn_of_a_guess(file: Path, stream: "Stream", learnt: str | None) -> None:
    """Warn if the column that was guessed may not be the one that the model should read."""
    from headtohead.data.intake.names import TEXT, fold
    from headtohead.data.text import shown, some

    doubts = []
    # A workspace's own splits have these names, whatever the user's file had.
    has_usual_name = fold(stream.options.text or "") in {*TEXT, "context"}
    if learnt and (stream.rivals or not (has_usual_name or learnt.isdecimal())):
        doubts.append(f"the model learnt from column {shown(learnt)}")
    if stream.rivals:
        doubts.append(f"there is text in {some(list(map(shown, stream.rivals)))} too")
    if doubts:
        warn(f"{file}: {', and '.join(doubts)}. Check the column, which `predict --text` chooses.")


def _columns(stream: "Stream") -> str:
    """Say which columns are read."""
    options = stream.options
    if options.question:
        texts = f"contexts from column {options.text!r}, questions from column {options.question!r}"
    else:
        texts = f"texts from column {options.text!r}"
    ids = "rows numbered from 1" if options.id == "none" else f"ids from {options.id!r}"
    return f"{texts}, {ids}"


def _print(predictions: Iterable[Record]) -> None:
    from headtohead.data.intake.writing import json_line

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Bound before the bar starts, which catches whatever is printed to `sys.stdout`.
    sys.stdout.writelines(map(json_line, predictions))


def _counted(predictions: Iterable[Record], quiet: bool = False) -> Iterator[Record]:
    with progress("predict", None, quiet=quiet) as update:
        for done, prediction in enumerate(predictions, start=1):
            yield prediction
            update(done, f"{done:,} rows")


def export(
    model: ModelFolder,
    onnx: Annotated[Path, reading.option("DIR", "The folder to write: new, empty, or an earlier export.")],
    check: Annotated[
        Path | None,
        reading.option("FILE", f"Check and time it on this file's first {CHECKED_ROWS} rows too."),
    ] = None,
    int8: Annotated[
        bool, typer.Option("--int8", help="Make the encoder 8-bit: smaller, and faster on a CPU.")
    ] = False,
    held_out: Annotated[
        Path | None,
        reading.option("FILE", "Labelled rows to measure --int8 on. By default, the workspace's test rows."),
    ] = None,
) -> None:
    """Write a model as ONNX, check it against the original, and time both."""
    from headtohead.data import intake
    from headtohead.data.intake.table import counted
    from headtohead.inference.card import SAMPLE, read_model_card
    from headtohead.inference.export.refusals import check_possible

    card, own = read_model_card(model), []
    check_possible(model, card, onnx, int8=int8)
    if held_out and not int8:
        raise UserError("--held-out measures what --int8 costs. Add --int8, or use --check.")
    if check:
        stream = _texts_for(card, check, intake.ReadOptions(task=card.task, group="none"))
        own = list(islice(stream.records, CHECKED_ROWS))
    if card.sample:
        warn(SAMPLE)
    startup.quicken()
    from headtohead.inference.export import folder

    rows = _held_out(model, card, held_out) if int8 else None
    done = folder.export(model, card, onnx, own, int8=int8, held_out=rows)
    agreed = done.agreement
    speeds = ", ".join(f"{name} {speed:,.1f}" for name, speed in done.speeds.items())
    print(
        f"Wrote {onnx}. To use it: python {shlex.quote(str(onnx / 'predict.py'))} < records.jsonl\n"
        f"{'Before int8, against' if int8 else 'Against'} PyTorch in fp32, "
        f"{agreed.same_answers} of {agreed.items} answers are the same, "
        f"and scores differ by at most {agreed.largest_difference:.1e}.\n"
        f"Rows a second, on {done.timed} {'of your' if own else 'made-up'} rows with "
        f"{counted(done.threads, 'CPU thread')}: {speeds}."
    )
    loss = done.loss
    if rows and loss:
        whose = "" if rows.model == model else f", with {rows.model}, which has not learnt them"
        print(
            f"On {loss.rows:,} held-out rows{whose}: {loss.metric} is {loss.fp32:.2f} in fp32 and "
            f"{loss.int8:.2f} in int8 ({loss.int8 - loss.fp32:+.2f}). Answers that differ: {loss.changed:,}."
        )
    elif int8:
        warn("What int8 costs was not measured. Give labelled rows with --held-out FILE.")


def _held_out(model: Path, card: "Card", file: Path | None) -> "HeldOut | None":
    """Return labelled rows to measure int8 on, with a model that has not learnt them.

    Without a file they are the run's test rows. A model that was trained again on all rows has learnt those,
    so the model of its first fold stands in.
    """
    from headtohead.consent import loading
    from headtohead.data import intake
    from headtohead.experiment.best import read_best
    from headtohead.experiment.workspace import Workspace
    from headtohead.inference.card import CARD, read_model_card
    from headtohead.inference.export.folder import HeldOut
    from headtohead.pipeline.best.gate import unlearnt

    if file:
        like = intake.ReadOptions.model_validate(card.columns)
        labelled = intake.read_file(file, intake.ReadOptions(task=card.task), like)
        _require_all_columns(card, file, labelled.options)
        records = unlearnt(labelled.records, model)
        if not records:
            raise UserError(f"{model} has learnt every row of {file}. Give --held-out other rows.")
        return HeldOut(model, records[:MEASURED_ROWS])
    workspace, best = Workspace(model.absolute().parents[1]), read_best(model)
    run = best.run if best and best.run else model.name
    scored = workspace.model(run)
    if not ((workspace.root / "params.yaml").exists() and (scored / CARD).exists()):
        return None
    with loading(model, trusted=False):  # Reading the settings imports any kind that they name.
        runs = workspace.experiment.params.runs
    if run not in runs or read_model_card(scored).fingerprint != card.fingerprint:
        return None
    records = list(islice(workspace.data(run).records("test"), MEASURED_ROWS))
    return HeldOut(scored if best and best.refitted_on else model, records)
