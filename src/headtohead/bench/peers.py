"""The peers, each set up as its own docs advise. `python peers.py NAME PROBLEM.json ANSWERS.json`

Another Python runs this file, so that the peers are no dependencies of ours, and it imports nothing from us.
A problem holds no label of the fresh texts. Whatever is tuned is tuned on the training rows.
"""

import json
import os
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import train_test_split

SETFIT_CHINESE_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
"""SetFit wants a sentence encoder, which the Chinese one of ours is not."""

Predict = Callable[[list[str]], Any]
"""Gives each text its class's number, or 0/1 [texts, labels] where a text can have several labels."""
Fitted = tuple[Predict, str]
"""A fitted peer, and a description of its set-up."""


@dataclass
class PeerProblem:
    """The rows that a peer learns, the texts that it must answer, and how long it may train."""

    texts: list[str]
    targets: Any
    """As `Predict` gives them."""
    fresh: list[str]
    labels: int
    chinese: bool
    encoder: str
    training: dict[str, Any]
    setfit_steps: int | None
    autotune_seconds: int | None
    trainer_layers: int | None
    trainer_epochs: int | None

    @property
    def multilabel(self) -> bool:
        return self.targets.ndim == 2

    def held_out(self, share: float) -> list[Any]:
        """Return the numbers of the rows to train on, and of those to tune on."""
        return train_test_split(np.arange(len(self.texts)), test_size=share, random_state=0)

    def at(self, rows: Any) -> list[str]:
        return [self.texts[row] for row in rows]


def main_score(gold: Any, given: Any) -> float:
    """Return the score by the benchmark's metric."""
    averages = ("micro", "macro") if np.ndim(gold) == 2 else ("weighted",)
    return float(np.mean([f1_score(gold, given, average=one, zero_division=0) for one in averages]))


def decider(problem: PeerProblem, scores: Any, gold: Any) -> Callable[[Any], Any]:
    """Return a function from scores to answers.

    With one label a text, the highest score wins. With several, these held-out rows choose one threshold.
    """
    if not problem.multilabel:
        return lambda new: new.argmax(axis=1)
    threshold = max(np.arange(0.02, 0.9, 0.02), key=lambda one: main_score(gold, scores > one))
    return lambda new: new > threshold


def tfidf(problem: PeerProblem) -> Fitted:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.model_selection import GridSearchCV
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.pipeline import make_union
    from sklearn.svm import LinearSVC

    terms = make_union(
        TfidfVectorizer(tokenizer=lambda text: words(problem, text), token_pattern=None, ngram_range=(1, 2)),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 3) if problem.chinese else (2, 5)),
    )
    for _, vectorizer in terms.transformer_list:
        vectorizer.set_params(sublinear_tf=True)
    grid = {"estimator__C": [0.01, 0.03, 0.1, 0.3, 1, 3, 10], "estimator__class_weight": [None, "balanced"]}
    search = GridSearchCV(OneVsRestClassifier(LinearSVC()), grid, scoring=make_scorer(main_score), n_jobs=-1)
    search.fit(terms.fit_transform(problem.texts), problem.targets)
    set_up = "words and characters, an SVM, 5-fold grid search"
    return lambda texts: search.predict(terms.transform(texts)), set_up


def words(problem: PeerProblem, text: str) -> list[str]:
    if problem.chinese:
        import jieba

        text = " ".join(jieba.cut(text))
    return re.findall(r"\w+|[^\w\s]", text.lower())


def fasttext(problem: PeerProblem) -> Fitted:
    import fasttext

    def written(name: str, rows: Any) -> str:
        marks = problem.targets if problem.multilabel else np.eye(problem.labels)[problem.targets]
        lines = (
            [*(f"__label__{one}" for one in np.flatnonzero(marks[row])), *words(problem, problem.texts[row])]
            for row in rows
        )
        Path(name).write_text("".join(f"{' '.join(line)}\n" for line in lines), encoding="utf-8")
        return name

    def scores(model: Any, texts: list[str]) -> Any:
        found = np.zeros((len(texts), problem.labels))
        labels, shares = model.predict([" ".join(words(problem, text)) for text in texts], k=-1)
        for row, names in enumerate(labels):
            found[row, [int(name.removeprefix("__label__")) for name in names]] = shares[row]
        return found

    (train, dev), seconds = problem.held_out(0.2), problem.autotune_seconds or 300
    # Each thread starts a tenth of the weights. With fewer, the rest are left as found, and may be NaN.
    shared = {"thread": 12, "verbose": 0}
    tuned = fasttext.train_supervised(
        written("train.txt", train),
        autotuneValidationFile=written("dev.txt", dev),
        autotuneDuration=seconds,
        **shared,
        **({"loss": "ova"} if problem.multilabel else {}),
    )
    decide, found = decider(problem, scores(tuned, problem.at(dev)), problem.targets[dev]), tuned.f.getArgs()
    settings = {
        key: getattr(found, key) for key in ("epoch", "lr", "dim", "wordNgrams", "minn", "maxn", "bucket")
    }
    model = fasttext.train_supervised(
        written("all.txt", [*train, *dev]), loss=found.loss.name, **shared, **settings
    )
    return lambda texts: decide(scores(model, texts)), f"autotune for {seconds} s, then all rows"


def use_half_precision() -> str:
    """Have Accelerate train in bf16 where the hardware has it, as we do. SetFit has no argument for that."""
    import torch

    features = torch.cpu.get_capabilities()
    on_cpu = features.get("avx512_bf16") or features.get("amx_bf16")
    is_fast = torch.cuda.is_bf16_supported(False) if torch.cuda.is_available() else on_cpu
    os.environ["ACCELERATE_MIXED_PRECISION"] = "bf16" if is_fast else "no"
    return "bf16" if is_fast else "fp32"


