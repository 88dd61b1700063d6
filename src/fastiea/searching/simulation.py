"""Many searches at once, with a simulated user."""

import concurrent.futures as futures
import dataclasses
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike

from fastiea._support import checks, memory
from fastiea._support.aliases import Array
from fastiea._support.progress import progress_bar
from fastiea._support.threads import checked_executor, checked_threads
from fastiea.algorithms.protocol import (
    Algorithm,
    check_algorithm,
    require_a_choice,
)
from fastiea.kernels.random.splitmix import next_key
from fastiea.rng import Seed, state_of
from fastiea.searching.job import Job, abandoned
from fastiea.searching.results import Result
from fastiea.spaces.guard import RAN_OUT
from fastiea.spaces.space import Space, checked_designs, with_locks
from fastiea.users.functions import judge_for

_TASKS = 128  # at most, on an executor


def simulate(
    space: Space,
    algorithm: Algorithm,
    user: Any,
    *,
    runs: int = 1000,
    rounds: int = 50,
    seed: Seed = None,
    target: float | None = None,
    initial: ArrayLike | None = None,
    locks: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
    repeats: bool = True,
    answers: Literal["scores", "picks"] = "scores",
    keep_populations: bool = False,
    threads: int | None = None,
    executor: futures.Executor | None = None,
    progress: bool = True,
) -> Result:
    """Play `runs` independent searches of `rounds` rounds, in which `user` makes the picks.

    Run k depends on the seed and k alone: not on `runs`, `threads` or `executor`. A run that
    reaches `target` stops, and carries that round on. `initial` designs open every first round.
    `locks` hold throughout: a dict of labels for all chromosomes, or a list with one for each.
    `answers` says what the algorithm is told, as by `Search.tell`.
    `threads` defaults to all cores for compiled code, and to one for Python or on an executor.
    """
    runs, rounds = checks.integer("runs", runs), checks.integer("rounds", rounds)
    target = None if target is None else checks.number("target", target)
    threads = checked_threads(threads)
    executor = checked_executor(executor)
    check_algorithm(algorithm, space)
    judge = judge_for(user, space, algorithm.size)
    size = 8 * (1 + judge.noisy) * runs * rounds
    memory.require(size, f"the results of {runs:,} runs of {rounds:,} rounds")
    require_a_choice(algorithm)
    designs = checked_designs("initial", space, initial, algorithm.size)
    keep = checks.flag("keep_populations", keep_populations)
    if not (isinstance(answers, str) and answers in ("scores", "picks")):
        raise ValueError(f'answers must be "scores" or "picks", not {answers!r}')
    steering = _checked_locks(space, locks), checks.flag("repeats", repeats), answers == "picks"
    job = Job(space, algorithm, user, rounds, target, designs, *steering, keep, key=0)
    if len(designs):
        job.new_guard().require("initial", designs)
    result = job.empty_result(runs, judge)
    job = dataclasses.replace(job, key=next_key(state_of(seed)))
    with progress_bar(runs, type(algorithm).__name__, "run", progress) as report:
        if executor is None:
            ran_out = job.play(0, result, judge, threads, report)
        else:
            ran_out = _play_on(executor, job, result, threads, report)
    if ran_out:
        warnings.warn(f"in some runs, {RAN_OUT}", stacklevel=2)
    return result


def _checked_locks(space: Space, locks: Any) -> Array | None:
    if locks is None or isinstance(locks, Mapping):
        return with_locks(space, None, locks, None) if locks else None
    each, combined = checks.several("locks", locks), None
    if len(each) != space.chromosomes:
        raise ValueError(
            f"a list of locks must have a dict for each of {space.chromosomes} chromosomes"
        )
    for chromosome, labels in enumerate(each):
        if checks.instance("each of locks", labels, Mapping):
            combined = with_locks(space, combined, labels, chromosome)
    return combined


def _play_on(
    executor: futures.Executor,
    job: Job,
    result: Result,
    threads: int | None,
    report: Callable[[int], None],
) -> bool:
    runs, done, ran_out = len(result.best), 0, False
    step = -(-runs // _TASKS)
    unplayed = {first: min(step, runs - first) for first in range(0, runs, step)}

    def collect(first: int, played: tuple[Result, bool]) -> None:
        nonlocal done, ran_out
        part, ran_out = played[0], ran_out or played[1]
        rows = slice(first, first + unplayed.pop(first))
        result.best[rows], result.picked[rows] = part.best, part.picked
        if result.populations is not None:
            result.populations[rows] = part.populations
        done += len(part.best)
        report(done)

    tasks: dict[futures.Future[tuple[Result, bool]], int] = {}
    try:
        for first, count in unplayed.items():
            tasks[executor.submit(job.play_task, first, count, threads)] = first
        for task in futures.as_completed(tasks):
            collect(tasks.pop(task), task.result())
    except futures.BrokenExecutor as error:
        # A process pool that loses a worker takes no more work, but any run can be played anywhere.
        message = f"the executor broke ({error}); playing the remaining runs in this process"
        warnings.warn(message, stacklevel=3)
        for first, count in list(unplayed.items()):
            collect(first, job.play_task(first, count, threads))
    finally:
        if [task for task in tasks if not (task.cancel() or task.done())]:
            abandoned.add(job.name)
    return ran_out
