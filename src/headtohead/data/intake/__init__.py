"""Read a user's own file: its format, its columns, its labels, its split and its problems."""

from headtohead.data.intake.dataset import FileReading, OwnDataset
from headtohead.data.intake.options import ReadOptions
from headtohead.data.intake.pool import Problem
from headtohead.data.intake.problems import find_problems
from headtohead.data.intake.reading import Stream, read_file, stream_texts
from headtohead.data.intake.splitting import read_dataset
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
