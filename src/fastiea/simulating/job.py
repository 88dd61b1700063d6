"""Playing runs of a simulation on this process's threads."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import TypingError, types
from numba.extending import is_jitted

from fastiea._support import memory
from fastiea._support.aliases import Array
from fastiea._support.runs import Report, play_on_threads
from fastiea._support.threads import default_threads
from fastiea.algorithms import is_built_in
from fastiea.algorithms.protocol import (
    Algorithm,
    bad_designs,
    checked_state,
    in_place,
    last_alleles,
)
from fastiea.kernels import control
from fastiea.kernels.compiler.jit import compile_for
from fastiea.kernels.steps import loop
from fastiea.rng import Rng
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
        return Result(best, populations, picked, self.target, judge.rounding)

    def new_guard(self) -> Guard:
        size = self.algorithm.size
        guard = Guard(self.space, size, self.repeats, 0 if self.repeats else size * self.rounds)
        guard.lock(self.locks)
        return guard

    def play_part(
        self, first_run: int, runs: int, threads: int | None, report: Report
    ) -> tuple[Result, bool]:
        judge = judge_for(self.user, self.space, self.algorithm.size)
        result = self.empty_result(runs, judge)
        return result, self.play(first_run, result, judge, threads, report)

    def play(
        self,
        first_run: int,
        result: Result,
        judge: Judge,
        threads: int | None,
        report: Report,
    ) -> bool:
        """Fill `result`, and say whether any run ran out of fresh designs."""
        algorithm, runs = self.algorithm, len(result.best)
        parts: Any = (algorithm.start, algorithm.step, algorithm.steer, judge.function)
        compiled = all(map(is_jitted, parts))
        parallel = compiled and (self.space.allowed is None or is_jitted(self.space.allowed))
        threads = min(runs, threads or (default_threads() if parallel else 1))
        guards = [self.new_guard() for _ in range(threads)]
        trusted = is_built_in(algorithm)
        plan = loop.Plan(
            key=self.key,
            first_run=first_run,
            grain=min(16, runs // (64 * threads) + 1),
            target=math.inf if self.target is None else result.least_reaching(self.target),
            steered=algorithm.steer is not loop.keep_round,
            guarded=guards[0].active,
            picks_only=self.picks_only,
            alleles=self.space.alleles,
            limits=np.empty(0, np.int64) if trusted else last_alleles(algorithm, self.space),
            initial=self.initial.copy(),
            fresh_state=checked_state(algorithm, self.space, self.rounds),
            control=np.zeros(control.CONTROL_SIZE, np.int64),
            best=result.best,
            picked=result.picked if judge.noisy else np.empty((0, 0)),
            populations=np.empty(0, np.int64)
            if result.populations is None
            else result.populations.ravel(),
        )
        memory.require(
            threads
            * (
                plan.fresh_state.nbytes
                + judge.data.nbytes
                + 8 * algorithm.size * math.prod(self.space.shape)
            ),
            "the threads' states",
        )
        play_runs = _compiled_loop(*parts) if compiled else _LOOP.py_func
        if not compiled:
            parts = (*map(in_place, parts[:3]), judge.function)

        def work(guard: Guard) -> None:
            fault, run, round_ = play_runs(*parts, plan, self._new_desk(plan, judge, guard))
            if fault == loop.NO_DESIGNS:
                guard.give_up()
            if fault == loop.BAD_DESIGNS:
                raise bad_designs(algorithm, f"in round {round_} of run {run}")
            if fault == loop.BAD_SCORES:
                raise ValueError(
                    f"the user's scores are NaN or infinite in round {round_} of run {run}"
                )

        workers: Any = [functools.partial(work, guard) for guard in guards]
        play_on_threads(workers, plan.control, runs, report, compiled)
        return bool(plan.control[control.RAN_OUT])

    def _new_desk(self, plan: loop.Plan, judge: Judge, guard: Guard) -> loop.Desk:
        size = self.algorithm.size
        return loop.Desk(
            state=memory.aligned_like(plan.fresh_state),
            alleles=plan.alleles.copy(),
            shown=np.empty((size, *self.space.shape), np.int64),
            picks=np.empty(self.algorithm.picks, np.int64),
            scores=np.empty(size),
            utilities=np.empty(size),
            tied=np.empty(size, np.int64),
            user_data=judge.data.copy(),
            guidance=guard.guidance(),
            guarding=guard.arrays,
            rng=Rng(),
        )


@functools.lru_cache(maxsize=64)
def _compiled_loop(*parts: Any) -> Callable[..., Any]:
    """The one compiled loop, which reaches every algorithm and user through function pointers."""
    signatures = (loop.START, loop.STEP, loop.STEER, loop.JUDGE)
    for name, part, signature in zip(
        ("start", "step", "steer", "user"), parts, signatures, strict=True
    ):
        try:
            compile_for(part, signature)
        except (TypingError, TypeError) as error:
            raise TypeError(
                f"the algorithm's {name} does not compile: it must take the protocol's arguments, "
                "overwrite shown in place, and return None; Numba's reason is above"
            ) from error
    return _LOOP.compile((*map(types.FunctionType, signatures), loop.PLAN, loop.DESK))
