"""BERT_NTC/MRC: one encoder with two heads. Windows of both tasks are mixed, each going to its own."""

from dataclasses import replace
from typing import Any

import numpy as np
from torch import Tensor, nn

from headtohead.nn.encoders.tokens import Rows
from headtohead.nn.training.loop import Job
from headtohead.nn.training.machine import Machine
from headtohead.papers.clause_complexes.clauses.parser import Parser
from headtohead.papers.clause_complexes.clauses.slots import Slots
from headtohead.papers.clause_complexes.readers.reader import Reader


class Joint(nn.Module):
    def __init__(self, reader: Reader) -> None:
        super().__init__()
        # First, so that the shared weights go by this name, and get the encoder's learning rate.
        self.encoder = reader.encoder
        parser = Parser(reader.encoder)
        self.heads = nn.ModuleList([reader.head, parser.head])
        self.tasks = (reader, parser)

    def forward(self, batches: list[Any]) -> Tensor:
        losses = [task(batch) for task, batch in zip(self.tasks, batches, strict=True) if batch is not None]
        return sum(losses[1:], losses[0])


def with_clauses(job: Job, reader: Reader, slots: Slots, machine: Machine) -> Job:
    """Return the reader's job, with the clause task's rows added after its own."""
    own = len(job.lengths)

    def batch(rows: Rows) -> list[Any]:
        questions, clauses = rows[rows < own], rows[rows >= own] - own
        return [
            job.batch(questions) if len(questions) else None,
            slots.pack(clauses, machine.device) if len(clauses) else None,
        ]

    lengths = np.concatenate([job.lengths, slots.tokens.lengths])
    return replace(job, model=Joint(reader), batch=batch, lengths=lengths)
