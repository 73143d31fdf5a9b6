"""The command line: argument parsing and printing, with one module per command.

These modules import the library lazily, so that `--help` is instant.
"""
