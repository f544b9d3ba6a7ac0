"""The stop-phrase paper's second experiment: a pretrained encoder that classifies, and may also tag."""

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.numpy import load_file

from headtohead.errors import UserError
from headtohead.experiment.trained import Trained, TrainingSpec
from headtohead.nn.encoders.base import Encoder
from headtohead.nn.encoders.tokens import Frame, Tokenized, Tokenizer
from headtohead.nn.fitting import Fitting
from headtohead.papers.stop_phrases.classifiers.attention import attention_on_phrases
from headtohead.papers.stop_phrases.classifiers.model import SPECIAL, ClassifyModel, Masking
from headtohead.papers.stop_phrases.classifiers.neural import fit, weights_for
from headtohead.papers.stop_phrases.kinds import Classifier
from headtohead.scoring.tagging import OUTSIDE

BySplit = dict[str, Tokenized]


def train(spec: TrainingSpec) -> Trained | None:
    """Train the run. Of several processes, only the first returns the result."""
    recipe, fitting = spec.plan.recipe, Fitting(spec)
    assert isinstance(recipe, Classifier)
    settings = fitting.settings
    encoder, tokenizer = fitting.encoder()
    if recipe.phrases:
        texts, tags = _tagged(fitting, tokenizer.frame)
    else:
        texts, tags = fitting.tokenize(tokenizer), {}
    masking, tokens_read = None, texts["train"]
    if recipe.mask_weight:
        masking = _masking(recipe, tokenizer, texts["train"], tags["train"])
        tokens_read = Tokenized.of([texts["train"].ids, [masking.mask_id]])
    encoder.prepare_training(tokens_read, gradient_checkpointing=settings.gradient_checkpointing)
    model = ClassifyModel(
        encoder, weights_for(fitting), settings.dropout, recipe.tag_weight, masking, fitting.pooler(encoder)
    )
    trained = fit(fitting, model, tokenizer, texts, tags.get("train"))
    if tags:
        _add_phrase_outputs(trained, fitting, encoder, texts, tags)
    return trained if fitting.machine.is_main else None


def _add_phrase_outputs(
    trained: Trained, fitting: Fitting, encoder: Encoder, texts: BySplit, tags: BySplit
) -> None:
    """Add what the paper's figures need: the gold tags, and on test the attention that phrases receive."""
    for split, outputs in trained.outputs.items():
        gold = _padded(tags[split])
        outputs["gold_tags"] = gold.clip(min=OUTSIDE)
        if "tags" in outputs:
            outputs["tags"][gold == SPECIAL] = OUTSIDE
        if split == "test":
            in_phrase = gold > OUTSIDE
            outputs["attention"] = attention_on_phrases(encoder, texts[split], in_phrase, fitting.machine)


def _tagged(fitting: Fitting, frame: Frame) -> tuple[BySplit, BySplit]:
    """Return the tokens and the tags that the phrases stage made, both cut in the same places."""
    spec, settings = fitting.spec, fitting.settings
    # A refit trains on rows of every split, so each row is looked up by its text.
    ids_of: dict[str, NDArray[np.int32]] = {}
    tags_of: dict[str, NDArray[np.int32]] = {}
    for split in spec.data.card.splits if spec.refit else spec.splits:
        saved = load_file(spec.needs / f"{split}.safetensors")
        borders = saved["offsets"][1:-1]
        split_texts = list(spec.data.texts(split))
        ids_of.update(zip(split_texts, np.split(saved["ids"], borders), strict=True))
        tags_of.update(zip(split_texts, np.split(saved["tags"], borders), strict=True))

    tag_frame = Frame([SPECIAL] * len(frame.before), [SPECIAL] * len(frame.after), SPECIAL)
    texts, tags = {}, {}
    for split in spec.splits:
        whole_texts = Tokenized.of(ids_of[text] for text in spec.texts(split))
        whole_tags = Tokenized.of(tags_of[text] for text in spec.texts(split))
        texts[split] = whole_texts.framed(frame, settings.max_length, settings.keep)
        tags[split] = whole_tags.framed(tag_frame, settings.max_length, settings.keep)
    return texts, tags


def _masking(recipe: Classifier, tokenizer: Tokenizer, texts: Tokenized, tags: Tokenized) -> Masking:
    if tokenizer.frame.mask is None:
        raise UserError(f"The tokenizer of {recipe.encoder} has no mask token. Set `mask_weight` to 0.")
    vocabulary = torch.from_numpy(np.unique(texts.ids[tags.ids > OUTSIDE])).long()
    return Masking(recipe.mask_weight, recipe.mask_share, tokenizer.frame.mask, vocabulary)


def _padded(tags: Tokenized) -> NDArray[np.int8]:
    """Return the tags as [texts, longest], with `SPECIAL` after each text's end."""
    padded = np.full((len(tags), int(tags.lengths.max())), SPECIAL, np.int8)
    is_real = np.arange(padded.shape[1]) < tags.lengths[:, None]
    padded[is_real] = tags.ids
    return padded
