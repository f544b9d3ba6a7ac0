"""The paper's reader, and the word-overlap baseline that it is set against."""

from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, ClassVar, Literal, Self

from pydantic import Field, model_validator

from headtohead.baselines.linear.kinds import Linear
from headtohead.errors import UserError
from headtohead.experiment.code import Part
from headtohead.experiment.costs import Costs, Work
from headtohead.experiment.settings.kind import Weighted
from headtohead.experiment.settings.training import Block
from headtohead.papers.clause_complexes.settings import Parsing
from headtohead.strict import Name

if TYPE_CHECKING:
    from headtohead.data.download import RemoteFile
    from headtohead.data.prepared import DatasetCard
    from headtohead.experiment.plan import Plan, StepPlan
    from headtohead.experiment.saved import LoadedModel, SavedModel
    from headtohead.experiment.settings.experiment import Experiment
    from headtohead.experiment.workspace import Workspace
    from headtohead.nn.graphs import Graph
    from headtohead.papers.clause_complexes.readers.loading import LoadedReader

USES_OF_CLAUSES = {
    "none": "",
    "first": ", after learning to find what clauses leave out",
    "joint": ", while learning to find what clauses leave out",
    "added": ", with a second encoder that learnt to find what clauses leave out",
    "control": ", with a second encoder that learnt nothing about clauses",
}
TREEBANK_TOKENS = 20_000


class Reading(Weighted):
    """An encoder that points at the answer, and how the clause task helps it."""

    tasks: ClassVar = ("qa",)
    trainer: ClassVar = Part("headtohead.papers.clause_complexes.readers.training", "2799c059e84b1660")

    encoder: Name
    clauses: Literal["none", "first", "joint", "added", "control"] = "none"
    parser: Name | None = None
    freeze: bool = False
    longest_answer: int = Field(default=64, ge=1, le=512)

    @model_validator(mode="after")
    def _keys_fit(self) -> Self:
        if (self.clauses in ("none", "control")) != (self.parser is None):
            raise ValueError("`clauses` of first, joint or added need a `parser`, and the others take none.")
        if self.freeze and not self.has_two_encoders:
            raise ValueError("`freeze` is for a second encoder: `clauses` of added or control. Remove it.")
        if self.class_weights != "none":
            raise ValueError("A reader has no classes. Remove `class_weights`.")
        return self

    @property
    def has_two_encoders(self) -> bool:
        return self.clauses in ("added", "control")

    @property
    def copies_of_encoder(self) -> int:
        return 2 if self.has_two_encoders else 1

    @property
    def needs_transformer(self) -> str | None:
        return "a reader"

    @property
    def first_parser(self) -> str | None:
        return self.parser if self.clauses in ("first", "added") else None

    def parsing(self, experiment: "Experiment") -> Parsing:
        """Return the settings of the parser that it names."""
        assert self.parser
        return experiment.sections["parsers"][self.parser]

    @property
    def step(self) -> tuple[str, str] | None:
        return ("clauses", self.parser) if self.parser else None

    def plan_step(self, workspace: "Workspace", plan: "Plan", card: "DatasetCard") -> "StepPlan | None":
        from headtohead.papers.clause_complexes.clauses.inputs import label_files

        if not self.parser:
            return None
        labels = self.parsing(workspace.experiment).labels
        step = plan.new_step(labels, card)
        step.files = label_files(workspace, self.parser, labels, sample=card.sample)
        # The labels need no encoder, so one that can't be had doesn't stop them for the other readers.
        step.not_run = card.not_run
        return step

    def downloads(self, workspace: "Workspace") -> "list[tuple[RemoteFile, Path]]":
        from headtohead.papers.clause_complexes.sources import TREEBANKS

        name = self.parsing(workspace.experiment).treebank if self.parser else None
        return [(file, workspace.treebank(name)) for file in TREEBANKS[name].values()] if name else []

    def check_run(self, experiment: "Experiment", method: str) -> None:
        block = experiment.training(method, self)
        if block.passage_room() < 2:
            raise UserError(
                f"{method} has a max_length of {block.max_length}, too short for a passage. Raise it."
            )
        parser = self.first_parser
        if parser and len(experiment.training(parser, self.parsing(experiment)).rates) > 1:
            raise UserError(
                f"methods.yaml: parsers.{parser} has no dev score to tune on. Give it one learning rate."
            )

    def load(self, saved: "SavedModel") -> "LoadedModel":
        from headtohead.papers.clause_complexes.readers.loading import LoadedReader

        return LoadedReader(saved, self)

    def graph(self, loaded: "LoadedReader") -> "Graph":
        from headtohead.papers.clause_complexes.readers.twin import ReaderGraph

        return ReaderGraph(loaded)

    def work(self, costs: Costs, block: Block) -> Work:
        texts = costs.texts
        # A long passage is read whole, in windows that overlap.
        lengths = [1.5 * length if length > block.max_length else length for length in texts.lengths]
        with_answer = min(1, block.max_length / fmean(lengths))
        learnt = block.epochs * texts.train * (with_answer + block.other_windows * (1 - with_answer))
        read = learnt + block.epochs * texts.dev + (texts.held_out - texts.dev)
        learners = 1 if self.freeze else self.copies_of_encoder
        # Every encoder goes forward, and one that learns takes two more passes to go back.
        passes = self.copies_of_encoder * read + 2 * learners * learnt
        if name := self.first_parser:
            parser = self.parsing(costs.experiment)
            passages = float(texts.passages)
            if parser.treebank:
                passages += parser.repeats * TREEBANK_TOKENS / fmean(lengths)
            passes += 3 * costs.experiment.training(name, parser).epochs * passages
        return Work(self.shape(costs), lengths, passes)

    def describe(self, experiment: "Experiment") -> str:
        (encoder,) = experiment.encoder_titles(self)
        return f"fine-tunes {encoder} to point at the answer{USES_OF_CLAUSES[self.clauses]}"


class Overlap(Linear):
    """What `linear` does on questions. It has no use for the settings."""

    trainer: ClassVar = Part("headtohead.papers.clause_complexes.readers.overlap", "288384f13496c126")
    remark = "on questions this is a word-overlap baseline, which learns nothing"

    def load(self, saved: "SavedModel") -> "LoadedModel":
        from headtohead.papers.clause_complexes.readers.overlap import outputs_of

        return outputs_of

    def why_not_exported(self, folder: Path) -> str | None:
        return "is the word-overlap baseline"

    def describe(self, experiment: "Experiment") -> str:
        return "picks the words near those of the question, and learns nothing"
