"""Read a user's own file: its format, its columns, its labels, its split and its problems."""

from headtohead.data.intake.options import ReadOptions
from headtohead.data.intake.problems import Problem, find_problems
from headtohead.data.intake.reading import FileReading, Stream, read_file, stream_texts
from headtohead.data.intake.splitting import OwnDataset, read_dataset
from headtohead.data.intake.summary import describe

__all__ = [
    "FileReading",
    "OwnDataset",
    "Problem",
    "ReadOptions",
    "Stream",
    "describe",
    "find_problems",
    "read_dataset",
    "read_file",
    "stream_texts",
]
