"""Clause complexes: what each clause of a Chinese text leaves out, and where that stands."""
