"""Plain words for the report's methods and terms."""

import re

from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.settings.methods import SAMPLE_ENCODER
from headtohead.scoring.rules import Fixed, Generated, Tuned
from headtohead.scoring.tasks import get_task

TERMS = {
    "F1": "a score from 0 to 100, which is high only if little is missed and little is wrongly given",
    "weighted F1": "each label's F1, weighted by how common the label is",
    "average": (
        "from 0 to 100, half for all decisions together (micro F1) and half for each label alike (macro F1); "
        "on questions, half for overlap (F1) and half for exact answers (EM)"
    ),
    "Ava": "the paper's name for the mean of mi-F and ma-F",
    "micro F1": "F1 over all labels' decisions together, so common labels count most",
    "macro F1": "the mean of the labels' own F1, so rare labels count as much as common ones",
    "mi-F": "micro F1, over all labels' decisions together",
    "ma-F": "macro F1, the mean of the labels' own",
    "precision": "the share of what is given that is right",
    "recall": "the share of what is right that is given",
    "Macro P": "the mean of the labels' precision, the share of what is given that is right",
    "Macro R": "the mean of the labels' recall, the share of what is right that is given",
    "ma-P": "the mean of the labels' precision",
    "ma-R": "the mean of the labels' recall",
    "EM": "exact match, the share of answers that equal a right one",
    "CAIL score": "the contest's own average, which gives full marks for a label that never occurs",
    "interval": "the range in which the true figure plausibly lies",
    "unclear": "the interval takes in both 0 and differences that would matter, or it rests on one seed",
    "equivalent": "the whole interval lies within the margin",
    "baseline failed": "half its runs or more score 0 or give one answer, so beating it shows nothing",
    "exploratory": "not named before training, so a lead to follow up",
    "run": "one training of one method, with its test",
    "seed": "the number behind a training's random choices; another seed gives another model",
    "fold": "a part of the rows, tested on a model that learnt from the other parts",
    "round": "one run on each fold, so that every row is tested once",
    "look": "a verdict after more runs, whose interval is wider to allow for asking the question again",
    "held-out": "rows that the model did not learn from",
    "dev": "rows that choose settings and the model to use, apart from the test rows",
    "encoder": "the network that turns a text into embeddings",
    "embedding": "a list of numbers that stands for a text's meaning, or the work of computing such lists",
    "frozen": "a pretrained network reads the texts, and is not trained any further",
    "fine-tuned": "a pretrained network is trained further on these labels",
    "(topics)": "with a small encoder that was trained to tell what a text is about",
    "v1, v2": "the models that this workspace has made, numbered in turn; headtohead models lists them",
    "thre": "a label is given if its score passes a threshold",
    "LSTM": "a small network that writes the labels one after another",
    "3Lattv": "the encoder's last 3 layers are weighed by attention",
    "4Lattv": "the encoder's last 4 layers are weighed by attention",
    "3Lconcat": "the encoder's last 3 layers are set side by side",
    "4Lconcat": "the encoder's last 4 layers are set side by side",
    "WWM": "pretrained with whole words masked",
    "BPE": "a vocabulary that grows by merging the commonest pairs",
    "Unigram": "a vocabulary that is pruned to the likeliest pieces",
    "NTC": "naming-telling clause, the paper's task of finding the words that a clause leaves out",
    "MRC": "machine reading comprehension, or finding the answer in a passage",
    "silver": "labelled by rule, not by people",
    "stack": "a clause shares the start of the one before it",
    "new branch": "a clause shares any other part of an earlier one",
    "postposed": "the shared words come in a later clause",
    "confluence": "what is shared ends the clause, and stands in a later one",
}
PATTERNS = {
    "look": r"\blook \d",
    "fine-tuned": r"(?i)\bfine-tun",
    "average": r"(?i)(?<!\bon )\baverages?\b",
    "v1, v2": r"(?<![\w-])v\d+\b",
}
"""How to find the terms that have other forms, or that are everyday words too."""
AGAINST_RIVAL = (
    "The model to use and its nearest rival were paired after their scores were known. So that verdict is "
    "exploratory, and is corrected as one of all the pairs of methods on its data set."
)
NETWORKS = {"cnn": "CNN", "bilstm": "BiLSTM"}
CLAUSES = {
    "none": "",
    "first": ", after learning to find what clauses leave out",
    "joint": ", while learning to find what clauses leave out",
    "added": ", with a second encoder that learnt to find what clauses leave out",
    "control": ", with a second encoder that learnt nothing about clauses",
}


