"""Mine stop phrases from the training split, and tag every split with them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file

from headtohead.console import say
from headtohead.data.prepared import Prepared
from headtohead.errors import UserError
from headtohead.experiment.plan import StepPlan
from headtohead.files import write_json, write_text
from headtohead.nn.encoders.tokens import Tokenized
from headtohead.nn.encoders.transformer import load_tokenizer
from headtohead.papers.stop_phrases.phrases.counting import Counts, stop_phrases
from headtohead.papers.stop_phrases.phrases.files import PhraseCard
from headtohead.papers.stop_phrases.phrases.matching import Matcher
from headtohead.papers.stop_phrases.settings import Phrases
from headtohead.scoring.tagging import TAGS

SHOWN = 60


def make(plan: StepPlan, data: Prepared, encoder: Path | None, folder: Path) -> None:
    settings = plan.settings
    assert isinstance(settings, Phrases) and plan.encoder
    if plan.encoder.network or not encoder:
        raise UserError(f"Stop phrases need a Transformer, not {plan.encoder.name}.")
    tokenizer = load_tokenizer(encoder, plan.encoder.lowercase)
    texts = {split: Tokenized.whole(data.texts(split), tokenizer) for split in data.card.splits}
    train = texts["train"]
    counts = Counts(train.ids, train.offsets, settings.shortest, settings.longest)
    if not len(chosen := stop_phrases(counts, settings)):
        raise UserError(
            f"The training texts give no phrase of {settings.shortest} subwords. Lower `shortest`."
        )
    phrases = counts.phrases(chosen)

    names = np.array(tokenizer.inner.convert_ids_to_tokens(range(len(tokenizer.inner))), dtype=object)
    listed = [(" ".join(names[list(one)]), int(n)) for one, n in zip(phrases, chosen.counts, strict=True)]
    write_text(folder / "phrases.tsv", "".join(f"{count}\t{phrase}\n" for phrase, count in listed))
    matcher, tagged = Matcher(phrases), {}
    for split, whole in texts.items():
        tags = matcher.tags(whole.ids, whole.offsets)
        save_file({"ids": whole.ids, "tags": tags, "offsets": whole.offsets}, folder / f"{split}.safetensors")
        _write_iob2(folder / f"{split}.iob2", (row["id"] for row in data.records(split)), whole, tags, names)
        tagged[split] = int(np.count_nonzero(tags)) / max(len(tags), 1)

    card = PhraseCard(
        number=len(phrases),
        coverage=chosen.counts.sum() / counts.total,
        top=listed[:SHOWN],
        tagged=tagged,
        zipf={"subwords": Counts(train.ids, train.offsets, 1, 1).zipf(), "phrases": counts.zipf()},
        lengths=np.percentile(train.lengths, range(101), method="nearest").tolist(),
    )
    write_json(folder / "phrases.json", card.model_dump())
    say(f"{card.number:,} {settings.pick} phrases tag {tagged['train']:.0%} of the training text's subwords.")


def _write_iob2(
    path: Path, ids: Iterable[str], texts: Tokenized, tags: NDArray[np.int8], names: NDArray[Any]
) -> None:
    lines = np.array([[f"{name}\t{tag}\n" for tag in TAGS] for name in names], dtype=object)
    with path.open("w", encoding="utf-8", newline="\n") as out:
        for id_, start, end in zip(ids, texts.offsets[:-1], texts.offsets[1:], strict=True):
            out.write(f"# id = {id_}\n{''.join(lines[texts.ids[start:end], tags[start:end]])}\n")
