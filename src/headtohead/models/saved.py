"""Load a model folder of any kind, and predict with it on the CPU."""

from collections.abc import Callable
from functools import partial
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from headtohead.files import read_json
from headtohead.linear.model import LinearModel
from headtohead.multilabel.blend import mix
from headtohead.multilabel.decision import Decision
from headtohead.pipeline.trained import Outputs

if TYPE_CHECKING:
    from headtohead.encoders.base import Encoder
    from headtohead.encoders.tokens import Tokenizer

Scorer = Callable[[list[str]], Outputs]


class SavedModel:
    def __init__(self, folder: Path) -> None:
        self.folder, self.about = folder, read_json(folder / "model.json")
        self.decision = Decision.model_validate(self.about["decision"])
        self.outputs = self._scorer(self.about["recipe"])

    def labels(self, texts: list[str]) -> list[list[str]]:
        return [
            list(compress(self.about["labels"], marks)) for marks in self.decision.apply(self.outputs(texts))
        ]

    def _scorer(self, recipe: dict[str, Any]) -> Scorer:
        if recipe["model"] not in ("linear", "blend"):
            return self._network(recipe)
        linear = LinearModel.load(self.folder)
        if recipe["model"] == "linear":
            return lambda texts: {"scores": linear.scores(texts)}
        blend = read_json(self.folder / "blend.json")
        network = self._network(blend["recipe"])
        return lambda texts: {"scores": mix(network(texts)["scores"], linear.scores(texts), blend["weights"])}

    def _network(self, recipe: dict[str, Any]) -> Scorer:
        """PyTorch is imported here, as a linear model needs none."""
        from headtohead.classify.model import ClassifyModel
        from headtohead.encoders.tokens import Tokenized
        from headtohead.multilabel import model as multilabel
        from headtohead.settings.recipes import Neural
        from headtohead.training.machine import Machine
        from headtohead.training.predict import CPU_TOKENS, plan_batches, predict

        about, machine, (encoder, tokenizer) = self.about, Machine.start("cpu", "fp32"), self._encoder(recipe)
        run: Callable[..., Any]
        if about["task"] == "classify":
            run = ClassifyModel.load(encoder, self.folder).predict
        else:
            model = multilabel.load(
                self.folder, encoder, Neural.model_validate(recipe), about["label_shares"]
            )
            run = partial(model.predict, beams=[self.decision.beam] if self.decision.beam > 1 else [])

        def outputs(texts: list[str]) -> Outputs:
            tokens = Tokenized.from_texts(texts, tokenizer, about["max_length"], about["keep"])
            plan = plan_batches(tokens.lengths, CPU_TOKENS, machine)
            return predict(lambda rows: run(tokens.pack(rows, machine.device)), plan, machine)

        return outputs

    def _encoder(self, recipe: dict[str, Any]) -> tuple["Encoder", "Tokenizer"]:
        import torch

        from headtohead.encoders import transformer, words
        from headtohead.vocabularies.pieces import Pieces

        folder = self.folder / "encoder"
        if (folder / words.NETWORK).exists():
            return words.WordEncoder.load(folder), words.Words.load(folder)
        encoder = transformer.load_encoder(folder, torch.device("cpu"))
        return encoder, Pieces.load(folder) if recipe["model"] == "scratch" else transformer.load_tokenizer(
            folder
        )
