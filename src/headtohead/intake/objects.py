"""Read rows that come as records with keys: JSON in its usual shapes, Parquet, and Python's own."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from headtohead.data import limits
from headtohead.data.json_values import BadRecord, Values, top_values
from headtohead.data.squad import read_squad
from headtohead.data.text import TextFile, shown
from headtohead.errors import UserError
from headtohead.intake import names
from headtohead.intake.table import MISSING, Cell, Row, Table, counted, to_cell

_BATCH_ROWS = 512


def read_json(file: TextFile, *, predictions: bool) -> Table:
    table = Table(file.path, "JSON Lines", "line", layout={"encoding": file.encoding}, notes=file.notes())
    values = top_values(file)
    head = list(islice(values, 2))
    if not head:
        raise UserError(f"{file.path} is empty. It needs a record for each text.")
    values, first = chain(head, values), head[0][1]
    if len(head) == 1 and predictions:
        first = _by_id(first)
    if len(head) == 1 and (records := _unwrapped(table, first)) is not None:
        table.kind, table.unit = ("SQuAD", "question") if table.kind == "SQuAD" else ("JSON", "record")
        values = enumerate(records, start=1)
        first = records[0] if records else None
    if isinstance(first, list) and not predictions:
        table.kind = "CAIL"
        values = _sentences(table, values)
    elif not isinstance(first, dict):
        values = ((number, {"prediction" if predictions else "text": one}) for number, one in values)
    table.rows = object_rows(table, _first_scores(values) if predictions else values)
    return table


def _first_scores(values: Values) -> Values:
    """The first record's scores name a model's labels. The others' would only take time."""
    yield from islice(values, 1)
    for number, value in values:
        yield number, {**value, "scores": None} if isinstance(value, dict) else value


def read_objects(name: str, data: Any, bare: str = "text") -> Table:
    """A DataFrame, a Series, `{id: answer}`, or a list of records or of values, whose column is `bare`."""
    table = Table(Path(name), "Python", "row")
    if hasattr(data, "to_frame") and getattr(getattr(data, "index", None), "name", None):
        data = data.to_frame(bare)
    if hasattr(data, "columns"):
        data = (data.reset_index() if data.index.name and data.index.name not in data else data).to_dict(
            "records"
        )
    elif isinstance(data, Mapping):
        data = _unwrapped(table, _by_id(dict(data))) or [data]
    if not isinstance(data, Iterable):
        raise UserError(f"{name} is of type {type(data).__name__}. Give a path, a DataFrame or a list.")
    records = (dict(one) if isinstance(one, Mapping) else {bare: one} for one in data)
    table.rows = object_rows(table, enumerate(records, start=1))
    return table


def read_parquet(path: Path) -> Table:
    table = Table(path, "Parquet", "row")
    table.rows = object_rows(table, enumerate(_parquet_records(path), start=1))
    return table


def _parquet_records(path: Path) -> Iterator[dict[str, Any]]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        with path.open("rb") as source, ParquetFile(source) as file:
            about, columns = file.metadata, file.schema_arrow.names
            if about.num_rows > limits.ROWS:
                raise UserError(f"{path} {limits.TOO_MANY_ROWS}")
            if (
                sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
                > limits.FILE_BYTES
            ):
                raise UserError(f"{path}, unpacked, {limits.TOO_LARGE}")
            if len(set(columns)) < len(columns):
                raise UserError(f"{path} has two columns of the same name. Rename one.")
            for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
                yield from batch.to_pylist()
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise UserError(
            f"{path} is damaged, or is no Parquet file ({shown(str(error))}). Write it again."
        ) from None


def _by_id(content: Any) -> Any:
    """`{id: answer}` as records."""
    if not isinstance(content, dict) or names.KNOWN & {names.fold(str(key)) for key in content}:
        return content
    if any(isinstance(part, dict) or _lists_records(part) for part in content.values()):
        return content
    return [{"id": id_, "prediction": answer} for id_, answer in content.items()]


