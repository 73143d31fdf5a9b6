"""Array arithmetic, hashing, file output and logging, with no knowledge of source code."""
