"""Renderers of reports. `formats` lists them; all of them escape source text and paths."""
