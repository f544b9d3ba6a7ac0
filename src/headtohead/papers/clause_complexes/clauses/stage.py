"""The clauses stage: label a data set's passages, and gather the other labels that a parser learns from."""

from pathlib import Path

from headtohead.console import progress, say, warn
from headtohead.data.prepared import Prepared
from headtohead.data.splits import shuffled
from headtohead.errors import UserError
from headtohead.experiment.plan import StepPlan
from headtohead.files import write_json, write_jsonl, write_text
from headtohead.papers.clause_complexes.clauses.files import read_labelled
from headtohead.papers.clause_complexes.clauses.labeller import label
from headtohead.papers.clause_complexes.clauses.labels import LabelsCard
from headtohead.papers.clause_complexes.clauses.notation import write_notation
from headtohead.papers.clause_complexes.clauses.passage import Passage, Source
from headtohead.papers.clause_complexes.clauses.records import to_record
from headtohead.papers.clause_complexes.clauses.scoring import score
from headtohead.papers.clause_complexes.settings import ClauseLabels

Labelled = dict[tuple[Source, str], list[Passage]]
"""Passages, by their labels' source and their split."""


def make(plan: StepPlan, data: Prepared, root: Path, folder: Path) -> None:
    """Write every source's labels, as JSON Lines and in notation, and a card that sums them up."""
    settings = plan.settings
    assert isinstance(settings, ClauseLabels)
    given = _given(plan, root)
    corpus = [*given.get((Source.CORPUS, "train"), []), *given.get((Source.CORPUS, "test"), [])]
    labelled = given | _silver(data, {_bare(passage.text) for passage in corpus})
    for (source, split), passages in labelled.items():
        write_jsonl(folder / f"{source}-{split}.jsonl", map(to_record, passages))
        notation = "".join(f"{line}\n" for line in write_notation(passages))
        write_text(folder / f"{source}-{split}.txt", notation)

    learned = {
        source: passages
        for (source, split), passages in labelled.items()
        if split == "train" and (settings.silver or source != Source.SILVER)
    }
    _require_sharing(learned)
    card = LabelsCard(
        repeats={source: 1 if source == Source.SILVER else settings.repeats for source in learned},
        clauses={source: _count_known(passages) for source, passages in learned.items()},
        labeller={
            source: score(gold, (label(one.text, one.spans) for one in gold))
            for (source, split), gold in labelled.items()
            if split == "test" and source != Source.SILVER
        },
    )
    write_json(folder / "labels.json", card.model_dump())
    counts = ", ".join(f"{count:,} {source}" for source, count in card.clauses.items())
    say(f"Labelled clauses to learn from: {counts}")
    if settings.treebank and not data.card.sample and Source.TREEBANK not in learned:
        warn("The treebank could not be had, so the parser does without it.")


def _require_sharing(learned: dict[Source, list[Passage]]) -> None:
    """Refuse labels in which no clause shares anything."""
    for source, passages in learned.items():
        # A treebank always shares, which would hide that the data set's own text isn't Chinese.
        if source == Source.TREEBANK and Source.SILVER in learned:
            continue
        if any(clause.naming or clause.ending for passage in passages for clause in passage.clauses):
            return
    raise UserError(
        "No labelled clause shares anything, so a parser has nothing to learn. "
        "The clause methods are for Chinese text: use `reader`, or name a `corpus` in methods.yaml."
    )


def _count_known(passages: list[Passage]) -> int:
    return len([clause for passage in passages for clause in passage.clauses if clause.known])


def _bare(text: str) -> str:
    """Return the text without white space."""
    return "".join(text.split())


def _silver(data: Prepared, corpus: set[str]) -> Labelled:
    """Label the data set's passages by rule. Those of dev and test serve only the report.

    Training leaves out the texts in `corpus`, since they have better labels and a tenth of them is held out.
    """
    labelled: Labelled = {}
    for split in data.card.splits:
        texts = list(dict.fromkeys(record["context"] for record in data.records(split)))
        if split == "train":
            texts = [text for text in texts if _bare(text) not in corpus]
        passages = []
        with progress(f"labelling {split}", len(texts)) as update:
            for text in texts:
                passages.append(label(text))
                update(len(passages), "")
        labelled[Source.SILVER, split] = passages
    return labelled


def _given(plan: StepPlan, root: Path) -> Labelled:
    """Read the treebank and the user's corpus.

    The parser learns from the treebank's dev file, and is scored on its test file. Of a corpus, a tenth is
    held out for scoring.
    """
    read = {role: read_labelled(root / file.path) for role, file in plan.files.items()}
    labelled: Labelled = {
        (Source.TREEBANK, split): read[split] for split in ("train", "test") if split in read
    }
    if corpus := read.get("corpus"):
        texts = shuffled((one.text for one in corpus), "corpus")
        held = set(texts[: len(texts) // 10])
        labelled[Source.CORPUS, "train"] = [one for one in corpus if one.text not in held]
        labelled[Source.CORPUS, "test"] = [one for one in corpus if one.text in held]
    return labelled
