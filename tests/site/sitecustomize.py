"""What `headtohead.startup` does, for every Python that a test starts: DVC, MLflow and Prefect too."""

import atexit
import gc

gc.set_threshold(700, 10, 1000)
atexit.register(gc.freeze)
