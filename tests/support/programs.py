"""Finding the external programs that some tests need."""

import os
import shutil

import pytest


def require_programs(*names):
    """Return the paths of the programs `names`, or skip the test if one is missing.

    Fail instead if `ASTVEC_REQUIRED_PROGRAMS`, which `.ci/run` sets, lists a missing one.
    """
    # Debian installs Firefox as firefox-esr.
    paths = {name: shutil.which(name) or shutil.which(f"{name}-esr") for name in names}
    missing = {name for name, path in paths.items() if not path}
    if required := missing & set(os.environ.get("ASTVEC_REQUIRED_PROGRAMS", "").split()):
        pytest.fail(f"in ASTVEC_REQUIRED_PROGRAMS but not on PATH: {', '.join(sorted(required))}")
    if missing:
        pytest.skip(f"not on PATH: {', '.join(sorted(missing))}")
    return list(paths.values())
