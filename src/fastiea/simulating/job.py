"""Playing runs of a simulation on this process's threads."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import TypingError, typeof, types
from numba.extending import is_jitted

from fastiea._support import memory
from fastiea._support.aliases import Array
from fastiea._support.runs import Report, play_on_threads
from fastiea._support.threads import default_threads
from fastiea.algorithms.protocol import Algorithm, checked_state
from fastiea.algorithms.rounds import (
    guard_for,
    has_guess,
    has_python_guess,
    raise_fault,
    setup_of,
    stages_of,
)
from fastiea.kernels import control
from fastiea.kernels.compiler.jit import compile_for
from fastiea.kernels.designs.guard import FINE
from fastiea.kernels.steps import loop
from fastiea.kernels.steps.round import BAD_SCORES, Stages
from fastiea.simulating.results import Result
from fastiea.spaces.guard import Guard
from fastiea.spaces.space import Space
from fastiea.users.functions import judge_for
from fastiea.users.protocol import Judge

_LOOP: Any = loop.play_runs


@dataclasses.dataclass(frozen=True)
class Job:
    """All that decides a simulation's runs. It pickles, so any process can play any of them."""

    space: Space
    algorithm: Algorithm
    user: Any
    rounds: int
    target: float | None
    initial: Array
    locks: Array | None
    repeats: bool
    max_step: dict[str, float]
    picks_only: bool
    keep_populations: bool
    key: int

    def empty_result(self, runs: int, judge: Judge) -> Result:
        populations = None
        if self.keep_populations:
            shape = (runs, self.rounds, self.algorithm.size, *self.space.shape)
            populations = memory.empty(shape, np.int64, "keeping the populations")
        best = np.empty((runs, self.rounds))
        picked = np.empty_like(best) if judge.noisy else best
        recommended = np.empty_like(best) if has_guess(self.algorithm) else picked
        return Result(best, populations, picked, self.target, judge.rounding, recommended)

    def new_guard(self) -> Guard:
        guard = guard_for(self.algorithm, self.space, self.initial, self.repeats, self.max_step)
        guard.lock(self.locks)
        if not self.repeats:
            guard.make_room(self.algorithm.size * self.rounds)
        return guard

    def play_part(
        self, first_run: int, runs: int, threads: int | None, report: Report
    ) -> tuple[Result, int]:
        judge = judge_for(self.user, self.space, self.algorithm.size)
        result = self.empty_result(runs, judge)
        return result, self.play(first_run, result, judge, threads, report)

    def play(
        self, first_run: int, result: Result, judge: Judge, threads: int | None, report: Report
    ) -> int:
        """Fill `result`, and give the outcome of any round that was short of fresh designs."""
        algorithm, runs = self.algorithm, len(result.best)
        own = algorithm.start, algorithm.step, algorithm.steer, judge.function
        compiled = all(map(is_jitted, own)) and not has_python_guess(algorithm)
        parallel = compiled and all(map(is_jitted, self.space.rules.values()))
        threads = min(runs, threads or (default_threads() if parallel else 1))
        state = checked_state(algorithm, self.space, self.rounds)
        if self.locks is not None:
            algorithm._heed_locks(state, self.space, self.locks)
        round_bytes = 40 * algorithm.size * math.prod(self.space.shape)
        memory.require(threads * (state.nbytes + judge.data.nbytes + round_bytes), "the states")
        kept = np.empty(0, np.int64) if result.populations is None else result.populations.ravel()
        plan = loop.Plan(
            key=self.key,
            first_run=first_run,
            grain=min(16, runs // (64 * threads) + 1),
            target=math.inf if self.target is None else result.least_reaching(self.target),
            picks_only=self.picks_only,
            ties_are_same=algorithm._learns_from_all,
            fresh_state=state,
            control=np.zeros(control.CONTROL_SIZE, np.int64),
            best=result.best,
            picked=result.picked if judge.noisy else np.empty((0, 0)),
            recommended=result.recommended if has_guess(algorithm) else np.empty((0, 0)),
            populations=kept,
        )
        workers = [self._worker(plan, judge, compiled) for _ in range(threads)]
        play_on_threads(workers, plan.control, runs, report, compiled)
        return int(plan.control[control.SHORTAGE])

    def _worker(self, plan: loop.Plan, judge: Judge, compiled: bool) -> Callable[[], None]:
        guard, size = self.new_guard(), self.algorithm.size
        workspace = loop.Workspace(
            state=memory.aligned_like(plan.fresh_state),
            shown=np.empty((size, *self.space.shape), np.int64),
            answered=np.empty((size, *self.space.shape), np.int64),
            picks=np.empty(self.algorithm.picks, np.int64),
            scores=np.empty(size),
            utilities=np.empty(size),
            tied=np.empty(size, np.int64),
            user_data=judge.data.copy(),
            guidance=guard.guidance(),
        )
        stages = stages_of(self.algorithm, guard, compiled)
        data = setup_of(self.algorithm, guard, self.initial.copy()), plan, workspace
        play = _compiled_loop(stages, judge.function, data) if compiled else _LOOP.py_func

        def work() -> None:
            outcome, run, round_ = play(stages, judge.function, *data)
            where = f"in round {round_} of run {run}"
            if outcome == BAD_SCORES:
                raise ValueError(f"the user's scores are NaN or infinite {where}")
            if outcome != FINE:
                raise_fault(outcome, self.algorithm, guard, where)

        return work


_loops: dict[tuple[Any, ...], Callable[..., Any]] = {}


def _compiled_loop(stages: Stages, judge: Any, data: tuple[Any, ...]) -> Callable[..., Any]:
    """The one compiled loop, which reaches every stage and user through function pointers."""
    if (key := (*stages, judge)) not in _loops:
        step = loop.STEP_WITH_KINDS if data[0].step_extras else loop.STEP
        signatures = loop.START, step, loop.STEER, loop.GUARD_STAGE, loop.GUESS, loop.JUDGE
        for name, function, signature in zip(
            (*Stages._fields, "user"), key, signatures, strict=True
        ):
            try:
                compile_for(function, signature)
            except (TypingError, TypeError) as error:
                raise TypeError(
                    f"the algorithm's {name} does not compile: it must take the protocol's "
                    "arguments, overwrite shown in place, and return None; Numba's reason is above"
                ) from error
        *pointers, user = map(types.FunctionType, signatures)
        _loops[key] = _LOOP.compile((types.NamedTuple(pointers, Stages), user, *map(typeof, data)))
    return _loops[key]
