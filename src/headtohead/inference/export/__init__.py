"""A finished model as ONNX, in a folder that needs no headtohead.

Training runs on packed texts, with Python loops that no graph can hold. So each kind gives a twin of its
model on padded tensors, which shares the trained weights. Every export is checked against the original.
"""

import os

# ONNX Runtime reports home by default, and reads this as it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
