"""The paper's data, settings and figures. It prints scores from 0 to 1; here they run to 100."""

from headtohead.experiment.outcomes import Result
from headtohead.papers.exhibits import ONE_SEED, ScoreRow, ScoreTable

SIZES = {
    "Amazon": (20, 22_500, 2_500, 5_000),
    "IMDb": (2, 22_500, 2_500, 25_000),
    "LiMiT": (2, 21_204, 2_355, 1_000),
    "Yelp": (5, 22_500, 2_500, 25_000),
}
"""Classes, and texts in train, dev and test."""
DOMAINS = tuple(SIZES)
DOMAIN_OF = {"amazon": "Amazon", "imdb": "IMDb", "limit": "LiMiT", "yelp": "Yelp", "yelp-5k": "Yelp"}
"""By source."""
PHRASES = {"Amazon": 38, "IMDb": 56, "LiMiT": 33, "Yelp": 52}

ENCODER = "google-bert/bert-base-uncased"
VOCABULARY_SETTINGS, TAGGING_SETTINGS = {"batch": 64.0, "epochs": 60.0}, {"batch": 16.0, "epochs": 30.0}
_SCRATCH: dict[str, object] = {"layers": 1, "width": 300}
_PHRASES: dict[str, object] = {"pick": "frequent", "coverage": 0.05, "longest": 10}
RECIPES: dict[str, dict[str, object]] = {
    "unigram": _SCRATCH | {"kind": "unigram", "size": 35_200, "phrases": 0},
    "bpe": _SCRATCH | {"kind": "bpe", "size": 35_200, "phrases": 0, "across_words": True},
    "unigram-3200": _SCRATCH | {"kind": "unigram", "size": 32_000, "phrases": 3_200},
    "unigram-6400": _SCRATCH | {"kind": "unigram", "size": 32_000, "phrases": 6_400},
    "single-task": {"tag_weight": 0, "mask_weight": 0},
    "multi-task": _PHRASES | {"tag_weight": 1, "mask_weight": 0},
}
"""The keys of a method, and of its phrases or tokenizer, that make it the paper's."""
POSITIVE = ("pos", "good")
"""In IMDb and in the sample."""


def _row(method: str, title: str, printed: str = "") -> ScoreRow:
    published = [tuple(map(float, domain.split())) for domain in printed.split("|")]
    return ScoreRow(method, title, dict(zip(DOMAINS, published, strict=True)) if printed else {})


def _positive_f1(result: Result, _: str) -> float:
    return next(result.per_label[label].f1 for label in POSITIVE if label in result.per_label)


def _tagging(result: Result, key: str) -> float | None:
    """Return a tagging score, or None if the user has set the method's `tag_weight` to 0."""
    split, _, name = key.partition("/")
    return result.phrases.tagging[split][name] if result.phrases and result.phrases.tagging else None


VOCABULARIES = ScoreTable(
    "stop-phrases-1",
    "Table 1. Vocabularies, under a one-layer Transformer",
    {"imdb": "IMDb"},
    {"f1:pos": "F1 of the positive class"},
    [
        ScoreRow("unigram", "Unigram", {"IMDb": (91.7,)}),
        ScoreRow("bpe", "BPE across words", {"IMDb": (64.2,)}),
        ScoreRow("unigram-3200", "Unigram + 3,200 phrases", {"IMDb": (93.3,)}),
        ScoreRow("unigram-6400", "Unigram + 6,400 phrases", {"IMDb": (63.5,)}),
    ],
    [ONE_SEED, "The paper counts its phrases on the test documents, and we on the training split."],
    figure=_positive_f1,
    digits=1,
)


CLASSIFYING = ScoreTable(
    "stop-phrases-3",
    "Table 3. Classifying, with and without tagging",
    DOMAIN_OF,
    {"weighted_f1": "Weighted F1"},
    [
        _row("single-task", "Single-task", "31.6 | 83.6 | 70.0 | 54.0"),
        _row("multi-task", "Multi-task", "34.0 | 84.8 | 67.3 | 52.3"),
        _row("masked-phrases", "Masked phrases"),
        _row("random-phrases", "Random phrases"),
    ],
    digits=1,
)


def _tagging_table(split: str, printed: str) -> ScoreTable:
    return ScoreTable(
        f"stop-phrases-4-{split}",
        f"Table 4. Tagging stop phrases, on {split}",
        DOMAIN_OF,
        {f"{split}/precision": "P", f"{split}/recall": "R", f"{split}/f1": "F1"},
        [_row("multi-task", "Multi-task", printed), *CLASSIFYING.rows[2:]],
        notes=["P is precision and R is recall. Ours count whole spans, strictly."],
        figure=_tagging,
        digits=1,
        linear=False,
        split=split,
    )


TAGGING = [
    _tagging_table("dev", "98.2 98.4 98.3 | 89.6 94.0 91.8 | 100 100 100 | 90.3 95.3 92.7"),
    _tagging_table("test", "98.3 98.5 98.4 | 89.5 94.0 91.7 | 99.6 99.8 99.7 | 91.6 96.0 93.8"),
]
