"""Get an encoder's files from the Hugging Face hub or a folder, and record exactly what they are."""

import json
import re
from pathlib import Path
from typing import Any

from headtohead.console import say
from headtohead.data.sources import sample_words
from headtohead.errors import Unavailable, UserError
from headtohead.experiment.plan import Fetched
from headtohead.experiment.settings.methods import SAMPLE_ENCODER as SAMPLE
from headtohead.experiment.settings.methods import EncoderSource
from headtohead.files import digest, link_file, replacing_folder, sha256_of
from headtohead.nn.encoders import sentence_recipe

CONFIGS = ["config.json", "tokenizer_config.json"]
DESCRIPTIONS = ["*.json", "*.txt", "*.model", "*.codes"]
VOCABULARIES = ["tokenizer.json", "vocab.*", "*.model"]
WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]
"""In order of preference."""
SUGGESTED = "sentence-transformers/all-MiniLM-L6-v2"
"""The encoder that a refusal offers in the place of one that we can't use."""


def fetch(entry: EncoderSource, root: Path, home: Path, before: Fetched | None) -> Fetched:
    """Get an encoder and describe it. `before` is what an earlier call returned.

    An encoder that can't be had now comes back with the reason in `not_run`. One that we can never use, or
    that the hub withholds from this user, raises `UserError`, so that nothing is trained in vain.
    """
    asked = Fetched(source=entry.source, asked_revision=entry.revision, vectors=entry.vectors)
    if before and (before.not_run or not before.answers(entry)):
        before = None
    try:
        if entry.network:
            return _describe_vectors(asked, root)
        if entry.source == SAMPLE or _is_hub_name(entry.source, root):
            found = _fetch_once(entry, asked, root, home, before)
        else:
            found = _describe(asked, root, Path(entry.source).expanduser())
    except Unavailable as reason:
        return asked.model_copy(update={"not_run": f"The encoder {entry.source} can't be had: {reason}"})
    if before is None or before.digest != found.digest:
        _refuse_custom_code(root / found.folder, entry.source)
    return found


def with_recipe(found: Fetched, root: Path) -> Fetched:
    """Add how the encoder embeds a text. Raises `UserError` if we can't follow its recipe.

    The papers' networks don't go by a recipe, so its files stay out of the encoder's own digest.
    """
    folder = root / found.folder
    try:
        if missing := sentence_recipe.missing_folders(folder):
            _get_modules(found, root, missing)
    except Unavailable as reason:
        why = f"The pooling of the encoder {found.source} can't be had: {reason}"
        return found.model_copy(update={"not_embedded": why})
    recipe = sentence_recipe.read_recipe(folder)
    prompt = recipe.prompt
    if not prompt and sentence_recipe.is_e5(found.source, folder):
        prompt = sentence_recipe.E5_PROMPT
    settings = recipe.model_dump(exclude={"prompt"}, exclude_defaults=True)
    pooling = digest([settings, *(sha256_of(folder / name) for name in recipe.files)]) if settings else ""
    return found.model_copy(update={"prompt": prompt, "pooling": pooling, "not_embedded": None})


def _get_modules(found: Fetched, root: Path, missing: list[str]) -> None:
    """Link these modules' folders into the encoder's, from the commit that its other files are from."""
    folder = root / found.folder
    if _is_hub_name(found.source, root):
        files = (sentence_recipe.CONFIG, *sentence_recipe.DENSE_WEIGHTS)
        names = [f"{module}/{file}" for module in missing for file in files]
        snapshot = _snapshot(EncoderSource(source=found.source, revision=found.revision), names)
        for name in names:
            if (snapshot / name).is_file() and not (folder / name).exists():
                link_file((snapshot / name).resolve(), folder / name)
        if sentence_recipe.missing_folders(folder):
            raise Unavailable(f"neither the hub nor its cache gave the files of {' and '.join(missing)}.")
    else:
        raise UserError(
            f"{folder / 'modules.json'} names {' and '.join(missing)}, whose files are missing there. "
            "Copy the encoder's whole folder, with the folders in it."
        )


def _fetch_once(
    entry: EncoderSource, asked: Fetched, root: Path, home: Path, before: Fetched | None
) -> Fetched:
    """Put the files in `home`, unless they are there. A later change on the hub then moves no experiment."""
    if before:
        if before.digest == _digest(home):
            return before
        entry = entry.model_copy(update={"revision": before.revision})
    with replacing_folder(home) as partial:
        revision = _build_sample(partial) if entry.source == SAMPLE else _download(entry, partial)
    return _describe(asked, root, home.relative_to(root), revision)


def _settings_text(path: Path) -> str:
    """Return the text of one of an encoder's JSON files, which is empty if there is no such file."""
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""


def _refuse_static(folder: Path, source: str) -> None:
    """Refuse a table of token vectors, as Model2Vec or Sentence Transformers saves it."""
    is_model2vec = re.search(r'"model_type":\s*"model2vec"', _settings_text(folder / "config.json"))
    if is_model2vec or "StaticEmbedding" in _settings_text(folder / "modules.json"):
        raise UserError(
            f"{source} is a static encoder: it holds a fixed vector for each token, and no Transformer to "
            f"run. Choose a Transformer, such as {SUGGESTED}."
        )


