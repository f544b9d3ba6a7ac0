"""Model folders with random weights, saved by the trainers' own code. They take a moment to make."""

import io

import numpy as np
import torch
from sentencepiece import SentencePieceTrainer
from transformers import AutoConfig, AutoModel, BertTokenizer

from headtohead.baselines.linear.features import Layer, Terms
from headtohead.baselines.linear.model import LinearModel, Mixing, encoder_folder
from headtohead.files import write_json
from headtohead.inference.card import read_model_card
from headtohead.nn.encoders.transformer import Subwords, on_its_path
from headtohead.papers.case_factors import model as multilabel
from headtohead.papers.case_factors.kinds import Neural
from headtohead.papers.clause_complexes.kinds import Reading
from headtohead.papers.clause_complexes.readers.reader import Reader
from headtohead.papers.stop_phrases.classifiers.model import ClassifyModel
from headtohead.papers.stop_phrases.vocabularies.pieces import Pieces

LABELS = ["late", "01", "破损", "NA"]
TEXTS = ["the box came late", "", "盒子破了 [SEP] the box", "late " * 40, "No box!", "the 盒子 came", "came"]
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "box", "came", "late", "no", *"盒子破了![]"]
QUESTIONS = [
    {"id": f"q{number}", "context": context, "question": question}
    for number, (context, question) in enumerate(
        zip([*TEXTS, " ".join(TEXTS)], ["盒子 late?", *TEXTS], strict=True)
    )
]
RULES = {
    "highest": {"rule": "highest"},
    "favour": {"rule": "highest", "favour": [1, 3, 8, 2]},
    "thresholds": {"rule": "search", "thresholds": [0.5, 0.3, 0.6, 0.45]},
    "generated": {"rule": "generated"},
    "beam": {"rule": "generated", "beam": 3},
}


def describe(folder, task, recipe, rule, **more):
    card = {"task": task, "fingerprint": "f1", "sample": False, "labels": LABELS, "recipe": recipe}
    card |= {"label_shares": [0.2, 0.4, 0.1, 0.3], "max_length": 24, "keep": "head", "precision": "fp32"}
    write_json(folder / "model.json", card | {"decision": RULES[rule]} | more)
    return folder


def terms(kind):
    """Each text comes twice, a little changed, since a term that only one text has is left out."""
    return Terms.learn(kind, [*TEXTS, *(f"{text} " for text in TEXTS)], 1000)[0]


def linear(folder, task="classify", **more):
    words = terms("words")
    weights = np.random.default_rng(0).normal(size=(len(words.idf), len(LABELS))).astype(np.float32)
    LinearModel([words], [], weights, np.zeros(len(LABELS), np.float32)).save(folder)
    return describe(
        folder, task, {"model": "linear"}, "highest" if task == "classify" else "thresholds", **more
    )


def encoder(kind="bert", layers=2, words=None):
    torch.manual_seed(0)
    sizes = {
        "hidden_size": 16,
        "num_attention_heads": 2,
        "num_hidden_layers": layers,
        "intermediate_size": 24,
    }
    if kind == "xlnet":
        sizes = {"d_model": 16, "n_head": 2, "n_layer": layers, "d_inner": 24}
    config = AutoConfig.for_model(kind, vocab_size=words or len(WORDS), initializer_range=0.3, **sizes)
    return on_its_path(AutoModel.from_config(config), torch.device("cpu"))


def tokenizer():
    return Subwords(BertTokenizer(vocab={word: number for number, word in enumerate(WORDS)}))


def _spread(head):
    """Or every text would get much the same answer."""
    for weights in head.parameters():
        torch.nn.init.normal_(weights, std=0.5)


def classifier(folder, kind="bert", pieces=None, **more):
    model = ClassifyModel(encoder(kind, words=pieces and pieces.size), torch.ones(len(LABELS)))
    _spread(model.heads)
    model.encoder.save(folder / "encoder")
    (pieces or tokenizer()).save(folder / "encoder")
    model.save_heads(folder)
    recipe = {"model": "scratch", "tokenizer": "x"} if pieces else {"model": "classifier", "encoder": "x"}
    return describe(folder, "classify", recipe | {"training": "x"}, "highest", **more)


def tagger(folder, decoder="thre", fusion="none", rule="thresholds", kind="bert", **more):
    recipe = Neural(model="neural", encoder="x", decoder=decoder, fusion=fusion, head_width=8, training="x")
    shares = torch.tensor([0.2, 0.4, 0.1, 0.3])
    model = multilabel.MultilabelModel(encoder(kind, 2 if fusion == "none" else 4), recipe, shares, None)
    _spread(model.head())
    multilabel.save(model, tokenizer(), folder)
    return describe(folder, "multilabel", recipe.model_dump(), rule, **more)


def reader(folder, clauses="none", kind="bert", **more):
    recipe = Reading(model="reader", encoder="x", training="x", clauses=clauses, longest_answer=5)
    model = Reader(
        encoder(kind), encoder(kind, 1) if recipe.has_two_encoders else None, recipe.longest_answer
    )
    _spread(model.head)
    model.save(folder)
    tokenizer().save(folder / "encoder")
    return describe(folder, "qa", recipe.model_dump(), "highest", labels=[], **more)


def frozen(folder, task="classify", encoders=1, **more):
    """On every kind of term, and on embeddings. With one label a text, it mixes and favours labels."""
    random, one_label = np.random.default_rng(0), task == "classify"

    def drawn(*shape):
        return random.normal(size=shape).astype(np.float32) / 2

    every_kind = [terms("words"), terms("runs"), Terms.of_names(LABELS, TEXTS)[0]]
    # The first encoder's last layer has no waves, as after fine-tuning.
    layers = [Layer(drawn(16), 0 if number == 1 else 32, seed=number) for number in range(2 * encoders)]
    features = sum(len(one.idf) for one in every_kind) + sum(layer.features for layer in layers)
    mixing = Mixing(drawn(len(LABELS), len(LABELS)), drawn(len(LABELS))) if one_label else None
    weights, biases = drawn(features, len(LABELS)), drawn(len(LABELS))
    LinearModel(every_kind, layers, weights, biases, one_label, mixing).save(folder)
    for number in range(encoders):
        name, depth = encoder_folder(number), 3 - number
        encoder(layers=depth).save(folder / name)
        tokenizer().save(folder / name)
        write_json(
            folder / f"{name}.json", {"layers": depth, "max_length": 16 - 4 * number, "lowercase": None}
        )
    return describe(
        folder, task, {"model": "frozen", "encoder": "x"}, "favour" if one_label else "thresholds", **more
    )


def blend(folder, task="multilabel", weights=(0.7, 0.4, -0.1), **more):
    recipe = read_model_card((classifier if task == "classify" else tagger)(folder)).recipe
    write_json(folder / "blend.json", {"weights": weights, "recipe": recipe})
    rule = "highest" if task == "classify" else "thresholds"
    return describe(frozen(folder, task), task, {"model": "blend", "method": "x", "task": task}, rule, **more)


def overlap(folder, **more):
    return describe(folder, "qa", {"model": "linear"}, "highest", labels=[], **more)


def pieces():
    """Letters, and phrases of them that overlap."""
    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(["abba abc cab"]),
        model_writer=model,
        model_type="char",
        vocab_size=7,
        minloglevel=2,
    )
    return Pieces(model.getvalue(), [[4, 5], [4, 5, 6], [5, 6], [6, 6, 6]])
