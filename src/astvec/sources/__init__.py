"""Discovery, classification and loading of source files."""
