"""Tasks, metrics as counts, decision rules, and verdicts."""
