"""Running a kernel over a range in short chunks, on several threads where that pays.

Kernels release the GIL and run on a plain thread pool. Unlike Numba's parallel back ends, that
survives fork and concurrent callers; and between chunks, Ctrl-C gets through.
"""

import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numba

from fastiea._support import checks

MAX_THREADS = 1024
_WORTH_A_THREAD_NS = 150_000
_POLL_SECONDS = 0.1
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
    if type(threads) is int and 1 <= threads <= MAX_THREADS:  # small calls feel every check
        return threads
    return checks.integer("threads", threads, 1, MAX_THREADS)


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
            while not ended.wait(_POLL_SECONDS):
                poll()
        finally:
            cancel()

    running: list[Future[None]] = []
    try:
        if here:
            running.append(_pool.submit(keep_polling))
            tasks[0]()
            return
        for task in tasks:
            running.append(_pool.submit(task))
        while True:
            done, pending = wait(running, _POLL_SECONDS, FIRST_EXCEPTION)
            for future in done:
                future.result()
            if not pending:
                return
            poll()
    finally:
        ended.set()
        cancel()
        wait(running)
