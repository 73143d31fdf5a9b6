"""Run an astvec command, and print the bytes that its process sent and received on sockets.

python -m benchmarks.support.traffic COMMAND ARGUMENT...
"""

import socket
import sys
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

from astvec.cli.main import main as run_command


def main() -> int:
    """Return the command's exit status."""
    byte_counts: list[int] = []

    def count_bytes(method: Callable[..., int]) -> Callable[..., int]:
        def call_method(*arguments: Any) -> int:
            byte_counts.append(byte_count := method(*arguments))
            return byte_count

        return call_method

    # Dask's TCP streams call only these two methods.
    methods = {name: count_bytes(getattr(socket.socket, name)) for name in ("send", "recv_into")}
    with patch.multiple(socket.socket, **methods):
        exit_status = run_command(sys.argv[1:])
    print(sum(byte_counts))
    return exit_status


if __name__ == "__main__":
    sys.exit(main())
