"""Save a fine-tuned encoder in two shards, so that all models share one copy of its frozen weights.

The folder is a sharded checkpoint of Transformers, which `from_pretrained` loads like any other.
"""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from safetensors import safe_open
from transformers.utils import logging

from headtohead.files import link_file, replacing, write_text
from headtohead.nn.encoders.base import Encoder

WHOLE, INDEX = "model.safetensors", "model.safetensors.index.json"
FROZEN, TRAINED = "model-frozen.safetensors", "model-trained.safetensors"


def save_in_shards(encoder: Encoder, folder: Path, shared: Path) -> None:
    """Save the encoder in `folder`. Its frozen shard is a link to `shared`, which the first model writes."""
    weights = encoder.model.state_dict(keep_vars=True)
    trained = {name: weight.detach() for name, weight in weights.items() if weight.requires_grad}
    frozen = {name: weight for name, weight in weights.items() if name not in trained}

    logging.disable_progress_bar()
    encoder.model.save_pretrained(folder, state_dict=trained)
    (folder / WHOLE).rename(folder / TRAINED)
    with FileLock(shared.with_name("lock")):
        if not shared.exists():
            with replacing(shared) as partial, TemporaryDirectory(dir=folder) as scratch:
                encoder.model.save_pretrained(scratch, state_dict=frozen)
                shutil.move(Path(scratch, WHOLE), partial)
        link_file(shared, folder / FROZEN)

    shard_of: dict[str, str] = {}
    for shard in (FROZEN, TRAINED):
        with safe_open(folder / shard, "numpy") as saved:
            shard_of |= dict.fromkeys(saved.keys(), shard)
    write_text(folder / INDEX, json.dumps({"metadata": {}, "weight_map": shard_of}, indent=1))
