"""Baselines: stored sets of accepted clones."""
