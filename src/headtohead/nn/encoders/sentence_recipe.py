"""How a sentence encoder's makers mean it to be run, read from the files that Sentence Transformers saves.

    embedding = steps(pooling(Transformer(prompt + text)))

An encoder without such files gets no prompt, and the mean of its tokens. Nothing here needs PyTorch.
"""

import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, PositiveInt, ValidationError

from headtohead.errors import UserError

Mode = Literal["cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"]
OLDER_KEYS: dict[str, Mode] = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
"""Most published files have a flag for each mode. Several modes are set side by side, in this order."""

CONFIG = "config.json"
DENSE_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
"""In order of preference."""
FOLLOWED_SETTINGS = {
    "transformer_task": "feature-extraction",
    "module_input_name": "sentence_embedding",
    "module_output_name": "sentence_embedding",
    "use_residual": False,
}
"""The only value of each of these settings that is followed. It is also the default."""

E5_PROMPT = "query: "
"""E5's files name no prompt, but its model card asks for this one where the embeddings serve as features."""
E5_NAME = re.compile(r"(?<![a-z0-9])e5[-_](small|base|large)(?!.*instruct)", re.IGNORECASE)
E5_CARD = 'Each input text should start with "query: "'


class Dense(BaseModel):
    """activation(W x + b)"""

    kind: Literal["Dense"] = "Dense"
    weights: str
    """Their file, from the encoder's folder."""
    in_features: PositiveInt
    out_features: PositiveInt
    bias: bool = True
    activation: Literal["Identity", "Tanh", "ReLU", "GELU", "SiLU", "Sigmoid"]


class Normalize(BaseModel):
    """Scales the embedding to length 1."""

    kind: Literal["Normalize"] = "Normalize"


class SentenceRecipe(BaseModel):
    """The defaults are how a model was read that stores no recipe."""

    prompt: str = ""
    lowers_text: bool = False
    """Whether the prompt and the text are put in lower case, whatever the tokenizer does."""
    pooling: list[Mode] = Field(default=["mean"], min_length=1)
    pools_prompt: bool = True
    steps: list[Annotated[Dense | Normalize, Field(discriminator="kind")]] = []
    kept_width: PositiveInt | None = None
    """If set, only so many of the embedding's first numbers are kept."""

    def input_for(self, text: str) -> str:
        """Return what the tokenizer is given."""
        prompted = self.prompt + text
        return prompted.lower() if self.lowers_text else prompted

    @property
    def files(self) -> list[str]:
        """The files of weights that it needs besides the Transformer's, from the encoder's folder."""
        return [step.weights for step in self.steps if isinstance(step, Dense)]


class _Module(BaseModel):
    """An entry of modules.json."""

    type: str
    path: str = Field(pattern=r"^[\w-]*$")
    """Its folder, which lies directly in the encoder's."""

    @property
    def kind(self) -> str:
        """The name of a class of Sentence Transformers, or the whole name of any other class."""
        return self.type.rpartition(".")[2] if self.type.startswith("sentence_transformers.") else self.type


def missing_folders(folder: Path) -> list[str]:
    """Name the modules' folders that lack a file which the recipe needs."""
    missing = []
    for module in _modules(folder):
        has_config = (folder / module.path / CONFIG).is_file()
        lacks_weights = module.kind == "Dense" and not _weights_of(folder, module)
        if lacks_weights or (module.kind in ("Pooling", "Dense") and not has_config):
            missing.append(module.path)
    return missing


