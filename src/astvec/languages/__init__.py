"""The supported languages: one module each, which `registry` discovers.

To add a language, write a module here that creates a `spec.Language`, and depend on its
tree-sitter grammar. No other package names a node kind.
"""
