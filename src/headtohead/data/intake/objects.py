"""Read rows that come as records with keys: JSON in its usual shapes, Parquet, and Python's own."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from headtohead.data import limits
from headtohead.data.intake import names
from headtohead.data.intake.table import MISSING, Cell, RawTable, Row, to_cell, unlabelled
from headtohead.data.json_values import BadRecord, Values, top_values
from headtohead.data.squad import read_squad
from headtohead.data.text import TextFile, shown
from headtohead.errors import UserError

_BATCH_ROWS = 512
_MINUS_ONE = unlabelled("whose label is -1, which stands for no label")


def read_json(file: TextFile, *, predictions: bool) -> RawTable:
    """Read JSON Lines, or a file that is one JSON value with the records inside it."""
    table = RawTable(file.path, "JSON Lines", "line")
    values = top_values(file)
    head = list(islice(values, 2))
    if not head:
        raise UserError(f"{file.path} is empty. It needs a record for each text.")
    values = chain(head, values)
    _, first = head[0]
    if len(head) == 1:
        if predictions:
            first = _records_by_id(first)
        records = _unwrapped(table, first)
        if records is not None:
            if table.kind == "SQuAD":
                table.unit = "question"
            else:
                table.kind, table.unit = "JSON", "record"
            values = enumerate(records, start=1)
            first = records[0] if records else None
    if isinstance(first, list) and not predictions:
        table.kind = "CAIL"
        values = _cail_sentences(table, values)
    elif not isinstance(first, dict):
        column = "prediction" if predictions else "text"
        values = ((number, {column: value}) for number, value in values)
    if predictions:
        values = _without_later_scores(values)
    table.rows = object_rows(table, values)
    return table


def _without_later_scores(values: Values) -> Values:
    """Drop the `scores` of all records but the first, which names the model's labels. They only take time."""
    yield from islice(values, 1)
    for number, value in values:
        if isinstance(value, dict):
            value = {**value, "scores": None}
        yield number, value


def read_objects(name: str, data: Any, bare: str = "text") -> RawTable:
    """Read a DataFrame, a Series, `{id: answer}`, or a list of records or of bare values.

    Bare values go in the column that `bare` names. A pandas index is a column too if it has a name.
    """
    table = RawTable(Path(name), "Python", "row")
    index_name = getattr(getattr(data, "index", None), "name", None)
    if hasattr(data, "to_frame") and index_name:
        data = data.to_frame(bare)
    if hasattr(data, "columns"):
        if index_name and index_name not in data:
            data = data.reset_index()
        data = data.to_dict("records")
    elif isinstance(data, Mapping):
        data = _unwrapped(table, _records_by_id(dict(data))) or [data]
    if not isinstance(data, Iterable):
        raise UserError(f"{name} is of type {type(data).__name__}. Give a path, a DataFrame or a list.")
    records = (dict(one) if isinstance(one, Mapping) else {bare: one} for one in data)
    table.rows = object_rows(table, enumerate(records, start=1))
    return table


def read_parquet(path: Path, *, name_classes: bool) -> RawTable:
    """Read Parquet. With `name_classes`, classes that Hugging Face stored as numbers get their names back."""
    table = RawTable(path, "Parquet", "row")
    table.rows = object_rows(table, enumerate(_parquet_records(table, name_classes), start=1))
    return table


def _parquet_records(table: RawTable, name_classes: bool) -> Iterator[dict[str, Any]]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    path = table.path
    try:
        with path.open("rb") as source, ParquetFile(source) as file:
            about, schema = file.metadata, file.schema_arrow
            if about.num_rows > limits.ROWS:
                raise UserError(f"{path} {limits.TOO_MANY_ROWS}")
            unpacked_bytes = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
            if unpacked_bytes > limits.FILE_BYTES:
                raise UserError(f"{path}, unpacked, {limits.TOO_LARGE}")
            if len(set(schema.names)) < len(schema.names):
                raise UserError(f"{path} has two columns of the same name. Rename one.")
            if name_classes:
                table.class_names = _class_names(schema.metadata or {}, schema.names)
            for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
                for record in batch.to_pylist():
                    for column, class_names in table.class_names.items():
                        record[column] = named_classes(to_cell(record[column]), class_names)
                    yield record
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise UserError(
            f"{path} is damaged, or is no Parquet file ({shown(str(error))}). Write it again."
        ) from None


def _class_names(metadata: Mapping[bytes, bytes], columns: Sequence[str]) -> dict[str, list[str]]:
    """Return the names of each `ClassLabel` column, and of each list of them, in Hugging Face's metadata."""
    try:
        features = dict(json.loads(metadata[b"huggingface"])["info"]["features"])
    except (KeyError, TypeError, ValueError):
        return {}
    found = {}
    for column in columns:
        feature = features.get(column)
        match feature:
            case [item] | {"feature": item}:
                feature = item
        match feature:
            case {"_type": "ClassLabel", "names": list(class_names)}:
                found[column] = list(map(str, class_names))
    return found


def named_classes(cell: Any, class_names: Sequence[str]) -> Any:
    """Replace the numbers of classes in a cell by their names. -1 says that the label is unknown."""
    if isinstance(cell, list):
        return _MINUS_ONE if cell == ["-1"] else [named_classes(item, class_names) for item in cell]
    if cell == "-1":
        return _MINUS_ONE
    if isinstance(cell, str) and cell.isdecimal() and len(cell) < 9 and int(cell) < len(class_names):
        return class_names[int(cell)]
    return cell


