"""Time the n-gram count on a tenth of a training split and on all of it.

python -m headtohead.bench.counting data/phrases/STEP
"""

import sys
import time
from pathlib import Path
from statistics import median

from safetensors.numpy import load_file

from headtohead.papers.stop_phrases.phrases.counting import Counts, stop_phrases
from headtohead.papers.stop_phrases.settings import Phrases

ROUNDS = 5


def main(folder: Path) -> None:
    saved, settings = load_file(folder / "train.safetensors"), Phrases()
    ids, offsets = saved["ids"], saved["offsets"]

    def seconds(texts: int) -> float:
        started = time.perf_counter()
        counts = Counts(ids[: offsets[texts]], offsets[: texts + 1], settings.shortest, settings.longest)
        stop_phrases(counts, settings)
        return time.perf_counter() - started

    sizes = (int(offsets.searchsorted(len(ids) // 10)), len(offsets) - 1)
    rounds = [[seconds(texts) for texts in sizes] for _ in range(ROUNDS)]
    for texts, times in zip(sizes, zip(*rounds, strict=True), strict=True):
        print(f"{offsets[texts]:>12,} subwords: {median(times):.3f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
