"""Read a user's file, with any ready-made dev and test files, as one data set that is split."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

from headtohead.data.groups import COPIES, WHOLE_WORDS, WordRule, group_key, join_near_copies, text_key
from headtohead.data.intake.dataset import DatasetFile, FileReading, OwnDataset
from headtohead.data.intake.options import ReadOptions
from headtohead.data.intake.reading import collector_paused, read_file
from headtohead.data.intake.table import counted, numbered
from headtohead.data.records import ASIDE, Record, labels_of
from headtohead.data.splits import draw_rows, first_tested_time, split_by_hash
from headtohead.errors import UserError


@collector_paused()
def read_dataset(
    path: Path,
    options: ReadOptions,
    *,
    dev: Path | None = None,
    test: Path | None = None,
    seed: int = 0,
    max_rows: int | None = None,
    group_near_copies: bool = True,
    word_rule: WordRule = WHOLE_WORDS,
    slices: Sequence[str] = (),
) -> OwnDataset:
    """Read a file and split it. A ready-made `dev` or `test` file is that split, and the rest is drawn.

    `max_rows` is for all the files together, and each keeps its share. `slices` are columns of the file
    that holds the test rows.
    """
    main = read_file(path, options, slices=() if test else slices)
    if main.options.time and (dev or test):
        raise UserError("--time makes the splits itself. Leave out --dev and --test, and give one file.")
    ready_made: dict[str, FileReading] = {}
    if dev is not None:
        ready_made["dev"] = read_file(dev, options, like=main.options)
    if test is not None:
        ready_made["test"] = read_file(test, options, like=main.options, slices=slices)
    for split, reading in ready_made.items():
        if reading.kind == "CAIL":
            _set_groups_apart(reading, split)

    readings = [main, *ready_made.values()]
    if group_near_copies:
        kept = "no set is in both train and dev" if main.options.time else "each set stays in one split"
        for reading in readings:
            if joined := join_near_copies(reading.records, word_rule):
                reading.notes.append(f"{joined:,} rows are near copies, and {kept}.")
    total = sum(len(reading.records) for reading in readings)
    if max_rows is not None and max_rows < total:
        readings = [_thinned(reading, max_rows * len(reading.records) // total) for reading in readings]

    main, *others = readings
    if main.options.time:
        return OwnDataset([_part(main, _split_by_time(main, seed))])
    parts = [_part(main, _split_by_hash(main.records, seed, given=ready_made))]
    for split, reading in zip(ready_made, others, strict=True):
        parts.append(_part(reading, [split] * len(reading.records)))
    return OwnDataset(parts)


def _split_by_hash(records: Sequence[Record], seed: int, given: Collection[str]) -> list[str]:
    units = [group_key(record) for record in records]
    return split_by_hash(units, [labels_of(record) for record in records], seed, given)


def _split_by_time(reading: FileReading, seed: int) -> list[str]:
    """Return each row's split. The latest fifth is tested, and dev is drawn from among the earlier rows.

    So every method learns up to the same day, whether it learns dev too or only chooses on it.

    A text that comes again after the cut is tested, as it will come again next month too. A group that the
    file names must not be on both sides, so the later rows of one that began before the cut are set aside.
    """
    records = reading.records
    times = [record["time"] for record in records if "time" in record]
    if len(set(times)) < 2:
        found = "every row with a time has the same one" if times else "no row has a time"
        raise UserError(f"{reading.path}: {found}, so none is later than another. Check --time.")
    cut = first_tested_time(times)
    earlier = [record for record in records if "time" in record and record["time"] < cut]
    earlier_splits = iter(_split_by_hash(earlier, seed, given=["test"]))
    begun = {one["group"] for one in earlier if "group" in one and not one["group"].startswith(COPIES)}

    splits, undated, continued = [], [], []
    for number, record in zip(reading.numbers, records, strict=True):
        if "time" not in record:
            splits.append(ASIDE)
            undated.append(number)
        elif record["time"] < cut:
            splits.append(next(earlier_splits))
        elif record.get("group") in begun:
            splits.append(ASIDE)
            continued.append(number)
        else:
            splits.append("test")
    if "test" not in splits:
        raise UserError(
            f"{reading.path}: each of the latest rows is in a group that has earlier rows too, so none is "
            "left to test. To test groups that come back, pass --group none."
        )
    for numbers, why in ((undated, "with no time"), (continued, "whose group began before the test rows")):
        if numbers:
            reading.notes.append(
                f"Only the final model learns {counted(len(numbers), 'row')} {why}, and none is tested on "
                f"them: {numbered(reading.unit, numbers)}."
            )
    return splits


def _part(reading: FileReading, splits: list[str]) -> DatasetFile:
    return DatasetFile(reading, splits, [text_key(record) for record in reading.records])


def _set_groups_apart(reading: FileReading, split: str) -> None:
    """Prefix a CAIL file's groups. They are its line numbers, which mean nothing in another file."""
    for record in reading.records:
        if "group" in record:
            record["group"] = f"{split}-{record['group']}"


def _thinned(reading: FileReading, most_rows: int) -> FileReading:
    """Keep the whole groups that fit in `most_rows`, drawn by their hash. At least one is kept."""
    is_kept = draw_rows([group_key(record) for record in reading.records], most_rows)
    records = list(compress(reading.records, is_kept))
    return replace(
        reading,
        records=records,
        numbers=list(compress(reading.numbers, is_kept)),
        notes=[*reading.notes, f"Drew {len(records):,} of the {len(is_kept):,} rows at random."],
    )
