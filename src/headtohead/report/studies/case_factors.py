"""Case factor recognition (CCL 2020, pp. 743–753): Tables 3, 4 and 5, and the figures by label."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from headtohead.data.prepared import DatasetCard, Prepared
from headtohead.report import cells, figures
from headtohead.report.labels import label_titles, mean_f1
from headtohead.report.paper_tables import Paper, PaperRow, PaperTable, beside_published, made_up
from headtohead.report.parts import Figure, Section
from headtohead.report.summary import LINEAR, MethodSummary, Summary
from headtohead.settings.methods import Neural
from headtohead.workspace import Workspace

DOMAINS = ("labor", "divorce", "loan")
FULL, SMALL, SAMPLE = "cail2019", "cail2019-small", "sample-cases"

SIZES = {"labor": (19_038, 6_346, 6_346), "divorce": (22_152, 7_384, 7_384), "loan": (13_615, 4_538, 4_538)}
"""Sentences in train, dev and test."""

TRANSFORMER = {"length": 512, "batch": 16, "epochs": 3, "learning rate": 4e-5}
BILSTM = {"length": 256, "batch": 64, "epochs": 128, "learning rate": 1e-3}
BERT, ROBERTA = "google-bert/bert-base-chinese", "hfl/chinese-roberta-wwm-ext"


@dataclass(frozen=True)
class Recipe:
    """A method as the paper has it."""

    encoder: str | None
    """None for one that isn't pretrained."""
    fusion: str
    decoder: str
    settings: dict[str, float]


RECIPES = {
    "cnn-thre": Recipe(None, "none", "thre", {}),
    "bilstm-lstm": Recipe(None, "none", "lstm", BILSTM),
    "bert-thre": Recipe(BERT, "none", "thre", TRANSFORMER),
    "bert-lstm": Recipe(BERT, "3Lattv", "lstm", TRANSFORMER),
    "wwm-lstm": Recipe("hfl/chinese-bert-wwm", "3Lattv", "lstm", TRANSFORMER),
    "xlnet-lstm": Recipe("hfl/chinese-xlnet-base", "3Lattv", "lstm", TRANSFORMER),
    "roberta-thre": Recipe(ROBERTA, "none", "thre", TRANSFORMER),
    "roberta-lstm": Recipe(ROBERTA, "3Lattv", "lstm", TRANSFORMER),
    "bert-lstm-none": Recipe(BERT, "none", "lstm", TRANSFORMER),
    "bert-lstm-4lconcat": Recipe(BERT, "4Lconcat", "lstm", TRANSFORMER),
    "bert-lstm-4lattv": Recipe(BERT, "4Lattv", "lstm", TRANSFORMER),
    "bert-lstm-3lconcat": Recipe(BERT, "3Lconcat", "lstm", TRANSFORMER),
}


def _row(method: str, title: str, printed: str) -> PaperRow:
    published = [tuple(map(float, domain.split())) for domain in printed.split("|")]
    return PaperRow(method, title, dict(zip(DOMAINS, published, strict=True)))


