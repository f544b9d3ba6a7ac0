"""A folder for each paper."""