def setfit(problem: PeerProblem) -> Fitted:
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments
    from sklearn.model_selection import GridSearchCV

    encoder = SETFIT_CHINESE_ENCODER if problem.chinese else problem.encoder
    several: dict[str, Any] = {
        "multi_target_strategy": "one-vs-rest",
        "head_params": {"class_weight": "balanced"},
    }
    model = SetFitModel.from_pretrained(encoder, **(several if problem.multilabel else {}))
    # Its head's C of 1 is far too strict for E5's vectors, which lie close together.
    grid = {"estimator__C" if problem.multilabel else "C": [1, 10, 100, 1000]}
    model.model_head = GridSearchCV(model.model_head, grid, scoring=make_scorer(main_score), cv=3)
    # The paper's 20 pairs of each kind for a text. The default, every pair, is meant for a few dozen rows.
    whole = 2 * 20 * len(problem.texts) // 16
    steps = min(problem.setfit_steps or whole, whole)
    arguments = TrainingArguments(
        batch_size=16, num_epochs=1, num_iterations=20, max_steps=steps, save_strategy="no", report_to="none"
    )
    rows = Dataset.from_dict({"text": problem.texts, "label": problem.targets.tolist()})
    precision = use_half_precision()
    Trainer(model=model, args=arguments, train_dataset=rows).train()
    set_up = f"{encoder}, {steps:,} of {whole:,} steps in {precision}, a head with a searched C"
    return lambda texts: model.predict(texts, as_numpy=True), set_up


def trainer(problem: PeerProblem) -> Fitted:
    import torch
    import transformers
    from datasets import Dataset
    from scipy.special import expit

    transformers.set_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        problem.encoder, **{"do_lower_case": True} if problem.chinese else {}
    )
    depth: dict[str, Any] = {"num_hidden_layers": problem.trainer_layers} if problem.trainer_layers else {}
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        problem.encoder,
        num_labels=problem.labels,
        problem_type="multi_label_classification" if problem.multilabel else "single_label_classification",
        **depth,
    )

    def encoded(texts: list[str], targets: Any = None) -> Any:
        columns = dict(tokenizer(texts, truncation=True, max_length=problem.training["max_length"]))
        if targets is not None:
            columns["labels"] = targets.astype(float if problem.multilabel else int).tolist()
        return Dataset.from_dict(columns)

    def dev_score(outputs: Any) -> dict[str, float]:
        scores, gold = expit(outputs.predictions), outputs.label_ids.astype(int)  # Both grouped by length.
        return {"main": main_score(gold, decider(problem, scores, gold)(scores))}

    train, dev = problem.held_out(0.1)
    # Its docs' 2e-5 for 2 epochs is for tens of thousands of rows, and would learn little from a small file.
    # A base-size encoder is unsteady at the rate that a small one needs.
    epochs, precision = problem.trainer_epochs or problem.training["epochs"], use_half_precision()
    rate = 4e-5 if model.config.hidden_size >= 768 else 1e-4
    arguments = transformers.TrainingArguments(
        "trainer",
        num_train_epochs=epochs,
        warmup_steps=0.1,
        per_device_train_batch_size=16,
        per_device_eval_batch_size=32,
        train_sampling_strategy="group_by_length",
        eval_strategy="epoch",
        save_strategy="best",
        save_only_model=True,
        load_best_model_at_end=True,
        metric_for_best_model="main",
        report_to="none",
    )
    # At the encoder's rate, a new head for dozens of labels is still far from trained after the last epoch.
    head = {"params": model.classifier.parameters(), "lr": 1e-2}
    optimizer = torch.optim.AdamW([{"params": model.base_model.parameters()}, head], rate, fused=True)
    fitting = transformers.Trainer(
        model,
        arguments,
        train_dataset=encoded(problem.at(train), problem.targets[train]),
        eval_dataset=encoded(problem.at(dev), problem.targets[dev]),
        data_collator=transformers.DataCollatorWithPadding(tokenizer, pad_to_multiple_of=8),
        compute_metrics=dev_score,
        optimizers=(optimizer, None),
    )
    fitting.train()

    def scores(texts: list[str]) -> Any:
        fitting.args.train_sampling_strategy = "random"  # Or it would predict in an order of its own.
        order = np.argsort([len(text) for text in texts])  # So that batches have little padding.
        found = fitting.predict(encoded([texts[row] for row in order])).predictions
        return expit(found)[np.argsort(order)]

    decide = decider(problem, scores(problem.at(dev)), problem.targets[dev])
    layers = model.config.num_hidden_layers
    set_up = f"{layers} layers of {problem.encoder}, the best of {epochs} epochs at {rate:g} in {precision}"
    return lambda texts: decide(scores(texts)), set_up


PEERS = {"tfidf": tfidf, "fasttext": fasttext, "setfit": setfit, "trainer": trainer}


def main(name: str, problem_file: str, answers_file: str) -> None:
    problem = PeerProblem(**json.loads(Path(problem_file).read_bytes()))
    problem.targets, started = np.array(problem.targets), time.monotonic()
    predict, set_up = PEERS[name](problem)
    seconds = time.monotonic() - started
    answers = np.asarray(predict(problem.fresh)).astype(int).tolist()
    Path(answers_file).write_text(json.dumps({"answers": answers, "seconds": seconds, "set_up": set_up}))


if __name__ == "__main__":
    main(*sys.argv[1:])