F1_SCORES = {"micro_f1": "mi-F", "macro_f1": "ma-F", "average": "Ava"}
TABLES = [
    PaperTable(
        "case-factors-3",
        "Table 3. Encoders",
        F1_SCORES,
        [
            _row("cnn-thre", "CNN-thre", "75.03 50.26 62.65 | 80.05 66.34 73.20 | 72.08 47.03 59.56"),
            _row("bilstm-lstm", "BiLSTM", "77.67 52.58 65.13 | 81.82 68.83 75.33 | 75.36 49.79 62.58"),
            _row("bert-lstm", "BERT", "80.35 56.06 68.21 | 84.70 72.06 78.38 | 78.70 53.81 66.26"),
            _row("wwm-lstm", "WWM", "80.54 56.58 68.56 | 82.80 72.22 77.51 | 78.60 53.68 66.14"),
            _row("xlnet-lstm", "XLNet", "81.24 58.48 69.86 | 85.04 76.61 80.81 | 79.33 55.77 67.55"),
            _row("roberta-lstm", "RoBERTa", "81.29 58.66 69.96 | 84.21 74.39 79.30 | 79.82 57.06 68.44"),
        ],
        ["The paper's methods all have the LSTM decoder, but for CNN-thre."],
    ),
    PaperTable(
        "case-factors-4",
        "Table 4. Decoders",
        {"macro_precision": "ma-P", "macro_recall": "ma-R", "macro_f1": "ma-F"},
        [
            _row("bert-thre", "BERT-thre", "57.41 53.10 55.47 | 71.87 72.63 71.95 | 54.15 51.52 53.14"),
            _row("bert-lstm", "BERT-LSTM", "57.96 53.79 56.06 | 71.74 72.90 72.06 | 54.62 52.38 53.81"),
            _row("roberta-thre", "RoBERTa-thre", "60.22 56.19 58.43 | 75.83 74.62 74.46 | 57.46 55.30 56.67"),
            _row("roberta-lstm", "RoBERTa-LSTM", "60.43 56.46 58.66 | 75.82 74.50 74.39 | 57.81 55.74 57.06"),
        ],
        [
            "The LSTM rows fuse layers and the thre rows don't, so a gain here is not the decoder's alone.",
            "The paper prints RoBERTa-LSTM's ma-P on labor as 69.43; the gain printed below it gives 60.43.",
            "On labor and loan the published ma-F is above the mean of ma-P and ma-R, which macro F1 "
            "can't be, so no run can match all three columns.",
        ],
    ),
    PaperTable(
        "case-factors-5",
        "Table 5. Layer fusion, with BERT and the LSTM decoder",
        F1_SCORES,
        [
            _row("bert-lstm-none", "none", "79.45 54.79 67.12 | 84.13 72.64 78.39 | 78.23 45.21 61.72"),
            _row(
                "bert-lstm-4lconcat", "4Lconcat", "81.22 53.40 67.31 | 84.44 71.75 78.10 | 76.42 49.78 63.10"
            ),
            _row("bert-lstm-4lattv", "4Lattv", "79.08 55.75 67.41 | 84.29 72.24 78.27 | 79.03 49.43 64.23"),
            _row(
                "bert-lstm-3lconcat", "3Lconcat", "80.50 56.08 68.29 | 84.37 71.87 78.12 | 76.50 51.82 64.16"
            ),
            _row("bert-lstm", "3Lattv", "80.35 56.06 68.21 | 84.70 72.06 78.38 | 78.70 53.81 66.26"),
        ],
    ),
]


def section(workspace: Workspace, summary: Summary) -> Section | None:
    sources = {dataset: workspace.experiment.params.datasets[dataset].source for dataset in summary.datasets}
    domains = {dataset: domain for dataset, source in sources.items() if (domain := _domain(source))}
    samples = [dataset for dataset, source in sources.items() if source == SAMPLE]
    datasets = [*domains, *samples]
    if not datasets:
        return None
    # Only a data set with a result is known to be prepared as params.yaml now says.
    cards = {
        dataset: Prepared(workspace.prepared(dataset)).card
        for dataset in datasets
        if any(method.results for method in summary.on(dataset))
    }
    paper = Paper(
        DOMAINS, "Published figures are from one seed.", _encoder_note, partial(_differences, cards)
    )
    tables = [beside_published(paper, table, summary, domains) for table in TABLES if domains]
    tables += [made_up(paper, table, summary, samples) for table in TABLES if samples]
    intro = (
        "Each sentence of a court decision gets any number of labels. The paper (CCL 2020, pp. 743–753) "
        "fuses an encoder's last layers, and generates the labels with an LSTM in place of thresholds."
    )
    if samples:
        intro += " Tables of made-up data leave the published figures out."
    return Section(
        "case-factors",
        "Case factors",
        intro,
        [table for table in tables if table.rows],
        [figure for dataset, card in cards.items() for figure in _figures(summary, dataset, card)],
        frozenset((dataset, method) for dataset in datasets for method in (LINEAR, *RECIPES)),
    )


