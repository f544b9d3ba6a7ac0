"""Document classification with stop phrases."""
