"""The `dedup` command: duplicate rows in a data set."""