def _refuse_custom_code(folder: Path, source: str) -> None:
    """Refuse a model that needs the Python code that is published with it.

    Transformers has its own classes for some models that name such code, and only loading one tells. That
    takes PyTorch and several seconds, so other models are not loaded here.
    """
    if not any('"auto_map"' in _settings_text(folder / name) for name in CONFIGS):
        return
    import torch

    from headtohead.nn.encoders.transformer import load_encoder, load_tokenizer

    try:
        load_encoder(folder, torch.device("cpu"))
        load_tokenizer(folder)
    except UserError:
        raise UserError(
            f"{source} needs the custom code that its `auto_map` names, and headtohead runs no code that "
            "comes with a model. Choose an encoder that Transformers loads without `trust_remote_code`, "
            f"such as {SUGGESTED}."
        ) from None


def _is_hub_name(source: str, root: Path) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", source)) and not (root / source).is_dir()


def _build_sample(folder: Path) -> str:
    from headtohead.nn.encoders.sample import build

    build(folder, sample_words())
    return _digest(folder)


def _download(entry: EncoderSource, folder: Path) -> str:
    """Link a hub model's files into `folder`, and return the commit that they are from."""
    from huggingface_hub import constants

    say(f"Fetching {entry.source} from {constants.ENDPOINT}")
    for weights in WEIGHTS:
        snapshot = _snapshot(entry, [*DESCRIPTIONS, weights], ignored="*/*")
        _refuse_static(snapshot, entry.source)
        if any(snapshot.glob(weights)):
            # The hub's cache may hold more of this revision, which other programs have asked for.
            for path in files_of(snapshot, [weights]):
                link_file(path.resolve(), folder / path.name)
            return snapshot.name
    raise Unavailable("it has no PyTorch weights.")


def _snapshot(entry: EncoderSource, patterns: list[str], ignored: str | None = None) -> Path:
    """Download the files that match into the hub's cache, and return their folder there."""
    from huggingface_hub import constants, snapshot_download
    from huggingface_hub.errors import GatedRepoError

    try:
        found = snapshot_download(
            entry.source, revision=entry.revision, allow_patterns=patterns, ignore_patterns=ignored
        )
    except GatedRepoError:
        raise UserError(
            f"{entry.source} is a gated model. Ask for access at {constants.ENDPOINT}/{entry.source}, and "
            "set HF_TOKEN to a token of the account that has it. Or choose another encoder."
        ) from None
    # The hub's client raises errors of several families, those of its HTTP library among them.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise Unavailable(
            f"{constants.ENDPOINT} didn't give it ({cause}). Check the name, and set HF_TOKEN if the model "
            "is private. Or set HF_ENDPOINT to a mirror, or download it and name its folder in methods.yaml."
        ) from None
    return Path(found)


def files_of(folder: Path, weights: list[str] = WEIGHTS) -> list[Path]:
    return [path for pattern in DESCRIPTIONS + weights for path in folder.glob(pattern)]


def _digest(folder: Path) -> str:
    return digest({path.name: sha256_of(path) for path in files_of(folder)})


def _describe_vectors(asked: Fetched, root: Path) -> Fetched:
    """Describe a word-vector encoder by typical sizes, as its vocabulary will come from the training text."""
    facts: dict[str, Any] = {"layers": 1, "width": 300, "vocabulary": 20_000}
    if asked.vectors:
        place = Path(asked.vectors).expanduser()
        if not (root / place).is_file():
            raise Unavailable(f"there is no file of word vectors at {root / place}.")
        content = digest(sha256_of(root / place))
        facts |= {"folder": str(place), "revision": content, "digest": content}
    return asked.model_copy(update=facts)


def _describe(asked: Fetched, root: Path, place: Path, revision: str | None = None) -> Fetched:
    """Check that a folder holds a whole Transformer, and read its sizes."""
    folder = root / place
    if not folder.is_dir():
        raise Unavailable(f"there is no folder {folder}.")
    _refuse_static(folder, asked.source)
    cure = "Save the model and its tokenizer there with `save_pretrained`."
    try:
        config: dict[str, Any] = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    except (OSError, ValueError):
        raise Unavailable(f"{folder} has no readable config.json. {cure}") from None
    needed = {"weights": WEIGHTS, "tokenizer": VOCABULARIES}
    for what, patterns in needed.items():
        if not any(any(folder.glob(pattern)) for pattern in patterns):
            raise Unavailable(f"{folder} has no {what}. {cure}")
    for path in files_of(folder):
        if path.stat().st_size < 1024 and path.read_bytes().startswith(b"version https://git-lfs"):
            raise Unavailable(f"{path} is a git-lfs pointer, not the file itself. Run `git lfs pull` there.")

    def first(*keys: str) -> int:
        """Return the first of these sizes that the config has, or 0. XLNet writes -1 for no limit."""
        return max(0, next((config[key] for key in keys if config.get(key)), 0))

    longest = first("max_position_embeddings", "n_positions")
    if longest and re.search("roberta|camembert|mpnet", config.get("model_type", "")):
        longest -= first("pad_token_id") + 1  # This family counts positions from after its padding index.
    content = _digest(folder)
    facts = {
        "folder": str(place),
        "revision": revision or content,
        "digest": content,
        "layers": first("num_hidden_layers", "n_layer", "n_layers", "num_layers"),
        "width": first("hidden_size", "d_model", "dim", "n_embd"),
        "vocabulary": first("vocab_size"),
        "longest": longest or None,
    }
    return asked.model_copy(update=facts)
