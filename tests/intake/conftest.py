import csv
import io

import pytest

from headtohead.data.intake import ReadOptions, read_file
from headtohead.errors import UserError


@pytest.fixture
def save(tmp_path):
    """`save(content, name)` writes bytes, text, or rows as a spreadsheet would, and gives the path."""

    def save(content, name="file.csv", encoding="utf-8", **dialect):
        if isinstance(content, list):
            text = io.StringIO()
            csv.writer(text, **dialect).writerows(content)
            content = text.getvalue()
        path = tmp_path / name
        path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read():
    """`read(path, **options)` reads a file, and checks that its resolved options read it the same way."""

    def read(path, **options):
        reading = read_file(path, ReadOptions(**options))
        again = read_file(path, ReadOptions.model_validate(reading.options.model_dump(exclude_none=True)))
        assert (again.records, again.options) == (reading.records, reading.options)
        return reading

    return read


@pytest.fixture
def pairs(read):
    """`pairs(path, **options)` gives each record's text with its label or labels."""
    return lambda path, **options: [
        (record["text"], record.get("label", record.get("labels")))
        for record in read(path, **options).records
    ]


@pytest.fixture
def refusal():
    """`refusal(path, **options)` gives the message, which must name the file and be safe to print."""

    def refusal(path, **options):
        with pytest.raises(UserError) as caught:
            read_file(path, ReadOptions(**options))
        message = str(caught.value)
        assert message.startswith(str(path))
        assert message.isprintable()
        return message

    return refusal
