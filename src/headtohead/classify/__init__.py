"""The single-label task."""
