"""The paper's data, settings and figures."""

from dataclasses import dataclass

from headtohead.papers.exhibits import ONE_SEED, ScoreRow, ScoreTable

DOMAINS = ("labor", "divorce", "loan")
FULL, SMALL = "cail2019", "cail2019-small"
DOMAIN_OF = {f"{release}/{domain}": domain for domain in DOMAINS for release in (FULL, SMALL)}
"""By source."""

SIZES = {"labor": (19_038, 6_346, 6_346), "divorce": (22_152, 7_384, 7_384), "loan": (13_615, 4_538, 4_538)}
"""Sentences in train, dev and test."""

DOCUMENTS = {"labor": 836, "divorce": 1_269, "loan": 634}

TRANSFORMER = {"length": 512, "batch": 16, "epochs": 3, "learning rate": 4e-5}
BILSTM = {"length": 256, "batch": 64, "epochs": 128, "learning rate": 1e-3}
BERT, ROBERTA = "google-bert/bert-base-chinese", "hfl/chinese-roberta-wwm-ext"


@dataclass(frozen=True)
class PaperMethod:
    """A method as the paper has it."""

    encoder: str | None
    """None for one that isn't pretrained."""
    fusion: str
    decoder: str
    settings: dict[str, float]


RECIPES = {
    "cnn-thre": PaperMethod(None, "none", "thre", {}),
    "bilstm-lstm": PaperMethod(None, "none", "lstm", BILSTM),
    "bert-thre": PaperMethod(BERT, "none", "thre", TRANSFORMER),
    "bert-lstm": PaperMethod(BERT, "3Lattv", "lstm", TRANSFORMER),
    "wwm-lstm": PaperMethod("hfl/chinese-bert-wwm", "3Lattv", "lstm", TRANSFORMER),
    "xlnet-lstm": PaperMethod("hfl/chinese-xlnet-base", "3Lattv", "lstm", TRANSFORMER),
    "roberta-thre": PaperMethod(ROBERTA, "none", "thre", TRANSFORMER),
    "roberta-lstm": PaperMethod(ROBERTA, "3Lattv", "lstm", TRANSFORMER),
    "bert-lstm-none": PaperMethod(BERT, "none", "lstm", TRANSFORMER),
    "bert-lstm-4lconcat": PaperMethod(BERT, "4Lconcat", "lstm", TRANSFORMER),
    "bert-lstm-4lattv": PaperMethod(BERT, "4Lattv", "lstm", TRANSFORMER),
    "bert-lstm-3lconcat": PaperMethod(BERT, "3Lconcat", "lstm", TRANSFORMER),
}


def _row(method: str, title: str, printed: str) -> ScoreRow:
    published = [tuple(map(float, domain.split())) for domain in printed.split("|")]
    return ScoreRow(method, title, dict(zip(DOMAINS, published, strict=True)))


F1_SCORES = {"micro_f1": "mi-F", "macro_f1": "ma-F", "average": "Ava"}
ENCODERS = ScoreTable(
    "case-factors-3",
    "Table 3. Encoders",
    DOMAIN_OF,
    F1_SCORES,
    [
        _row("cnn-thre", "CNN-thre", "75.03 50.26 62.65 | 80.05 66.34 73.20 | 72.08 47.03 59.56"),
        _row("bilstm-lstm", "BiLSTM-LSTM", "77.67 52.58 65.13 | 81.82 68.83 75.33 | 75.36 49.79 62.58"),
        _row("bert-lstm", "BERT-LSTM", "80.35 56.06 68.21 | 84.70 72.06 78.38 | 78.70 53.81 66.26"),
        _row("wwm-lstm", "WWM-LSTM", "80.54 56.58 68.56 | 82.80 72.22 77.51 | 78.60 53.68 66.14"),
        _row("xlnet-lstm", "XLNet-LSTM", "81.24 58.48 69.86 | 85.04 76.61 80.81 | 79.33 55.77 67.55"),
        _row("roberta-lstm", "RoBERTa-LSTM", "81.29 58.66 69.96 | 84.21 74.39 79.30 | 79.82 57.06 68.44"),
    ],
    [ONE_SEED, "The paper prints these names without “-LSTM”, so its “BERT” is BERT-LSTM, not BERT-thre."],
)
DECODERS = ScoreTable(
    "case-factors-4",
    "Table 4. Decoders",
    DOMAIN_OF,
    {"macro_precision": "ma-P", "macro_recall": "ma-R", "macro_f1": "ma-F"},
    [
        _row("bert-thre", "BERT-thre", "57.41 53.10 55.47 | 71.87 72.63 71.95 | 54.15 51.52 53.14"),
        _row("bert-lstm", "BERT-LSTM", "57.96 53.79 56.06 | 71.74 72.90 72.06 | 54.62 52.38 53.81"),
        _row("roberta-thre", "RoBERTa-thre", "60.22 56.19 58.43 | 75.83 74.62 74.46 | 57.46 55.30 56.67"),
        _row("roberta-lstm", "RoBERTa-LSTM", "60.43 56.46 58.66 | 75.82 74.50 74.39 | 57.81 55.74 57.06"),
    ],
    [
        ONE_SEED,
        "The LSTM rows fuse layers and the thre rows don't, so a gain here is not the decoder's alone.",
        "The paper prints RoBERTa-LSTM's ma-P on labor as 69.43; the gain printed below it gives 60.43.",
        "On labor and loan the published ma-F is above the mean of ma-P and ma-R, which macro F1 "
        "can't be, so no run can match all three columns.",
    ],
)
FUSIONS = ScoreTable(
    "case-factors-5",
    "Table 5. Layer fusion, with BERT and the LSTM decoder",
    DOMAIN_OF,
    F1_SCORES,
    [
        _row("bert-lstm-none", "none", "79.45 54.79 67.12 | 84.13 72.64 78.39 | 78.23 45.21 61.72"),
        _row("bert-lstm-4lconcat", "4Lconcat", "81.22 53.40 67.31 | 84.44 71.75 78.10 | 76.42 49.78 63.10"),
        _row("bert-lstm-4lattv", "4Lattv", "79.08 55.75 67.41 | 84.29 72.24 78.27 | 79.03 49.43 64.23"),
        _row("bert-lstm-3lconcat", "3Lconcat", "80.50 56.08 68.29 | 84.37 71.87 78.12 | 76.50 51.82 64.16"),
        _row("bert-lstm", "3Lattv", "80.35 56.06 68.21 | 84.70 72.06 78.38 | 78.70 53.81 66.26"),
    ],
)
TABLES = [ENCODERS, DECODERS, FUSIONS]


PADDLENLP = ScoreTable(
    "case-factors-paddlenlp",
    "PaddleNLP's split of the divorce domain",
    {"paddlenlp/divorce": "divorce"},
    {"micro_f1": "mi-F", "macro_f1": "ma-F"},
    [
        ScoreRow("ernie-medium", "ERNIE 3.0 Medium", {"divorce": (90.57, 79.36)}),
        ScoreRow("ernie-base", "ERNIE 3.0 Base", {"divorce": (90.38, 80.14)}),
        ScoreRow("ernie-large", "ERNIE 3.0 Large", {"divorce": (91.14, 81.68)}),
    ],
    [
        "Published figures are PaddleNLP's, on its dev file. That file is our test split, and our dev split "
        "is a tenth of its training file. Every sentence has a label, which raises the scores."
    ],
    on_sample=False,
)
