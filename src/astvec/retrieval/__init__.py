"""The `search` command: retrieval of functions by code or by description."""
