"""The problems that only data with labels can have."""

from collections.abc import Iterator

from headtohead.data.intake import entities, names
from headtohead.data.intake.giveaways import find_giveaways
from headtohead.data.intake.pool import LabelCounts, Pool, Problem, sharing
from headtohead.data.intake.table import HEAD_ROWS, counted
from headtohead.data.records import labels_of
from headtohead.data.text import shown, some

RARE_BELOW = 5
"""With fewer test rows than this, one mistake moves a label's F1 by ten points or more."""


def giveaway_problems(rows: Pool) -> Iterator[Problem]:
    giveaways = find_giveaways(rows.texts, [labels_of(record) for record in rows.records])
    if giveaways:
        examples = [
            f"phrases such as {shown(one.phrase)} ({rows.place(one.row)}) mark {one.share:.0%} of the rows "
            f"of {shown(one.label)}"
            for one in giveaways
        ]
        yield Problem(
            "label given away",
            f"A signature or a tag gives the label away: {some(examples, 3)}. A model will read "
            "those instead of the message. Remove them, unless new texts will have them too.",
        )


def label_problems(rows: Pool, counts: LabelCounts) -> Iterator[Problem]:
    labels = sorted(set().union(*counts.values()))
    if not labels:
        yield Problem("no label", "No row has a label. Check --label.")
    # One label that some rows have and others lack is a task of yes or no.
    if len(labels) == 1 and all(map(labels_of, rows.records)):
        yield Problem("one label", f"{shown(labels[0])} is the only label. Check --label.")
    if entities.are_tags(" ".join(labels_of(record)) for record in rows.records[:HEAD_ROWS]):
        yield Problem(
            "entity tags",
            f"The labels, such as {some(list(map(shown, labels)), 3)}, are tags. {entities.WAY_FORWARD}",
        )
    if unseen := [shown(name) for name in labels if not counts["train"][name]]:
        if rows.is_by_time:
            why = "came too late for the tested models, which lowers the scores. The final model learns all."
        else:
            why = "can't be learnt. Add training rows, or correct them."
        yield Problem("labels missing from training", f"{some(unseen)} {why}")
    rare = sorted((counts["test"][name], name) for name in labels if counts["test"][name] < RARE_BELOW)
    if rare:
        yield Problem(
            "rare labels",
            f"{counted(len(rare), 'label')} with under {RARE_BELOW} test rows, too few to score: "
            f"{some([f'{shown(name)} ({count})' for count, name in rare])}. Add rows, or merge labels.",
        )
    if alike := sharing([names.fold_label(label) for label in labels]):
        sets = some([" and ".join(shown(labels[at]) for at in same[:3]) for same in alike])
        yield Problem(
            "similar labels", f"These count as different labels: {sets}. If they are one, spell them alike."
        )
