"""Running stages on the workers of a Dask cluster, with a DVC remote between them and home."""
