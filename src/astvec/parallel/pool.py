"""An ordered map over shards in worker processes, in bounded memory.

Workers start one after another until they have imported this module, so its imports are lazy.
"""

import gc
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import Any
lazy import multiprocessing
lazy from multiprocessing import resource_tracker

lazy import cloudpickle
lazy import loky  # unlike multiprocessing, it needs no __main__ guard where it cannot fork
lazy from loky.backend import resource_tracker as loky_resource_tracker
lazy from threadpoolctl import threadpool_limits

from astvec.errors import AstvecError
lazy from astvec.sources.source_file import SourceEntry

type Shard = list[SourceEntry]

CRASH_MESSAGE = "it crashed or stalled the parser"
_MIN_SHARD_COUNT = 4  # fewer shards are done before workers would have started
_SHARD_TIMEOUT_SECONDS = 300
# One thread each, set before a worker loads its libraries.
_WORKER_ENVIRONMENT = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
# Without this, a new interpreter imports modules such as `signal.py` from the scanned project.
_SAFE_PATH_VARIABLE = "PYTHONSAFEPATH"
_task: Callable[[Shard], Any]  # in a worker
_is_dedicated_process = False  # a user's program may have threads that Python knows nothing of


def map_shards[Result](
    task: Callable[[Shard], Result], shards: Iterable[Shard], jobs: int | None = None
) -> Iterator[tuple[Shard, Result]]:
    """Yield each shard with `task(shard)`.

    `jobs` defaults to the number of cores. If a worker crashes or hangs, its shard is bisected, and
    the entry that caused it is yielded alone with a skip reason. A daemon process, such as a worker
    of `multiprocessing.Pool` or Dask, may have no children, so it runs `task` itself.
    """
    shards = iter(shards)
    first = list(islice(shards, _MIN_SHARD_COUNT))
    if jobs == 1 or len(first) < _MIN_SHARD_COUNT or multiprocessing.current_process().daemon:
        yield from ((shard, task(shard)) for shard in chain(first, shards))
        return

    # loky replaces a worker that a huge source has bloated, which loses nothing.
    warnings.filterwarnings("ignore", "A worker was restarted", module="loky")
    worker_count = jobs or loky.cpu_count()
    first += islice(shards, 2 * worker_count)
    # At least two shards each, to amortize the start.
    worker_count = min(worker_count, len(first) // 2)
    shards = chain(first, shards)
    while suspects := (yield from _map_until_crash(task, shards, worker_count)):
        while suspects:
            shard = suspects.popleft()
            if not (yield from _map_until_crash(task, iter([shard]), 1)):
                continue
            if len(shard) > 1:
                suspects.extendleft([shard[len(shard) // 2 :], shard[: len(shard) // 2]])
            else:
                shard = [shard[0]._replace(skip_reason=CRASH_MESSAGE)]
                yield shard, task(shard)


def map_ahead[Item, Result](
    task: Callable[[Item], Result], items: Iterator[Item], worker_count: int
) -> Generator[tuple[Item, Result]]:
    """Yield each item with `task(item)`, which worker processes compute a few items ahead.

    With no workers, in a daemon process or once a worker is lost, this process runs `task` itself.
    """
    if worker_count and not multiprocessing.current_process().daemon:
        items = chain((yield from _map_until_crash(task, items, worker_count)), items)
    yield from ((item, task(item)) for item in items)


@contextmanager
def run_in_background[Result](
    task: Callable[[], Result], is_enabled: bool
) -> Generator[Callable[[], Result]]:
    """Start `task` in a forked worker, and yield a function that waits for its result.

    If it is not enabled, if this process cannot fork or if the worker crashes, that function runs
    `task` itself. There is no pool, whose imports take longer than a short task.
    """
    if not (is_enabled and _can_fork() and (os.process_cpu_count() or 1) > 1):
        yield task
        return
    read_descriptor, write_descriptor = os.pipe()
    if not (worker_pid := os.fork()):
        try:
            os.close(read_descriptor)
            _send_outcome(task, write_descriptor)
        finally:
            os._exit(0)

    def wait_for_result() -> Result:
        try:
            outcome: Result | AstvecError = pickle.load(pipe)  # from our own child process
        except EOFError, pickle.UnpicklingError:
            return task()
        if isinstance(outcome, AstvecError):
            raise outcome
        return outcome

    try:
        os.close(write_descriptor)
        with open(read_descriptor, "rb") as pipe:
            yield wait_for_result
    finally:
        with suppress(ProcessLookupError, ChildProcessError):  # if SIGCHLD is ignored
            os.kill(worker_pid, signal.SIGKILL)
            os.waitpid(worker_pid, 0)


def _send_outcome(task: Callable[[], Any], descriptor: int) -> None:
    """Write the result of `task`, or the error of bad input, to a pipe.

    After any other exception the parent runs `task` again, and so gets its traceback.
    """
    if "numpy" in sys.modules:
        threadpool_limits(1, "blas")
    gc.freeze()  # a collection would copy the parent's memory
    try:
        outcome = task()
    except AstvecError as error:
        outcome = error
    with open(descriptor, "wb") as pipe:
        pickle.dump(outcome, pipe)


def _map_until_crash[Item, Result](
    task: Callable[[Item], Result], shards: Iterator[Item], worker_count: int
) -> Generator[tuple[Item, Result], None, deque[Item]]:
    """Yield results until a worker is lost, and return the shards that were then in flight."""
    in_flight: deque[Item] = deque()
    futures: deque[Any] = deque()
    pool = None
    try:
        with _defer_signals():
            pool = _create_pool(task, worker_count)
        while True:
            for shard in islice(shards, 4 * worker_count - len(futures)):
                in_flight.append(shard)
                with _defer_signals():
                    futures.append(pool.submit(_run_task, shard))
            if not futures:
                return in_flight
            result = futures.popleft().result(_SHARD_TIMEOUT_SECONDS)
            yield in_flight.popleft(), result
    except loky.BrokenProcessPool, loky.TimeoutError:
        return in_flight
    finally:
        if pool:
            with _defer_signals():
                pool.shutdown(wait=True, kill_workers=bool(in_flight))


def _create_pool(task: Callable[[Any], Any], worker_count: int) -> Any:
    """Return a pool of forked workers, which start fastest, or else of spawned ones."""
    if _can_fork():
        context = multiprocessing.get_context("fork")
        return loky.ProcessPoolExecutor(
            worker_count, context=context, initializer=_initialize_forked_worker, initargs=(task,)
        )
    _start_resource_trackers()  # this unblocks Ctrl-C, so it must precede the workers
    pickled_task = cloudpickle.dumps(task)  # so that the workers unpickle it in parallel
    return loky.ProcessPoolExecutor(
        worker_count,
        initializer=_initialize_spawned_worker,
        initargs=(pickled_task,),
        env=_WORKER_ENVIRONMENT | {_SAFE_PATH_VARIABLE: "1"},
    )


def _start_resource_trackers() -> None:
    """Start the helper processes of a pool, which take no environment but that of this process."""
    previous_value = os.environ.get(_SAFE_PATH_VARIABLE)
    os.environ[_SAFE_PATH_VARIABLE] = "1"
    try:
        if os.name == "posix":
            resource_tracker.ensure_running()
        loky_resource_tracker.ensure_running()
    finally:
        if previous_value is None:
            os.environ.pop(_SAFE_PATH_VARIABLE, None)
        else:
            os.environ[_SAFE_PATH_VARIABLE] = previous_value


def _can_fork() -> bool:
    """Return whether forking is safe, which needs Linux and a single thread, and is enabled."""
    return (
        sys.platform == "linux"
        and _is_dedicated_process
        and threading.active_count() == 1
        and os.environ.get("ASTVEC_START_METHOD") != "spawn"
    )


@contextmanager
def _defer_signals() -> Iterator[None]:
    """Defer Ctrl-C until the end of the block, since inside loky it would leave locks held.

    A worker that starts meanwhile inherits the blocked signal, so it cannot die half started.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    pending_signals: list[int] = []
    handlers = {
        signal_number: signal.signal(
            signal_number, lambda signal_number, _: pending_signals.append(signal_number)
        )
        for signal_number in (signal.SIGINT, signal.SIGTERM)
        if callable(signal.getsignal(signal_number))
    }
    can_block = hasattr(signal, "pthread_sigmask")
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT]) if can_block else set()
    try:
        yield
    finally:
        if can_block:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        for signal_number, handler in handlers.items():
            signal.signal(signal_number, handler)
        if pending_signals:
            signal.raise_signal(pending_signals[0])


def _initialize_forked_worker(task: Callable[[Shard], Any]) -> None:
    threadpool_limits(1, "blas")
    gc.freeze()  # a collection would copy the parent's memory
    _initialize_worker(task)


def _initialize_spawned_worker(pickled_task: bytes) -> None:
    _initialize_worker(pickle.loads(pickled_task))  # from our own parent process


def _initialize_worker(task: Callable[[Shard], Any]) -> None:
    global _task
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent ends its workers
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, args=(os.getppid(),), daemon=True).start()
    configure_dedicated_process()
    _task = task


def configure_dedicated_process() -> None:
    """Tune garbage collection and allocation for a process that runs nothing but astvec."""
    global _is_dedicated_process
    _is_dedicated_process = True
    gc.set_threshold(1_000_000)  # a run makes many small objects and hardly any cycles
    # Once it has freed a block this large, glibc reuses memory instead of asking the system anew.
    bytes(30 << 20)


def _exit_with_parent(parent_pid: int) -> None:
    # On Windows `getppid` never changes. Elsewhere loky gives a worker no sentinel to wait on.
    if sys.platform == "win32" and (parent := multiprocessing.parent_process()):
        parent.join()
    else:
        while os.getppid() == parent_pid:
            time.sleep(0.5)
    os._exit(1)


def _run_task(shard: Shard) -> Any:
    return _task(shard)
