"""Make a stage's process start and end sooner."""

import atexit
import gc


def quicken() -> None:
    """Importing PyTorch makes a million lasting objects, which each full garbage collection walks again.

    So full collections become rare, and the last one is skipped. Young garbage goes as soon as ever.
    """
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 1000)
    atexit.register(gc.freeze)
