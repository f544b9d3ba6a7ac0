"""What the papers and the baselines add to the settings, as `package.module:Class`.

Those packages lie above this one, so their classes are listed by name, and imported when they are needed.
"""

from typing import NamedTuple

KINDS = {
    "neural": "headtohead.papers.case_factors.kinds:Neural",
    "classifier": "headtohead.papers.stop_phrases.kinds:Classifier",
    "scratch": "headtohead.papers.stop_phrases.kinds:Scratch",
    "reader": "headtohead.papers.clause_complexes.kinds:Reading",
    "linear": "headtohead.baselines.linear.kinds:Linear",
    "frozen": "headtohead.baselines.linear.kinds:Frozen",
    "finetuned": "headtohead.baselines.linear.kinds:Finetuned",
    "blend": "headtohead.baselines.linear.kinds:Blend",
    "answers": "headtohead.baselines.outside.kinds:Answers",
    "estimator": "headtohead.baselines.outside.kinds:Estimator",
    "shared": "headtohead.experiment.settings.kind:Shared",
}
"""Our kinds, by the name that `model` gives. A user's own kind is given as `package.module:Class`."""

UNLISTED_KINDS = {
    "parser": "headtohead.papers.clause_complexes.settings:Parsing",
    "linear on qa": "headtohead.papers.clause_complexes.kinds:Overlap",
}
"""Kinds that no method names: one that a step trains, and one that stands in for another on one task."""

STEPS = {
    "phrases": "headtohead.papers.stop_phrases.settings:Phrases",
    "tokenizers": "headtohead.papers.stop_phrases.settings:Vocabulary",
    "clauses": "headtohead.papers.clause_complexes.settings:ClauseLabels",
}
"""The `StepSettings` of each stage that makes what a run learns from."""

ENCODERS = {
    "built-in:cnn": "headtohead.papers.case_factors.settings:CnnOptions",
    "built-in:bilstm": "headtohead.papers.case_factors.settings:BiLstmOptions",
}
"""The `EncoderOptions` of each of our encoders over word vectors, by its `source` in methods.yaml."""


class MethodsSection(NamedTuple):
    key: str
    """The key by which a recipe names one of its entries."""
    entry: str
    """The class of its entries."""


SECTIONS = {
    "phrases": MethodsSection("phrases", STEPS["phrases"]),
    "tokenizers": MethodsSection("tokenizer", STEPS["tokenizers"]),
    "parsers": MethodsSection("parser", UNLISTED_KINDS["parser"]),
}
"""The sections that methods.yaml may have besides `encoders` and `methods`."""