def _lists_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _unwrapped(table: Table, content: Any) -> list[Any] | None:
    """The records in a file that is one value, or None if that value is itself the only record."""
    if _lists_records(content) and "qas" in content[0]:  # Simple Transformers keeps SQuAD's paragraphs alone.
        content = {"data": [{"paragraphs": content}]}
    if not isinstance(content, dict):
        return content if isinstance(content, list) else None
    data: Any = content.get("data")
    if _lists_records(data) and "paragraphs" in data[0]:
        squad = read_squad(content, table.path)
        table.kind = "SQuAD"
        if squad.repaired:
            table.notes.append(
                f"Moved the start of {counted(squad.repaired, 'answer')} to where the text is."
            )
        return squad.records
    if isinstance(data, list) and isinstance(keys := content.get("columns"), list):  # pandas: "split"
        if not all(isinstance(row, list) and len(row) == len(keys) for row in data):
            raise UserError(f'{table.path}: each row in "data" needs a value for each of the "columns".')
        return [dict(zip(map(str, keys), row, strict=True)) for row in data]
    parts = list(content.values())
    if parts and all(isinstance(part, dict) for part in parts):
        if all(key.isdecimal() for part in parts for key in part):  # pandas: "columns"
            rows = dict.fromkeys(row for part in parts for row in part)
            return [{key: part.get(row) for key, part in content.items()} for row in rows]
        return [
            part if "id" in map(names.fold, part) else {"id": key, **part} for key, part in content.items()
        ]
    if _lists_records(content.get("answers")) or any(
        isinstance(part, str) and names.fold(key) in names.TEXT | names.CONTEXT
        for key, part in content.items()
    ):
        return None
    lists = [key for key, part in content.items() if _lists_records(part)]
    if len(lists) > 1:
        raise UserError(
            f"{table.path} has records under both {shown(lists[0])} and {shown(lists[1])}. "
            "Save each list as a file of its own."
        )
    if lists:
        return list(content[lists[0]])
    if parts and all(isinstance(part, list) for part in parts):
        if len(set(map(len, parts))) > 1:
            raise UserError(f"{table.path}: its lists differ in length. Give each a value for every row.")
        return [dict(zip(content, row, strict=True)) for row in zip(*parts, strict=True)]
    return None


def _sentences(table: Table, documents: Iterable[tuple[int, Any]]) -> Values:
    for document, (number, sentences) in enumerate(documents, start=1):
        if not isinstance(sentences, list) or not all(isinstance(one, dict) for one in sentences):
            raise table.error(
                number,
                'this is neither a record, as in {"text": ..., "label": ...}, nor a CAIL list of records.',
            )
        for place, sentence in enumerate(sentences, start=1):
            yield number, {"id": f"{document}-{place}", "group": str(document), **sentence}


def object_rows(table: Table, objects: Iterable[tuple[int, Any]]) -> Iterator[Row]:
    """A key within an object becomes the column `outer.inner`."""
    columns: dict[str, int] = {}
    folded: dict[str, int] = {}

    def place(key: str, record: dict[str, Any]) -> int:
        column = folded.get(names.fold(key))
        # "Label" in one record and "label" in the next are one column, but not both in the same record.
        if column is None or any(columns.get(other) == column for other in record):
            column = folded[names.fold(key)] = len(table.columns)
            table.columns.append(names.tidy(key) or str(column + 1))
            if column >= limits.COLUMNS:
                raise BadRecord(limits.TOO_WIDE)
        columns[key] = column
        return column

    for number, value in objects:
        try:
            if not isinstance(value, dict):
                raise BadRecord(
                    f'{shown(str(to_cell(value)))} is no record. Write {{"text": ..., "label": ...}}.'
                )
            record = _flat(value, "", 1)
            places = [columns[key] if key in columns else place(key, record) for key in record]
            if len(set(places)) < len(places):
                raise BadRecord("two keys differ only in case or spacing. Keep one.")
        except BadRecord as error:
            raise table.error(number, error) from None
        cells: list[Cell] = [MISSING] * (max(places, default=-1) + 1)
        for column, cell in zip(places, record.values(), strict=True):
            cells[column] = cell
        yield number, cells


def _flat(record: dict[str, Any], prefix: str, depth: int) -> dict[str, Cell]:
    flat: dict[str, Cell] = {}
    for key, value in record.items():
        if isinstance(value, str):
            flat[f"{prefix}{key}"] = value
        elif not isinstance(value, dict):
            flat[f"{prefix}{key}"] = to_cell(value, depth)
        elif depth < limits.NESTING:
            flat.update(_flat(value, f"{prefix}{key}.", depth + 1))
        else:
            raise BadRecord(limits.TOO_DEEP)
    return flat