def _domain(source: str) -> str | None:
    release, _, domain = source.partition("/")
    return domain if release in (FULL, SMALL) else None


def _encoder_note(method: MethodSummary) -> str:
    source, wanted = method.results[0].trained.encoder_source, RECIPES[method.method].encoder
    # A changed source in methods.yaml keeps the encoder's name, so only the paper's own can reveal it.
    if wanted and source != wanted and not method.encoder_note.startswith("stand-in"):
        return ", ".join(filter(None, (f"stand-in encoder ‘{source}’", method.encoder_note)))
    return method.encoder_note


def _differences(cards: dict[str, DatasetCard], methods: list[MethodSummary]) -> list[str]:
    """Data sets, or methods, that differ in the same way share a line."""
    used = {method.dataset: cards[method.dataset] for method in methods}
    found = [(name, _of_data(card)) for name, card in used.items()]
    found += [(name, _of_size(card)) for name, card in used.items()]
    found += [(one.title, _of_method(one, RECIPES[one.method])) for one in methods if one.method in RECIPES]
    names: dict[str, dict[str, None]] = {}
    for name, points in found:
        names.setdefault("; ".join(points), {})[name] = None
    return [f"{', '.join(sharing)}: {text}." for text, sharing in names.items() if text]


def _of_data(card: DatasetCard) -> Iterator[str]:
    if card.settings["source"].startswith(f"{SMALL}/"):
        yield "the small release, not the full one"
    if card.settings["split_by"] == "document":
        yield "split by document (the paper's counts suggest by sentence)"


def _of_size(card: DatasetCard) -> Iterator[str]:
    sizes = tuple(split.rows for split in card.splits.values())
    paper = SIZES[card.settings["source"].partition("/")[2]]
    if sizes != paper:
        ours, theirs = (" / ".join(f"{rows:,}" for rows in side) for side in (sizes, paper))
        yield f"{ours} sentences in train / dev / test (paper: {theirs})"


def _of_method(method: MethodSummary, paper: Recipe) -> Iterator[str]:
    result = method.results[0]
    recipe, training = result.trained.plan.recipe, result.trained.plan.training
    if not (isinstance(recipe, Neural) and training):
        yield f"a {recipe.model} model, not the paper's"
        return
    if note := _encoder_note(method):
        yield f"{note} (paper: all of {paper.encoder})" if paper.encoder else note
    parts = {"fusion": (recipe.fusion, paper.fusion), "decoder": (recipe.decoder, paper.decoder)}
    yield from (
        f"{part} {ours} (paper: {theirs})" for part, (ours, theirs) in parts.items() if ours != theirs
    )
    if paper.decoder == recipe.decoder == "thre" and result.decision.rule != "search":
        yield "thresholds not searched"
    settings = {
        "length": training.max_length,
        "batch": training.batch_size * training.accumulation,
        "epochs": training.epochs,
        "learning rate": training.learning_rate,
    }
    for name, theirs in paper.settings.items():
        if settings[name] != theirs:
            yield f"{name} {settings[name]:g} (paper: {theirs:g})"
    if training.head_learning_rate not in (None, training.learning_rate):
        yield f"learning rate {training.head_learning_rate:g} for fusion and decoder (paper: one rate)"


def _figures(summary: Summary, dataset: str, card: DatasetCard) -> Iterator[Figure]:
    titles = label_titles(card)
    counts = [sum(split.labels[label] for split in card.splits.values()) for label in titles]
    labels = list(titles.values())
    yield figures.bars(f"Sentences per label: {dataset}", labels, {"": counts}, "sentences", card.sample)

    pair = [summary.methods.get((dataset, method)) for method in ("bilstm-lstm", "bert-lstm")]
    done = [method for method in pair if method and method.results]
    if len(done) == len(pair):
        scores = {cells.full_title(one): [mean_f1(one, label) for label in titles] for one in done}
        yield figures.bars(f"F1 per label: {dataset}", labels, scores, "F1", card.sample)
