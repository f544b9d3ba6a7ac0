"""`headtohead.load`, and the model that it gives. Every process imports this, so it must stay light."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from headtohead.errors import UserError, require
from headtohead.inference.abstaining import abstainer
from headtohead.inference.columns import find_columns, learnt_columns, quoted
from headtohead.inference.items import Record, records_of, windows

if TYPE_CHECKING:
    import pandas as pd

    from headtohead.inference.card import Card, Label
    from headtohead.inference.confidence import Curve, Point

DEVICES = ("auto", "cpu", "cuda", "mps")
PRECISIONS = ("auto", "fp32", "bf16", "fp16")
WINDOW = 32_768
"""Items are read this far ahead and batched by length. A test split that fits gets the report's batches."""
DTYPES = {"integer": ("int64", "Int64"), "boolean": ("bool", "boolean")}
"""For each type of label, pandas' plain type and its type for a column in which some are missing."""

Predictor = Callable[[list[Record]], Iterable[Record]]
"""Turns records into their predictions, in order, without ids and with labels as strings."""
Finish = Callable[[Record], Record]
"""What becomes of a prediction before it is handed out. This is where a model abstains."""


class Model:
    """A finished model, as `load` gives it."""

    def __init__(self, card: "Card", predictor: Predictor, curve: "Curve | None") -> None:
        from headtohead.scoring.tasks import get_task

        self.task: str = card.task
        """`multilabel`, `classify` or `qa`."""
        self.labels: list[Label] = card.typed_labels
        """In the type that they had in the training file. Empty for `qa`."""
        self.sample: bool = card.sample
        """Whether it was trained on made-up data, and so is of no use on real texts."""
        self.curve = curve
        self._predictor, self._task = predictor, get_task(card.task)
        self._learnt = learnt_columns(card)
        self._label_type = card.label_type
        self._typed = dict(zip(card.labels, self.labels, strict=True))

    @overload
    def predict(
        self, items: "pd.DataFrame | pd.Series[Any]", *, min_accuracy: float | None = ..., window: int = ...
    ) -> "pd.DataFrame": ...

    @overload
    def predict(
        self, items: Iterable[str | Mapping[str, Any]], *, min_accuracy: float | None = ..., window: int = ...
    ) -> Iterator[Record]: ...

    def predict(self, items: Any, *, min_accuracy: float | None = None, window: int = WINDOW) -> Any:
        """Return a prediction for each text or record, in order, computed as it is asked for.

        Items without an id are numbered from 1. At most `window` items are read ahead. A DataFrame or a
        Series gives a DataFrame with the same index. With `min_accuracy`, from 0 to 100, the least sure
        answers are None, so that the others reach it, and so are those for texts that are unlike all the
        classes. Each prediction then has its `confidence`.
        """
        if isinstance(items, str | bytes | Mapping):
            raise UserError("`predict` takes many items, and was given one. Put it in a list.")
        if window < 1:
            raise UserError(f"`window` is {window}. It should be at least 1.")
        pandas = sys.modules.get("pandas")  # Whoever has a DataFrame has imported it.
        if pandas and isinstance(items, pandas.DataFrame | pandas.Series):
            return self._frame(items, self._abstainer(min_accuracy or 0), window)
        if hasattr(items, "columns"):  # Going through a data frame would give its columns' names.
            raise UserError("`predict` takes only pandas' data frames. Pass one of those, or a list.")
        finish = dict if min_accuracy is None else self._abstainer(min_accuracy)
        predictions = self._predictions(records_of(items, self._learnt), finish, window)
        return (self._with_typed_labels(one) for one in predictions)

    def cut_for(self, min_accuracy: float) -> "Point":
        """Return the least confidence at which the model answers, and how that did on held-out rows."""
        self._abstainer(min_accuracy)  # It refuses what the model can't do.
        assert self.curve
        return self.curve.cut_for(min_accuracy)

    def _abstainer(self, min_accuracy: float) -> Finish:
        try:
            return abstainer(self.curve.cuts if self.curve and min_accuracy else None, min_accuracy)
        except ValueError as error:
            raise UserError(str(error)) from None

    def _predictions(self, records: Iterable[Record], finish: Finish, window: int) -> Iterator[Record]:
        """Yield each record's prediction, with its labels as strings."""
        for some in windows(records, window):
            for record, given in zip(some, self._predictor(some), strict=True):
                yield {"id": record["id"], **finish(given)}

    def _with_typed_labels(self, prediction: Record) -> Record:
        if self._label_type == "string":
            return prediction
        answer = self._typed_answer(prediction[self._task.key])
        scores = dict(zip(self.labels, prediction["scores"].values(), strict=True))
        return prediction | {self._task.key: answer, "scores": scores}

    def _typed_answer(self, answer: str | list[str] | None) -> "Label | list[Label] | None":
        if isinstance(answer, list):
            return [self._typed[label] for label in answer]
        return None if answer is None else self._typed[answer]

    def _frame(self, items: "pd.DataFrame | pd.Series[Any]", finish: Finish, window: int) -> "pd.DataFrame":
        """Return a row of answers for each row, with the same index. A row with no text gets no answer."""
        import pandas as pd

        rows = self._rows_with_text(pd.DataFrame(items).reset_index(drop=True))
        records = records_of(rows.to_dict("records"), self._learnt)
        predictions = list(self._predictions(records, finish, window))
        key, *rest = self._task.outputs
        frame = pd.DataFrame(predictions, rows.index, pd.Index([key, "confidence", *rest]))
        if self._label_type != "string":
            # The keys of `scores` stay strings here, since Parquet could not store the column otherwise.
            answers = [self._typed_answer(one[key]) for one in predictions]
            frame[key] = pd.Series(answers, rows.index, dtype=object)
        frame = frame.reindex(range(len(items)))
        if self._label_type != "string" and self._task.one_label:
            plain, nullable = DTYPES[self._label_type]
            frame = frame.astype({key: nullable if frame[key].hasnans else plain})
        return frame.set_axis(items.index)

    def _rows_with_text(self, frame: "pd.DataFrame") -> "pd.DataFrame":
        """Return the columns that the model reads, in the rows that have a text for each of its fields.

        Of several columns that are joined, some may be missing. They count as empty, as in a file.
        """
        present, fields = list(frame.columns), self._task.fields
        found = {field: find_columns(field, names, present) or [] for field, names in self._learnt.items()}
        in_order = {field: [place] for place, field in enumerate(fields)}
        has_one_column_each = len(present) == len(fields) == sum(map(len, self._learnt.values()))
        if has_one_column_each and all(found[field] in ([], in_order[field]) for field in fields):
            # It has no column to spare, so their names don't matter.
            found, frame = in_order, frame.set_axis(list(fields), axis=1)
        if not all(found.values()):
            raise UserError(
                f"The model reads {quoted(self._learnt)}, but the columns are {present}. "
                "Pass a DataFrame with the columns that it reads."
            )
        for places in found.values():
            frame = frame[frame.iloc[:, places].notna().any(axis=1)]
        texts = frame.iloc[:, [place for places in found.values() for place in places]]
        return texts.astype(object).where(texts.notna(), "")


