"""Running a kernel over a range in short chunks, on several threads where that pays.

Long kernels release the GIL and run on a plain thread pool. Unlike Numba's parallel back ends, that
survives fork and concurrent callers; and between chunks, Ctrl-C gets through.
"""

import contextlib
import functools
import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, Executor, Future, wait
from typing import Any

import numba

from fastiea._support import checks
from fastiea._support.cgroups import cpu_quotas

MAX_THREADS = 1024
_WORTH_A_THREAD_NS = 150_000
POLL_SECONDS = 0.1
_CHUNK_NS = 20_000_000
_CHUNKS_PER_THREAD = 4  # so that a thread on a busy core holds nobody up


@functools.cache
def _pool() -> Executor:
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(MAX_THREADS, "fastiea")  # threads start on demand


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def _submit(task: Callable[[], None]) -> Future[None]:
    if threading.main_thread().is_alive():
        with contextlib.suppress(RuntimeError):
            return _pool().submit(task)
    # Pools close at the main script's last line, while other threads may still have work.
    future: Future[None] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                task()
            except BaseException as error:
                future.set_exception(error)
            else:
                future.set_result(None)

    threading.Thread(target=run).start()
    return future


def checked_threads(threads: int | None) -> int | None:
    """A number of threads, or None for `default_threads`."""
    if threads is None or (type(threads) is int and 1 <= threads <= MAX_THREADS):
        return threads  # a fast path, since the full check would slow small calls
    return checks.integer("threads", threads, 1, MAX_THREADS)


def default_threads() -> int:
    """The cores that both Numba's settings and any CPU quota allow."""
    try:
        numba.threading_layer()
    except ValueError:  # no count is set, and asking would start a fork-unsafe threading layer
        allowed = numba.config.NUMBA_NUM_THREADS
    else:
        allowed = numba.get_num_threads()
    return min(allowed, MAX_THREADS, *cpu_quotas())


def run_chunks[T](
    kernel: Callable[..., T], args: tuple[Any, ...], units: int, unit_ns: float, threads: int | None
) -> list[T]:
    """Call `kernel(*args, start, stop)` over range(units), given a unit's rough cost.

    One thread takes the chunks in order. The results come back in no particular order.
    """
    if units * unit_ns < 2 * _WORTH_A_THREAD_NS:
        return [kernel(*args, 0, units)]
    threads = min(threads or default_threads(), units, int(units * unit_ns / _WORTH_A_THREAD_NS))
    step = max(1, int(_CHUNK_NS / unit_ns))
    if threads > 1:
        step = min(step, -(-units // (threads * _CHUNKS_PER_THREAD)))
    starts = deque(range(0, units, step))
    results = []

    def work() -> None:
        try:
            while True:
                try:
                    start = starts.popleft()
                except IndexError:
                    return
                results.append(kernel(*args, start, min(start + step, units)))
        finally:
            starts.clear()  # after an error or Ctrl-C, the other threads stop too

    helpers = [_submit(work) for _ in range(threads - 1)]
    try:
        work()
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        if started:
            wait(started)  # nothing writes to `out` once this call has ended
    for helper in started:
        helper.result()
    return results


def supervise(
    tasks: list[Callable[[], None]],
    poll: Callable[[], None],
    cancel: Callable[[], None],
    here: bool,
) -> None:
    """Run long tasks on threads of their own, calling `poll` now and then until all end.

    After Ctrl-C, or an error in a task or in `poll`, `cancel` must make the tasks return soon.
    With `here`, the one task runs on the calling thread, and `poll` on another.
    """
    ended = threading.Event()

    def keep_polling() -> None:
        try:
            while not ended.wait(POLL_SECONDS):
                poll()
        finally:
            cancel()

    running: list[Future[None]] = []
    try:
        if here:
            running.append(_submit(keep_polling))
            tasks[0]()
            return
        for task in tasks:
            running.append(_submit(task))
        while True:
            done, pending = wait(running, POLL_SECONDS, FIRST_EXCEPTION)
            for future in done:
                future.result()
            if not pending:
                return
            poll()
    finally:
        ended.set()
        cancel()
        wait(running)


def checked_executor(executor: Any) -> Any:
    """A `concurrent.futures` executor or None. A Dask client is replaced by its executor."""
    if hasattr(executor, "get_executor"):
        executor = executor.get_executor()
    if executor is not None and not hasattr(executor, "submit"):
        raise TypeError(f"executor must be a concurrent.futures executor, not {executor!r}")
    return executor
