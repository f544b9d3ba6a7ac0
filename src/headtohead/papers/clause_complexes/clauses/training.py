"""Train the parser, and score it on each source's held-out labels. The last epoch is kept."""

from functools import partial
from pathlib import Path

from headtohead.console import say
from headtohead.experiment.trained import Trained, TrainingSpec
from headtohead.files import write_json
from headtohead.nn.fitting import Fitting
from headtohead.nn.training.loop import Job
from headtohead.papers.clause_complexes.clauses.labels import (
    SCORED_ON,
    ParserCard,
    passages_in,
    training_passages,
)
from headtohead.papers.clause_complexes.clauses.parser import Parser
from headtohead.papers.clause_complexes.clauses.passage import Source
from headtohead.papers.clause_complexes.clauses.scoring import score
from headtohead.papers.clause_complexes.clauses.slots import Slots
from headtohead.papers.clause_complexes.settings import Parsing


def train(spec: TrainingSpec) -> Trained | None:
    """Train the parser. Of several processes, only the first returns the result."""
    assert isinstance(spec.plan.recipe, Parsing)
    fitting = Fitting(spec)
    settings, machine = fitting.settings, fitting.machine
    encoder, tokenizer = fitting.transformer()
    slots = Slots(training_passages(spec.needs), tokenizer, settings.max_length, labelled=True)
    encoder.prepare_training(slots.tokens, gradient_checkpointing=settings.gradient_checkpointing)
    parser = Parser(encoder)
    batch = partial(slots.pack, device=machine.device)
    record = fitting.fit(Job(spec.name, parser, batch, slots.tokens.lengths, encoder.pads), {})

    scores = {}
    for source, split in SCORED_ON.items():
        if gold := passages_in(spec.needs, source, split):
            predicted = parser.parse(Slots(gold, tokenizer, settings.max_length), machine)
            scores[source] = score(gold, predicted)
    card = ParserCard(
        sample=spec.data.card.sample, max_length=settings.max_length, seconds=record.seconds, scores=scores
    )

    def save(folder: Path) -> None:
        parser.save(folder)
        tokenizer.save(folder / "encoder")
        write_json(folder / "parser.json", card.model_dump())
        for source, tallies in scores.items():
            how = "agrees with" if source == Source.SILVER else "is right by"
            whole = tallies["all"]
            say(f"{spec.name} {how} {source} labels on {whole.right:,} of {whole.cases:,} clauses")

    return Trained(record, {}, save) if machine.is_main else None
