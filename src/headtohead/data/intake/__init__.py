"""Read a user's own file: its format, its columns, its labels, its split and its problems."""

from headtohead.data.intake.options import ReadOptions
from headtohead.data.intake.problems import Problem, find_problems
from headtohead.data.intake.reading import Reading, Stream, read_file, stream_texts
from headtohead.data.intake.splitting import Dataset, read_dataset
from headtohead.data.intake.summary import describe

__all__ = [
    "Dataset",
    "Problem",
    "ReadOptions",
    "Reading",
    "Stream",
    "describe",
    "find_problems",
    "read_dataset",
    "read_file",
    "stream_texts",
]