def load(
    folder: str | PathLike[str], *, device: str = "auto", precision: str = "auto", trust_code: bool = False
) -> Model:
    """Load the model in a folder such as `models/best`. It needs no workspace and no network.

    `device` is auto, cpu, cuda or mps. `precision` is fp32, bf16, fp16, or auto for the one that it was
    scored in. `trust_code` lets a model that has left its workspace import a class that it names.
    Raises `UserError` if the folder holds no whole model.
    """
    from headtohead.inference.card import read_model_card

    folder = Path(folder)
    return load_with_card(folder, read_model_card(folder), device, precision, trust_code=trust_code)


def load_for_prepared(folder: Path) -> Model:
    """Load a workspace's own model for its prepared records, which have joined texts and string labels."""
    from headtohead.inference.card import read_model_card

    card = read_model_card(folder).model_copy(update={"columns": {}, "label_type": "string"})
    return load_with_card(folder, card, "auto", "auto", trust_code=True)


def load_with_card(folder: Path, card: "Card", device: str, precision: str, *, trust_code: bool) -> Model:
    """Load the weights in a folder as the model that `card` describes."""
    from headtohead.consent import loading
    from headtohead.inference.card import reading
    from headtohead.inference.confidence import read_curve
    from headtohead.inference.predicting import FolderPredictor

    require(device, DEVICES, "device")
    require(precision, PRECISIONS, "precision")
    with reading(folder):
        curve = read_curve(folder)
    with loading(folder, trusted=trust_code):
        return Model(card, FolderPredictor(folder, card, device, precision), curve)
