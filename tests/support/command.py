"""The result of running the command line in a test."""

import json
from typing import NamedTuple


class CommandResult(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def failed_with(self, cause):
        """Return whether the command exited with status 2 and named `cause` in its error."""
        return self.status == 2 and cause in self.err.splitlines()[-1] and not self.out
