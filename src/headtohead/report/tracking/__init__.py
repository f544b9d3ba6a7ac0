"""MLflow, as a mirror of a workspace's files."""
