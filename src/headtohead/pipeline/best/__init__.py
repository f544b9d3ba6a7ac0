"""`models/best`: the pick, the release gate, and the history of models."""
