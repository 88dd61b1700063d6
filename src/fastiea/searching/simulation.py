"""Many searches at once, with a simulated user."""

import concurrent.futures as futures
import dataclasses
import functools
import math
import uuid
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import TypingError, types
from numba.extending import is_jitted
from numpy.typing import ArrayLike

from fastiea._support import checks, memory
from fastiea._support.aliases import Array
from fastiea._support.progress import progress_bar
from fastiea._support.threads import checked_executor, checked_threads, default_threads, supervise
from fastiea.algorithms import BUILT_IN
from fastiea.algorithms.protocol import (
    Algorithm,
    bad_designs,
    checked_state,
    in_place,
    require_a_choice,
)
from fastiea.kernels.compiler.jit import compile_for
from fastiea.kernels.random.splitmix import next_key
from fastiea.kernels.steps import loop
from fastiea.rng import Rng, Seed, state_of
from fastiea.searching.results import Result
from fastiea.spaces.space import Space, checked_designs
from fastiea.users.functions import judge_for
from fastiea.users.tables import Judge

_LOOP: Any = loop.play_runs
_abandoned: set[uuid.UUID] = set()  # jobs whose tasks, if they run in this process, should stop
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
    keep_populations: bool = False,
    threads: int | None = None,
    executor: futures.Executor | None = None,
    progress: bool = True,
) -> Result:
    """Play `runs` independent searches of `rounds` rounds, in which `user` makes the picks.

    Run k depends on the seed and k alone: not on `runs`, `threads` or `executor`. A run that
    reaches `target` stops, and carries that round on. `initial` designs open every first round.
    `threads` defaults to all cores for compiled code, and to one for Python or on an executor.
    """
    runs, rounds = checks.integer("runs", runs), checks.integer("rounds", rounds)
    target = None if target is None else checks.number("target", target)
    threads = checked_threads(threads)
    executor = checked_executor(executor)
    judge = judge_for(user, checks.instance("space", space, Space))
    size = 8 * (1 + judge.noisy) * runs * rounds
    memory.require(size, f"the results of {runs:,} runs of {rounds:,} rounds")
    checked_state(algorithm, space, rounds)
    require_a_choice(algorithm)
    designs = checked_designs("initial", space, initial, algorithm.size)
    keep = checks.flag("keep_populations", keep_populations)
    job = _Job(space, algorithm, user, rounds, target, designs, keep, key=0)
    result = job.empty_result(runs, judge)
    job = dataclasses.replace(job, key=next_key(state_of(seed)))
    with progress_bar(runs, type(algorithm).__name__, "run", progress) as report:
        if executor is None:
            job.play(0, result, judge, threads, report)
        else:
            _play_on(executor, job, result, threads, report)
    return result


