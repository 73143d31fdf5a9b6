"""A progress bar for terminals."""

import sys
import threading
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager
from typing import Any

lazy from tqdm import tqdm
lazy from tqdm.contrib.logging import logging_redirect_tqdm

from astvec.utils.messages import logger

DELAY_SECONDS = 1  # a shorter task shows no bar, and so does not import tqdm


@contextmanager
def show_progress(total: int | None) -> Generator[Callable[[int], object]]:
    """Yield a function that advances the bar by a number of sources."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda source_count: None
        return
    start_time, pending_count = time.monotonic(), 0
    update_bar: Callable[[int], object] | None = None

    def advance(source_count: int) -> None:
        nonlocal pending_count, update_bar
        if update_bar:
            update_bar(source_count)
            return
        pending_count += source_count
        if time.monotonic() - start_time >= DELAY_SECONDS:
            update_bar = exit_stack.enter_context(_open_bar(total, pending_count))

    with ExitStack() as exit_stack:
        yield advance


@contextmanager
def _open_bar(total: int | None, initial_count: int) -> Generator[Callable[[int], object]]:
    """Show a bar, and yield the function that advances it."""
    # tqdm's monitor thread would outlive the bar, and workers cannot be forked beside a thread.
    bar_class: Any = type("Bar", (tqdm,), {"monitor_interval": 0})
    bar_class.set_lock(threading.RLock())  # the default lock starts a helper process
    with (
        bar_class(total=total, initial=initial_count, unit=" sources", leave=False) as bar,
        logging_redirect_tqdm([logger], bar_class),
    ):
        yield bar.update
