"""Running a kernel over a range in short chunks, on several threads where that pays.

Kernels release the GIL and run on a plain thread pool. Unlike Numba's parallel back ends, that
survives fork and concurrent callers; and between chunks, Ctrl-C gets through.
"""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numba

from fastiea import _checks

MAX_THREADS = 1024
_WORTH_A_THREAD_NS = 150_000
_CHUNK_NS = 20_000_000
_CHUNKS_PER_THREAD = 4  # so that a thread on a busy core holds nobody up

T = TypeVar("T")


def _new_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(MAX_THREADS, "fastiea")  # threads start on demand


_pool: ThreadPoolExecutor
_new_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_pool)


def thread_count(threads: int | None) -> int:
    """`threads` checked; None means every core that Numba may use."""
    if threads is None:
        return numba.config.NUMBA_NUM_THREADS
    return _checks.integer("threads", threads, 1, MAX_THREADS)


def run_chunks(
    kernel: Callable[..., T], args: tuple[Any, ...], units: int, unit_ns: float, threads: int
) -> list[T]:
    """Call `kernel(*args, start, stop)` over range(units), given a unit's rough cost.

    One thread takes the chunks in order. The results come back in no particular order.
    """
    if units * unit_ns < 2 * _WORTH_A_THREAD_NS:
        return [kernel(*args, 0, units)]
    threads = min(threads, units, int(units * unit_ns / _WORTH_A_THREAD_NS))
    step = max(1, int(_CHUNK_NS / unit_ns))
    if threads > 1:
        step = min(step, -(-units // (threads * _CHUNKS_PER_THREAD)))
    starts, results = deque(range(0, units, step)), []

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

    helpers = [_pool.submit(work) for _ in range(threads - 1)]
    try:
        work()
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        if started:
            wait(started)  # nothing writes to `out` once this call has ended
    for helper in started:
        helper.result()
    return results
