"""Read a Parquet file, a batch at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow
from pyarrow.parquet import ParquetFile

from headtohead.errors import UserError
from headtohead.intake import limits
from headtohead.intake.objects import object_rows
from headtohead.intake.table import Table, shown

_BATCH_ROWS = 512


def read_parquet(path: Path) -> Table:
    table = Table(path, "Parquet", "row")
    table.rows = object_rows(table, enumerate(_records(path), start=1))
    return table


def _records(path: Path) -> Iterator[dict[str, Any]]:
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
