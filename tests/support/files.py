"""Paths of the checkout, and writers of input files."""

import json
from pathlib import Path

ROOT = Path(__file__).parents[2]
TESTS = ROOT / "tests"


def write_files(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