class Glossary:
    """Explains each term once, where it first stands."""

    def __init__(self) -> None:
        self.left = dict(TERMS)

    def __call__(self, text: str) -> dict[str, str]:
        return {term: self.left.pop(term) for term in list(self.left) if re.search(_pattern(term), text)}


def _pattern(term: str) -> str:
    """Return a pattern that finds the term: by default as a whole word, or in the plural."""
    return PATTERNS.get(term, rf"(?i)(?<![a-z]){re.escape(term)}s?(?![a-z])")


def about(experiment: Experiment, method: str, task: str) -> str:
    """Say in a line what the method is. The line follows from the settings, so it can't fall behind them."""
    entry = experiment.methods[method]
    train = entry.train.model_dump()
    sources = [experiment.encoders[name] for name in experiment.encoder_names(experiment.recipe(method))]
    encoders = [_short_name(one.source) for one in sources]
    verb, encoder = "fine-tunes", next(iter(encoders), "")
    if sources and sources[0].network:
        network = sources[0].source.rpartition(":")[2]
        verb, encoder = "trains", f"a {NETWORKS.get(network, network)} over word vectors"
    parent = experiment.title(train["method"]) if "method" in train else ""
    words = "words and short strings of characters" if train.get("characters") else "words"
    match train:
        case {"model": "linear"} if not get_task(task).has_labels:
            line = "picks the words near those of the question, and learns nothing"
        case {"model": "linear"}:
            line = f"a linear model on the text's {words}"
        case {"model": "frozen"}:
            line = f"a linear model on the embeddings of {' and '.join(encoders)}"
            if train["words"]:
                line += ", and on the words"
        case {"model": "finetuned"}:
            top = train["trained_layers"]
            part = f"at most the top {top} of the layers" if top else "the upper half"
            line = f"fine-tunes {part} of {encoder}"
            others = [f"the embeddings of {one}" for one in encoders[1:]]
            if train["words"]:
                others.append("the words")
            if others:
                line += f", mixed with {' and '.join(others)}"
        case {"model": "blend"}:
            line = f"{parent}, mixed with a linear model"
        case {"model": "shared"}:
            line = f"the training of {parent}, with {_rule(entry.decide)}"
        case {"model": "neural"}:
            line = f"{verb} {encoder}, with {_decoder(train)}"
        case {"model": "classifier"}:
            line = _classifier(experiment, train, encoder)
        case {"model": "scratch"}:
            line = f"a small Transformer, trained from nothing on the vocabulary ‘{train['tokenizer']}’"
        case {"model": "reader"}:
            line = f"fine-tunes {encoder} to point at the answer{CLAUSES[train['clauses']]}"
        case {"model": "estimator"}:
            line = f"your estimator {train['estimator']}, fitted on the same rows"
        case _:
            line = "predictions that were made elsewhere"
    changes = [f"{key} {value}" for key, value in train.get("overrides", {}).items()]
    return "; ".join([line[0].upper() + line[1:], *changes]) + "."


def _short_name(source: str) -> str:
    return "a tiny untrained encoder" if source == SAMPLE_ENCODER else source.rpartition("/")[2]


def _rule(decide: object) -> str:
    if isinstance(decide, Tuned):
        return "a decision that is tuned to the metric on held-out rows"
    if isinstance(decide, Generated):
        return f"a search over {decide.beam} label sequences at once"
    return f"a threshold of {decide.threshold:g}" if isinstance(decide, Fixed) else "thresholds chosen on dev"


def _decoder(train: dict[str, str]) -> str:
    named = {"thre": "a threshold for each label", "lstm": "an LSTM that writes the labels"}
    parts = [named.get(train["decoder"], f"the decoder {train['decoder']}")]
    if train["fusion"] != "none":
        parts.append(f"layers fused by {train['fusion']}")
    if train["class_weights"] != "none":
        parts.append("more weight on rare labels")
    if train["loss"] == "binary":
        parts.append("a yes-or-no loss for each label")
    return "; ".join(parts)


def _classifier(experiment: Experiment, train: dict[str, str], encoder: str) -> str:
    tasks = [verb for verb, key in (("tag", "tag_weight"), ("restore", "mask_weight")) if train[key]]
    if not tasks:
        return f"ordinary fine-tuning of {encoder}"
    pick = experiment.phrases[train["phrases"]].pick
    return f"fine-tunes {encoder}, which also learns to {' and '.join(tasks)} {pick} phrases"
