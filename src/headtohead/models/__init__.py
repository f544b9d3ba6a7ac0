"""Finished models: load a folder of any kind, and predict with it."""
