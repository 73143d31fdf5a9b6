"""Algorithms that compare token sequences and score pairs of fragments."""
