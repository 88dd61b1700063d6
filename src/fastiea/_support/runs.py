"""Sharing independent runs among threads, or among an executor's workers."""

import concurrent.futures as futures
import uuid
import warnings
from collections.abc import Callable
from typing import Any, Protocol

from fastiea._support.aliases import Array
from fastiea._support.threads import POLL_SECONDS, supervise
from fastiea.kernels.control import CANCELLED, NEXT_RUN

Report = Callable[[int], None]
"""A callback that is periodically given the number of finished runs. It may raise to stop them."""

_TASKS = 128  # the most tasks that one job submits to an executor
_abandoned: set[uuid.UUID] = set()  # work whose tasks, if they run in this process, should stop


class Playable(Protocol):
    """A job that fully determines its runs. It pickles, so any process can play any of them."""

    def play_part(self, first_run: int, runs: int, threads: int | None, report: Report) -> Any:
        """The results of these runs."""


def play_on_threads(
    workers: list[Callable[[], None]], control: Array, runs: int, report: Report, compiled: bool
) -> None:
    """Run workers that claim runs from `control`. A lone uncompiled one stays on this thread."""
    supervise(
        workers,
        poll=lambda: report(min(max(int(control[NEXT_RUN]) - len(workers), 0), runs)),
        cancel=lambda: control.put(CANCELLED, 1),
        here=not compiled and len(workers) == 1,
    )


def play_on_executor(
    executor: futures.Executor,
    job: Playable,
    runs: int,
    threads: int | None,
    collect: Callable[[slice, Any], None],
    report: Report,
) -> None:
    """Hand `collect` the runs and the results of each part, as it ends."""
    name = uuid.uuid4()
    step = -(-runs // _TASKS)
    done = 0
    unplayed = {first: min(step, runs - first) for first in range(0, runs, step)}

    def deliver(first: int, part: Any) -> None:
        nonlocal done
        count = unplayed.pop(first)
        collect(slice(first, first + count), part)
        report(done := done + count)

    tasks: dict[futures.Future[Any], int] = {}
    try:
        for first, count in unplayed.items():
            tasks[executor.submit(_play_task, name, job, first, count, threads)] = first
        while tasks:  # some libraries, such as Polars, keep Ctrl-C from ending an endless wait
            for task in futures.wait(tasks, POLL_SECONDS, futures.FIRST_COMPLETED).done:
                deliver(tasks.pop(task), task.result())
    except futures.BrokenExecutor as error:
        # A process pool that loses a worker takes no more work, but any run can be played anywhere.
        message = f"the executor broke ({error}); playing the remaining runs in this process"
        warnings.warn(message, stacklevel=3)
        for first, count in list(unplayed.items()):
            deliver(first, _play_task(name, job, first, count, threads))
    finally:
        if unplayed:  # Ctrl-C may even have come between starting a task and noting it
            _abandoned.add(name)
        for task in tasks:
            task.cancel()


def _play_task(name: uuid.UUID, job: Playable, first: int, count: int, threads: int | None) -> Any:
    def stop_if_abandoned(done: int) -> None:
        if name in _abandoned:
            raise futures.CancelledError

    return job.play_part(first, count, threads or 1, stop_if_abandoned)
