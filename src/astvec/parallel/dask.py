"""Ordered maps on a Dask cluster, in bounded memory."""

import logging
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from itertools import chain, islice
from typing import Any

lazy from distributed import KilledWorker

from astvec.errors import AstvecError, require_extra
from astvec.parallel.pool import CRASH_MESSAGE, Shard
from astvec.utils.messages import logger

BATCH_BYTES = 2 << 20
_CONNECT_TIMEOUT_SECONDS = 10
_WORKER_TIMEOUT_SECONDS = 120  # an adaptive cluster starts workers within this time
_POLL_INTERVAL_SECONDS = 1


class _Opaque:
    """A wrapper that keeps Dask from searching its content for tasks."""

    def __init__(self, content: Any) -> None:
        self.content = content


class Cluster:
    """A connection to a Dask scheduler. `connect_cluster` creates one."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._logged_errors: set[type] = set()
        with self._translate_connection_errors():
            if not client.run_on_scheduler(find_spec, "astvec"):
                raise AstvecError(f"the scheduler at {address} lacks astvec; install it there")
            self._check_workers()

    def count_threads(self) -> int:
        """Return the number of threads of all workers."""
        with self._translate_connection_errors():
            return sum(self._client.nthreads().values())

    def map_items[Item, Result](
        self, task: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Result | None]]:
        """Yield each item with `task(item)`.

        The result is None if the task kept crashing workers, or raised `OSError`, as it does on a
        worker that cannot access a file. The caller must then process that item in another way.
        """
        for item, result in self._map_tasks(partial(_return_os_error, task), items):
            if not isinstance(result, OSError):
                yield item, result
                continue
            if type(result) not in self._logged_errors:
                self._logged_errors.add(type(result))
                logger.warning(
                    "a worker raised %s: %s; this process transfers the data instead",
                    type(result).__name__,
                    result,
                )
            yield item, None

    def map_batches[Result](
        self, task: Callable[[Shard], Result], batches: Iterable[Shard]
    ) -> Iterator[list[tuple[Shard, Result]]]:
        """Send each batch to a worker, and yield `[(batch, task(batch))]`.

        A batch that keeps crashing workers is bisected and yielded in parts, of which the entry
        that caused it is one, with a skip reason.
        """
        for batch, result in self._map_tasks(task, batches):
            if result is not None:
                yield [(batch, result)]
            elif len(batch) == 1:
                skipped = [batch[0]._replace(skip_reason=CRASH_MESSAGE)]
                yield [(skipped, task(skipped))]
            else:
                halves = batch[: len(batch) // 2], batch[len(batch) // 2 :]
                # One at a time, so that a crash is never attributed to the other half.
                yield [*parts for half in halves for parts in self.map_batches(task, [half])]

    def _map_tasks[Item, Result](
        self, task: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Result | None]]:
        """Yield each item with `task(item)`, or with None if it kept crashing workers."""
        items = iter(items)
        if not (first_items := list(islice(items, 1))):
            return
        items = chain(first_items, items)
        # As a task's result, unlike scattered data, it outlives the workers that hold it.
        remote_task = self._submit(_return_task, _Opaque(task))
        in_flight: deque[tuple[Item, Any]] = deque()
        while True:
            free_slots = 3 * max(1, self.count_threads()) - len(in_flight)
            in_flight += [
                (item, self._submit(_run_task, remote_task, _Opaque(item)))
                for item in islice(items, max(0, free_slots))
            ]
            if not in_flight:
                return
            item, future = in_flight.popleft()
            result = None
            with suppress(KilledWorker):
                result = self._wait_for_result(future)
            yield item, result

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with self._translate_connection_errors():
            return self._client.submit(function, *arguments, pure=False)

    def _wait_for_result(self, future: Any) -> Any:
        deadline = None
        while True:
            with self._translate_connection_errors(), suppress(TimeoutError):
                return future.result(_POLL_INTERVAL_SECONDS)
            if self.count_threads():
                if deadline:
                    self._check_workers()
                deadline = None
            elif deadline is None:
                logger.warning("the scheduler at %s has no workers; waiting for one", self._address)
                deadline = time.monotonic() + _WORKER_TIMEOUT_SECONDS
            elif time.monotonic() > deadline:
                raise AstvecError(
                    f"no worker joined {self._address} in {_WORKER_TIMEOUT_SECONDS} seconds"
                )

    def _check_workers(self) -> None:
        module_specs = self._client.run(find_spec, "astvec", on_error="ignore")
        for worker, module_spec in module_specs.items():
            if not module_spec:
                raise AstvecError(f"the worker at {worker} lacks astvec; install it there")

    @contextmanager
    def _translate_connection_errors(self) -> Iterator[None]:
        try:
            yield
        except AstvecError:
            raise
        except Exception as error:
            if isinstance(error, OSError | CancelledError) or self._client.status != "running":
                raise AstvecError(f"lost the scheduler at {self._address}") from None
            raise


@contextmanager
def connect_cluster(address: str) -> Iterator[Cluster]:
    """Yield the cluster whose scheduler is at `address`. On exit, pending tasks are cancelled."""
    with require_extra("dask", "--scheduler"):
        from distributed import Client

    # Dask would log tracebacks of errors that are reported here in one line.
    dask_logger = logging.getLogger("distributed")
    level = dask_logger.level
    dask_logger.setLevel(logging.CRITICAL + 1)
    try:
        try:
            client = Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise AstvecError(f"cannot reach a scheduler at {address}: {error}") from None
        with client, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            yield Cluster(client, address)
    finally:
        dask_logger.setLevel(level)


def _return_task(task: _Opaque) -> _Opaque:
    return task


def _run_task(task: _Opaque, item: _Opaque) -> Any:
    return task.content(item.content)


def _return_os_error[Item, Result](task: Callable[[Item], Result], item: Item) -> Result | OSError:
    """Return `task(item)` or its `OSError`, which if raised would look like a lost connection."""
    try:
        return task(item)
    except OSError as error:
        return error