def read_recipe(folder: Path) -> SentenceRecipe:
    """Return the recipe that the files give. Raises `UserError` if they ask for what we don't follow."""
    modules = _modules(folder)
    if not modules:
        return SentenceRecipe()
    _, pooling, *later = modules
    of_model = _settings(folder / "config_sentence_transformers.json")
    of_transformer = _settings(folder / "sentence_bert_config.json")
    of_pooling = _settings(folder / pooling.path / CONFIG)
    _require_followed(folder, "Transformer", {"transformer_task": of_transformer.get("transformer_task")})
    modes: Any = of_pooling.get("pooling_mode") or [
        mode for key, mode in OLDER_KEYS.items() if of_pooling.get(key)
    ]
    if isinstance(modes, str):
        modes = [modes]
    prompts = of_model.get("prompts") or {}
    try:
        return SentenceRecipe(
            prompt=prompts.get(of_model.get("default_prompt_name")) or "",
            lowers_text=of_transformer.get("do_lower_case", False),
            pooling=modes or ["mean"],
            pools_prompt=of_pooling.get("include_prompt", True),
            steps=[_step(folder, module) for module in later],
            kept_width=of_model.get("truncate_dim"),
        )
    except ValidationError as error:
        raise _not_followed(folder, _cause(error)) from None


def is_e5(source: str, folder: Path) -> bool:
    """Tell an E5 model by its name, by the name that it was saved from, or by its model card."""
    saved_from = str(_settings(folder / CONFIG).get("_name_or_path", ""))
    # In the hub's cache, a model's files lie in models--OWNER--NAME/snapshots/COMMIT.
    in_cache = [part for part in folder.parts if part.startswith("models--")]
    if any(map(E5_NAME.search, [Path(source).name, Path(saved_from).name, *in_cache])):
        return True
    card = folder / "README.md"
    return card.is_file() and E5_CARD in card.read_text(encoding="utf-8", errors="replace")


def _modules(folder: Path) -> list[_Module]:
    """Return a Transformer, its pooling and the later steps, or nothing if the folder lists no modules."""
    if not (folder / "modules.json").is_file():
        return []
    try:
        modules = [_Module.model_validate(entry) for entry in _parsed(folder / "modules.json", list)]
    except ValidationError as error:
        raise _not_followed(folder, f"{_cause(error)} in modules.json") from None
    kinds = [module.kind for module in modules]
    for kind in kinds:
        if kind not in ("Transformer", "Pooling", "Dense", "Normalize"):
            raise _not_followed(folder, f"a module {kind}")
    if kinds[:2] != ["Transformer", "Pooling"] or {"Transformer", "Pooling"}.intersection(kinds[2:]):
        raise _not_followed(folder, f"the modules [{', '.join(kinds)}]")
    return modules


def _step(folder: Path, module: _Module) -> Dense | Normalize:
    settings = _settings(folder / module.path / CONFIG)
    _require_followed(folder, module.kind, settings)
    if module.kind == "Normalize":
        return Normalize()
    activation = str(settings.get("activation_function", "torch.nn.Tanh"))
    if activation.startswith("torch.nn."):
        activation = activation.rpartition(".")[2]
    return Dense.model_validate(settings | {"weights": _weights_of(folder, module), "activation": activation})


def _weights_of(folder: Path, module: _Module) -> str | None:
    names = (f"{module.path}/{name}" for name in DENSE_WEIGHTS)
    return next((name for name in names if (folder / name).is_file()), None)


def _require_followed(folder: Path, kind: str, settings: dict[str, Any]) -> None:
    for key, followed in FOLLOWED_SETTINGS.items():
        if settings.get(key) not in (None, followed):
            raise _not_followed(folder, f"a {kind} module whose {key} is {settings[key]!r}")


def _settings(path: Path) -> dict[str, Any]:
    """Return what one of the JSON files holds, which is nothing if there is no such file."""
    return _parsed(path, dict) if path.is_file() else {}


def _parsed(path: Path, kind: type) -> Any:
    try:
        content = json.loads(path.read_bytes())
    except ValueError:
        content = None
    if not isinstance(content, kind):
        raise UserError(f"{path} is damaged. Download or save the encoder again.")
    return content


def _cause(error: ValidationError) -> str:
    first = error.errors()[0]
    return (
        f"no {first['loc'][0]}" if first["type"] == "missing" else f"the {first['loc'][0]} {first['input']!r}"
    )


def _not_followed(folder: Path, what: str) -> UserError:
    return UserError(
        f"The encoder in {folder} has {what}, which headtohead doesn't follow, so its embeddings would be "
        "wrong. Choose one that has only a Transformer, its Pooling, and plain Dense or Normalize modules."
    )
