"""The paper's settings and figures."""

from headtohead.papers.exhibits import ONE_SEED, ScoreRow, ScoreTable

DOMAIN = "CMRC2018"
DOMAIN_OF = {"cmrc2018": DOMAIN}
ENCODERS = {"bert": "google-bert/bert-base-chinese", "roberta": "hfl/chinese-roberta-wwm-ext"}
SETTINGS = {"batch": 8.0, "epochs": 2.0, "learning rate": 3e-5}
TRAINING_QUESTIONS = 10_142
TEST_QUESTIONS = 3_219

ACROSS = {
    "all": (10_142, 84.08, 64.55),
    "across clauses": (6_885, 82.53, 61.02),
    "others": (3_257, 87.36, 72.02),
}
"""Table 1: training questions, and BERT's F1 and EM on dev."""
PARSER = {
    "none": (6_181, 98.94, 98.94),
    "stack": (1_166, 70.95, 78.48),
    "new branch": (114, 32.14, 47.34),
    "postposed": (38, 60.00, 64.78),
    "confluence": (25, 53.85, 55.80),
    "all": (7_524, 93.24, 94.69),
}
"""Table 3: cases, accuracy and F1."""
TAGGED = (759, 1_565, 895)
BY_TAG = {
    "BERT, public data": (71.15, 68.37, 56.09),
    "BERT, corrected data": (74.31, 72.27, 60.45),
    "With NTC, corrected data": (76.39, 75.76, 64.51),
}
"""Table 5: EM."""
ERRORS = (438, 83, 227, 130)
"""In the order of `readers.analysis.ERRORS`."""


def _row(method: str, title: str, *figures: float) -> ScoreRow:
    return ScoreRow(method, title, {DOMAIN: figures} if figures else {})


_OVERLAP = "On questions, Linear is a word-overlap baseline that learns nothing."
_METRICS = {"average": "AVERAGE", "f1": "F1", "em": "EM"}
BASELINE = ScoreTable(
    "clause-complexes-2",
    "Table 2. The baseline reader",
    DOMAIN_OF,
    _METRICS,
    [
        _row("reader", "BERT", 74.318, 84.082, 64.554),
        _row("", "BERT, corrected data", 78.147, 86.831, 69.463),
    ],
    [ONE_SEED, "The authors corrected about a fifth of the data, and have not released it."],
    [_OVERLAP],
    digits=3,
)
READERS = ScoreTable(
    "clause-complexes-4",
    "Table 4. Readers with and without the clause task",
    DOMAIN_OF,
    _METRICS,
    [
        _row("reader", "BERT", 78.15, 86.83, 69.46),
        _row("reader-ntc", "BERT_NTC", 79.45, 87.94, 70.95),
        _row("reader-ntc-joint", "BERT_NTC/MRC", 79.98, 88.29, 71.67),
        _row("reader-ntc-add", "BERT_NTC_add_MRC", 80.90, 89.09, 72.72),
        _row("reader-two-encoders", "Two-encoder control"),
        _row("", "RoBERTa", 80.58, 88.60, 72.57),
        _row("", "RoBERTa_NTC_add_MRC", 81.69, 89.56, 73.81),
        _row("roberta-reader", "RoBERTa_wwm_ext", 81.45, 89.10, 73.79),
        _row("roberta-reader-ntc-add", "RoBERTa_wwm_ext_NTC_add_MRC", 82.62, 90.28, 74.96),
    ],
    [
        ONE_SEED,
        "They are on the authors' corrected data, so only their differences can be compared with ours.",
        "The paper doesn't say which checkpoint its plain RoBERTa is.",
    ],
    [_OVERLAP],
)
