"""Typed settings, read from params.yaml and methods.yaml."""
