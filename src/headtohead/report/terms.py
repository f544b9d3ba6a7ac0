"""Plain words for the report's methods and terms."""

import re

from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.settings.kind import Network
from headtohead.scoring.rules import Fixed, Generated, Tuned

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
    "The leading method and its nearest rival were paired after their scores were known. So that verdict is "
    "exploratory, and is corrected as one of all the pairs of methods on its data set."
)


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
    recipe = entry.train
    line = recipe.for_task(task).describe(experiment)
    if recipe.shares_training_of:
        line += f", with {_rule(entry.decide)}"
    overrides = recipe.overrides if isinstance(recipe, Network) else {}
    changes = [f"{key} {value}" for key, value in overrides.items()]
    return "; ".join([line[0].upper() + line[1:], *changes]) + "."


def _rule(decide: object) -> str:
    if isinstance(decide, Tuned):
        return "a decision that is tuned to the metric on held-out rows"
    if isinstance(decide, Generated):
        return f"a search over {decide.beam} label sequences at once"
    return f"a threshold of {decide.threshold:g}" if isinstance(decide, Fixed) else "thresholds chosen on dev"
