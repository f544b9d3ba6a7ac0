"""The multi-label task: fusion, decoders, thresholds and metrics."""
