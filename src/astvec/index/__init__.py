"""The index of a set of files: token and fragment tables, embeddings, and their cache."""
