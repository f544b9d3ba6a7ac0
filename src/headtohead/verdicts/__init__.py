"""Intervals over test items and seeds, and the verdicts that follow from them."""
