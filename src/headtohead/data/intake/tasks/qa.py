"""Read a file for the task `qa`: questions, their contexts and their answers."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from headtohead.data.intake import names
from headtohead.data.intake.answers import read_answers
from headtohead.data.intake.columns import Chooser, Columns
from headtohead.data.intake.options import NONE
from headtohead.data.intake.pool import LabelCounts, Pool, Problem
from headtohead.data.intake.table import MISSING, cell_at, counted, string
from headtohead.data.intake.tasks.base import FileRows, Settled, TaskIntake
from headtohead.data.records import Record
from headtohead.errors import UserError


class QuestionIntake(TaskIntake):
    name = "qa"
    text_key = "context"
    groups_by_text = True

    answer_noun = "answers"
    group_noun = "passage"
    usable_row_noun = "question with an answer"

    def recognises(self, chooser: Chooser, given: Columns) -> bool:
        if given.question is not None:
            return True
        options = chooser.options
        label_is_answers = isinstance(given.label, int) and given.label in chooser.called(names.ANSWER)
        if options.label is None:
            if chooser.is_scored:
                return label_is_answers
            has_context = options.text or chooser.named(names.CONTEXT | names.TEXT)
            return bool(has_context and chooser.named(names.QUESTION) and chooser.named(names.ANSWER))
        if label_is_answers or options.label == NONE:
            return bool(chooser.named(names.CONTEXT) and chooser.named(names.QUESTION))
        return False

    def answer_names(self) -> list[Collection[str]]:
        return [names.ANSWER]

    def choose_columns(self, chooser: Chooser, given: Columns) -> Columns:
        label, question = given.label, given.question
        if label is None and chooser.options.label is None:
            label = chooser.take_only(names.ANSWER, "label")
        start = chooser.take_first(names.START, "start")
        if question is None and (not chooser.is_scored or chooser.named(names.QUESTION)):
            question = chooser.take_only(names.QUESTION, "question")
        text = given.text or chooser.guess_text(likeliest=names.CONTEXT)
        return replace(given, text=text, question=question, label=label, start=start)

    def add_answers(self, file: FileRows) -> Settled:
        table, columns = file.table, file.columns
        if not isinstance(columns.label, int):
            raise UserError(f"{table.path}: for qa, --label is the one column of answers.")
        moved = 0
        for (number, cells), record in zip(file.rows, file.records, strict=True):
            cell = cell_at(cells, columns.label)
            starts = "" if columns.start is None else cell_at(cells, columns.start)
            with table.at(number):
                if file.use == "predictions":
                    record["answer"] = None if cell is MISSING else string(cell, "the answer")
                else:
                    record["answers"], count = read_answers(cell, starts, record.get("context", ""))
                    moved += count
        if file.use == "training":
            table.note_moved_answers(moved)
        return Settled(self, {})

    def texts_of(self, record: Record) -> Sequence[str]:
        return [record["context"], record["question"]]

    def answers_of(self, record: Record) -> Sequence[str]:
        return [answer["text"] for answer in record["answers"]]

    def problems(self, rows: Pool, counts: LabelCounts) -> Iterator[Problem]:
        answers = [record["answers"] for record in rows.records]
        if lacking := [at for at, given in enumerate(answers) if not given]:
            yield Problem(
                "no answer",
                f"{counted(len(lacking), 'question')}: {rows.places(lacking)}. "
                "They are left out of every run.",
            )
        if lost := [at for at, given in enumerate(answers) if any(one["start"] is None for one in given)]:
            yield Problem(
                "answers not in the context",
                f"{counted(len(lost), 'question')}: {rows.places(lost)}. Copy each answer from its context.",
            )


QA = QuestionIntake()
