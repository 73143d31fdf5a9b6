"""The thread that owns the workspaces, so that a server's event loop is never blocked."""

import asyncio
import ctypes
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import NoReturn

lazy from astvec.model import Model
lazy from astvec.servers.workspace import Workspace

# Parameters of glibc's `mallopt`, from <malloc.h>.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3


class WorkspaceWorker:
    """Runs tasks on a `Workspace` per project, one at a time, in a background thread.

    A task runs in the root of its project, so other threads must use only absolute paths.
    """

    def __init__(self, load_model: Callable[[], Model], use_disk_cache: bool) -> None:
        self._load_model = cache(load_model)
        self._use_disk_cache = use_disk_cache
        self._workspaces: dict[Path, Workspace] = {}
        self._executor = ThreadPoolExecutor(max_workers=1)
        _configure_allocator()
        if sys.platform == "win32":
            # There, importing it can hang while another thread reads standard input.
            import_module("numpy")

    def start_indexing(self, root: Path, with_definitions: bool = False) -> None:
        """Index `root` in the background. If that fails, the first task raises the error."""
        if with_definitions:
            future = self._executor.submit(
                self._run_task, root, lambda workspace: workspace.refresh_definitions()
            )
            # A search that arrives meanwhile is queued before the slower index of tokens.
            future.add_done_callback(lambda _: self.start_indexing(root))
        else:
            self._executor.submit(self._run_task, root, lambda workspace: workspace.refresh())

    async def run[Result](self, root: Path, task: Callable[[Workspace], Result]) -> Result:
        """Return the result of `task` for the project at the absolute path `root`."""
        return await asyncio.wrap_future(self._executor.submit(self._run_task, root, task))

    def release_workspaces(self, directory: Path) -> None:
        """Free the indexes of the projects at or below `directory`, after the pending tasks."""

        def release() -> None:
            for root in [root for root in self._workspaces if root.is_relative_to(directory)]:
                del self._workspaces[root]

        self._executor.submit(release)

    def _run_task[Result](self, root: Path, task: Callable[[Workspace], Result]) -> Result:
        os.chdir(root)
        if root not in self._workspaces:
            self._workspaces[root] = Workspace(self._load_model(), self._use_disk_cache)
        return task(self._workspaces[root])


def _configure_allocator() -> None:
    """Make glibc return freed arrays to the system.

    By default it retains the memory of earlier indexes, which exceeds the size of the current one.
    """
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        libc.mallopt(_M_MMAP_THRESHOLD, 1 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 8 << 20)


def exit_immediately() -> NoReturn:
    """Exit without waiting for the worker thread. The parser processes exit with their parent."""
    sys.stderr.flush()
    os._exit(0)