@dataclasses.dataclass(frozen=True)
class _Job:
    """All that decides a simulation's runs. It pickles, so any process can play any of them."""

    space: Space
    algorithm: Algorithm
    user: Any
    rounds: int
    target: float | None
    initial: Array
    keep_populations: bool
    key: int
    name: uuid.UUID = dataclasses.field(default_factory=uuid.uuid4)

    def empty_result(self, runs: int, judge: Judge) -> Result:
        populations = None
        if self.keep_populations:
            shape = (runs, self.rounds, self.algorithm.size, *self.space.shape)
            populations = memory.empty(shape, np.int64, "keeping the populations")
        best = np.empty((runs, self.rounds))
        picked = np.empty_like(best) if judge.noisy else best
        return Result(best, populations, picked, self.target, judge.rounding)

    def play_task(self, first_run: int, runs: int, threads: int | None) -> Result:
        judge = judge_for(self.user, self.space)
        result = self.empty_result(runs, judge)

        def stop_if_abandoned(done: int) -> None:
            if self.name in _abandoned:
                raise futures.CancelledError

        self.play(first_run, result, judge, threads or 1, stop_if_abandoned)
        return result

    def play(
        self,
        first_run: int,
        result: Result,
        judge: Judge,
        threads: int | None,
        report: Callable[[int], None],
    ) -> None:
        algorithm, runs = self.algorithm, len(result.best)
        parts = (algorithm.start, algorithm.step, judge.function)
        compiled = all(map(is_jitted, parts))
        threads = min(runs, threads or (default_threads() if compiled else 1))
        trusted = type(algorithm) in BUILT_IN.values()
        plan = loop.Plan(
            key=self.key,
            first_run=first_run,
            grain=min(16, runs // (64 * threads) + 1),
            target=math.inf if self.target is None else result.least_reaching(self.target),
            alleles=self.space.alleles,
            limits=np.tile(
                self.space.alleles, 0 if trusted else algorithm.size * self.space.chromosomes
            ),
            initial=self.initial.copy(),
            fresh_state=checked_state(algorithm, self.space, self.rounds),
            user_data=judge.data.copy(),
            control=np.zeros(loop.CONTROL_SIZE, np.int64),
            best=result.best,
            picked=result.picked if judge.noisy else np.empty((0, 0)),
            populations=np.empty(0, np.int64)
            if result.populations is None
            else result.populations.ravel(),
        )
        memory.require(
            threads * (plan.fresh_state.nbytes + 8 * algorithm.size * math.prod(self.space.shape)),
            "the threads' states",
        )
        desks = [self._new_desk(plan) for _ in range(threads)]
        play_runs = _compiled_loop(*parts) if compiled else _LOOP.py_func
        if not compiled:
            parts = (in_place(algorithm.start), in_place(algorithm.step), judge.function)

        def work(desk: loop.Desk) -> None:
            fault, run, round_ = play_runs(*parts, plan, desk)
            if fault == loop.BAD_DESIGNS:
                raise bad_designs(algorithm, f"in round {round_} of run {run}")
            if fault == loop.BAD_SCORES:
                raise ValueError(
                    f"the user's scores are NaN or infinite in round {round_} of run {run}"
                )

        supervise(
            [functools.partial(work, desk) for desk in desks],
            poll=lambda: report(min(max(int(plan.control[loop.NEXT_RUN]) - threads, 0), runs)),
            cancel=lambda: plan.control.put(loop.CANCELLED, 1),
            here=not compiled and threads == 1,
        )

    def _new_desk(self, plan: loop.Plan) -> loop.Desk:
        size = self.algorithm.size
        return loop.Desk(
            state=np.empty_like(plan.fresh_state),
            alleles=plan.alleles.copy(),
            shown=np.empty((size, *self.space.shape), np.int64),
            picks=np.empty(self.algorithm.picks, np.int64),
            scores=np.empty(size),
            utilities=np.empty(size),
            tied=np.empty(size, np.int64),
            rng=Rng(),
        )


@functools.lru_cache(maxsize=64)
def _compiled_loop(*parts: Any) -> Callable[..., Any]:
    """The one compiled loop, which reaches every algorithm and user through function pointers."""
    signatures = (loop.START, loop.STEP, loop.JUDGE)
    for name, part, signature in zip(("start", "step", "user"), parts, signatures, strict=True):
        try:
            compile_for(part, signature)
        except (TypingError, TypeError) as error:
            raise TypeError(
                f"the algorithm's {name} does not compile: it must take the protocol's arguments, "
                "overwrite shown in place, and return None; Numba's reason is above"
            ) from error
    return _LOOP.compile((*map(types.FunctionType, signatures), loop.PLAN, loop.DESK))


def _play_on(
    executor: futures.Executor,
    job: _Job,
    result: Result,
    threads: int | None,
    report: Callable[[int], None],
) -> None:
    runs, done = len(result.best), 0
    step = -(-runs // _TASKS)
    unplayed = {first: min(step, runs - first) for first in range(0, runs, step)}

    def collect(first: int, part: Result) -> None:
        nonlocal done
        rows = slice(first, first + unplayed.pop(first))
        result.best[rows], result.picked[rows] = part.best, part.picked
        if result.populations is not None:
            result.populations[rows] = part.populations
        done += len(part.best)
        report(done)

    tasks: dict[futures.Future[Result], int] = {}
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
            _abandoned.add(job.name)
