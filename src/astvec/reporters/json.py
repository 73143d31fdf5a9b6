"""The JSON renderer. `docs/formats.md` describes the keys."""

import json

from astvec.clones.report import CloneReport
from astvec.reporters.base import RenderOptions
lazy from astvec.changes.findings import ReviewReport


def render_json(report: CloneReport | ReviewReport, _: RenderOptions) -> str:
    """Return the complete report as one line of JSON."""
    return json.dumps(report.as_json(), check_circular=False) + "\n"
