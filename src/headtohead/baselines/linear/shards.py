"""Save a fine-tuned encoder in two shards, so that all models share one copy of its frozen weights.

The folder is a sharded checkpoint of Transformers, which `from_pretrained` loads like any other.
"""

import filecmp
import json
from pathlib import Path

from filelock import FileLock
from safetensors import safe_open
from torch import Tensor
from transformers.utils import logging

from headtohead.files import follow_umask, link_file, write_text
from headtohead.nn.encoders.base import Encoder

WHOLE, INDEX = "model.safetensors", "model.safetensors.index.json"
FROZEN, TRAINED = "model-frozen.safetensors", "model-trained.safetensors"


def save_in_shards(encoder: Encoder, folder: Path, shared: Path) -> None:
    """Save the encoder in `folder`, with its frozen shard as a link to the file `shared`."""
    shards: dict[str, dict[str, Tensor]] = {FROZEN: {}, TRAINED: {}}
    for name, weight in encoder.model.state_dict(keep_vars=True).items():
        # Where a checkpoint has no pooler, each run starts one at random, which would make the shards differ.
        is_own = weight.requires_grad or name.startswith("pooler.")
        shards[TRAINED if is_own else FROZEN][name] = weight.detach()

    logging.disable_progress_bar()
    shard_of: dict[str, str] = {}
    for shard, weights in shards.items():
        encoder.model.save_pretrained(folder, state_dict=weights)
        (folder / WHOLE).rename(folder / shard)
        with safe_open(folder / shard, "numpy") as saved:
            shard_of |= dict.fromkeys(saved.keys(), shard)
    write_text(folder / INDEX, json.dumps({"metadata": {}, "weight_map": shard_of}, indent=1))
    _share(folder / FROZEN, shared)


def _share(file: Path, shared: Path) -> None:
    """Replace `file` by a link to `shared`, if the two have the same bytes.

    Otherwise `shared` is missing or damaged, and becomes a link to `file`, for later models to share.
    """
    with FileLock(shared.with_name("lock")):
        if shared.exists() and filecmp.cmp(file, shared, shallow=False):
            file.unlink()
            link_file(shared, file)
        else:
            follow_umask(file)
            shared.unlink(missing_ok=True)
            link_file(file, shared)
