"""The project's own GitHub workflows."""

import subprocess

from tests.support.files import ROOT
from tests.support.programs import require_programs


def test_workflows_pass_actionlint():
    (actionlint,) = require_programs("actionlint")
    workflows = list((ROOT / ".github/workflows").iterdir())
    process = subprocess.run([actionlint, *workflows], capture_output=True, text=True)
    assert workflows
    assert process.returncode == 0, process.stdout