def _records_by_id(content: Any) -> Any:
    """Turn `{id: answer}` into a list of records. Anything else is returned as it is."""
    if not isinstance(content, dict) or names.KNOWN & {names.fold(str(key)) for key in content}:
        return content
    if any(isinstance(part, dict) or _lists_records(part) for part in content.values()):
        return content
    return [{"id": id_, "prediction": answer} for id_, answer in content.items()]


def _lists_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _unwrapped(table: RawTable, content: Any) -> list[Any] | None:
    """Return the records in a file that is one value, or None if that value is itself the only record."""
    if _lists_records(content) and "qas" in content[0]:  # Simple Transformers keeps SQuAD's paragraphs alone.
        content = {"data": [{"paragraphs": content}]}
    if isinstance(content, list):
        return content
    if not isinstance(content, dict):
        return None
    data: Any = content.get("data")
    if _lists_records(data) and "paragraphs" in data[0]:
        return _squad_records(table, content)
    keys = content.get("columns")
    if isinstance(data, list) and isinstance(keys, list):  # pandas' layout "split"
        if not all(isinstance(row, list) and len(row) == len(keys) for row in data):
            raise UserError(f'{table.path}: each row in "data" needs a value for each of the "columns".')
        return [dict(zip(map(str, keys), row, strict=True)) for row in data]
    parts = list(content.values())
    if parts and all(isinstance(part, dict) for part in parts):
        return _keyed_records(content)
    if _is_one_record(content):
        return None
    listing_keys = [key for key, part in content.items() if _lists_records(part)]
    if len(listing_keys) > 1:
        raise UserError(
            f"{table.path} has records under both {shown(listing_keys[0])} and {shown(listing_keys[1])}. "
            "Save each list as a file of its own."
        )
    if listing_keys:
        return list(content[listing_keys[0]])
    if parts and all(isinstance(part, list) for part in parts):  # A list for each column
        if len(set(map(len, parts))) > 1:
            raise UserError(f"{table.path}: its lists differ in length. Give each a value for every row.")
        return [dict(zip(content, row, strict=True)) for row in zip(*parts, strict=True)]
    return None


def _squad_records(table: RawTable, content: dict[str, Any]) -> list[Any]:
    squad = read_squad(content, table.path)
    table.kind = "SQuAD"
    table.note_moved_answers(squad.repaired)
    return squad.records


def _keyed_records(content: dict[str, dict[str, Any]]) -> list[Any]:
    """Return the records of `{id: record}`, or of `{column: {row: value}}`, which pandas writes."""
    if all(key.isdecimal() for part in content.values() for key in part):
        rows = dict.fromkeys(row for part in content.values() for row in part)
        return [{column: values.get(row) for column, values in content.items()} for row in rows]
    return [
        record if "id" in map(names.fold, record) else {"id": key, **record}
        for key, record in content.items()
    ]


def _is_one_record(content: dict[str, Any]) -> bool:
    text_names = names.TEXT | names.CONTEXT
    has_text = any(isinstance(part, str) and names.fold(key) in text_names for key, part in content.items())
    return has_text or _lists_records(content.get("answers"))


def _cail_sentences(table: RawTable, documents: Iterable[tuple[int, Any]]) -> Values:
    """Yield the sentences of CAIL's documents, each with its document as its group."""
    for document, (number, sentences) in enumerate(documents, start=1):
        if not isinstance(sentences, list) or not all(isinstance(one, dict) for one in sentences):
            raise table.error(
                number,
                'this is neither a record, as in {"text": ..., "label": ...}, nor a CAIL list of records.',
            )
        for place, sentence in enumerate(sentences, start=1):
            yield number, {"id": f"{document}-{place}", "group": str(document), **sentence}


def object_rows(table: RawTable, objects: Iterable[tuple[int, Any]]) -> Iterator[Row]:
    """Turn records into rows, and add a column to the table for each new key.

    A key within an object becomes the column `outer.inner`.
    """
    by_key: dict[str, int] = {}
    by_folded_key: dict[str, int] = {}

    def column_of_new_key(key: str, record: dict[str, Any]) -> int:
        column = by_folded_key.get(names.fold(key))
        # "Label" in one record and "label" in the next are one column, but not both in the same record.
        if column is None or any(by_key.get(other) == column for other in record):
            column = len(table.columns)
            by_folded_key[names.fold(key)] = column
            table.columns.append(names.tidy(key) or str(column + 1))
            if column >= limits.COLUMNS:
                raise BadRecord(limits.TOO_WIDE)
        by_key[key] = column
        return column

    for number, value in objects:
        try:
            if not isinstance(value, dict):
                raise BadRecord(
                    f'{shown(str(to_cell(value)))} is no record. Write {{"text": ..., "label": ...}}.'
                )
            record = _flattened(value, "", 1)
            columns = [by_key[key] if key in by_key else column_of_new_key(key, record) for key in record]
            if len(set(columns)) < len(columns):
                raise BadRecord("two keys differ only in case or spacing. Keep one.")
        except BadRecord as error:
            raise table.error(number, error) from None
        width = max(columns, default=-1) + 1
        cells: list[Cell] = [MISSING] * width
        for column, cell in zip(columns, record.values(), strict=True):
            cells[column] = cell
        yield number, cells


def _flattened(record: dict[str, Any], prefix: str, depth: int) -> dict[str, Cell]:
    flat: dict[str, Cell] = {}
    for key, value in record.items():
        if isinstance(value, str):
            flat[f"{prefix}{key}"] = value
        elif not isinstance(value, dict):
            flat[f"{prefix}{key}"] = to_cell(value, depth)
        elif depth < limits.NESTING:
            flat.update(_flattened(value, f"{prefix}{key}.", depth + 1))
        else:
            raise BadRecord(limits.TOO_DEEP)
    return flat
