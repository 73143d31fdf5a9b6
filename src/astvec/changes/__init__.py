"""The `review` command: duplication that a changeset introduces."""
