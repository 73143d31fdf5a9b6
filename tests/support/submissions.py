"""Source code, archives and report accessors for the tests of plagiarism detection."""

import io
import tarfile
import zipfile

from tests.support.billing import EXPORT, NOTICES
from tests.support.files import ROOT, write_files
from tests.support.samples import SAMPLES

INDEPENDENT_SOLUTIONS = [
    NOTICES,
    EXPORT,
    SAMPLES["python"],
    (ROOT / "examples/reports/stock.py").read_text().split("\n\n\n")[2],
]


def create_zip(files, method=zipfile.ZIP_DEFLATED):
    """Return the bytes of a ZIP archive of `files`."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def create_tar(name, text):
    """Return the bytes of a gzipped tar archive with one file."""
    buffer, info = io.BytesIO(), tarfile.TarInfo(name)
    info.size = len(text)
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(info, io.BytesIO(text.encode()))
    return buffer.getvalue()


def write_irplag_directory(root):
    """Write three tasks in the layout of IR-Plag, each with two copies, and return `root`."""
    programs = {
        "original": "int n = read(); while (n > 0) { show(n * n + 17); n = next(n); }",
        "non-plagiarized/01": "String s = line(); if (s.isEmpty()) fail(s); else send(s.trim());",
        "non-plagiarized/02": "List<T> l = load(); l.sort(null); return l.get(l.size() / 2);",
        "non-plagiarized/15": "excluded();",
    }
    programs |= {f"plagiarized/{level}/01": programs["original"] for level in ("L1", "L2")}
    files = {
        f"case-0{task}/{directory}/T.java": f"class T {{ void main() {{ {body} }} }}"
        for task in (1, 2, 3)
        for directory, body in programs.items()
    }
    write_files(root, files)
    return root


def get_names(items):
    """Return the last path component of each item of a JSON report."""
    return [item["path"].rpartition("/")[2] for item in items]


def get_pairs(report):
    """Return the paths of each listed pair of a JSON report."""
    return [[member["path"] for member in group["members"]] for group in report["groups"]]
