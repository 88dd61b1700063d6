"""Many searches at once, with a simulated user."""

import concurrent.futures as futures
import dataclasses
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from fastiea._support import checks, memory
from fastiea._support.aliases import Array
from fastiea._support.progress import progress_bar
from fastiea._support.runs import play_on_executor
from fastiea._support.threads import checked_executor, checked_threads
from fastiea.algorithms.protocol import (
    Algorithm,
    check_algorithm,
    require_a_choice,
)
from fastiea.algorithms.rounds import has_guess
from fastiea.kernels.random.splitmix import next_key
from fastiea.rng import Seed, state_of
from fastiea.simulating.job import Job
from fastiea.simulating.results import Result
from fastiea.spaces.designs import Designs, checked_max_step, given_designs, with_locks
from fastiea.spaces.guard import SHORTAGES
from fastiea.spaces.space import Space
from fastiea.users.functions import judge_for


def simulate(
    space: Space,
    algorithm: Algorithm,
    user: Any,
    *,
    runs: int = 1000,
    rounds: int = 50,
    seed: Seed = None,
    target: float | None = None,
    initial: Designs | None = None,
    locks: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
    repeats: bool = True,
    max_step: Mapping[str, float] | None = None,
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
    `repeats` and `max_step` are as for `Search`. `answers` says what the algorithm is told, as by
    `Search.tell`.
    `threads` defaults to all cores for compiled code, and to one for Python or on an executor.

    >>> import fastiea as fi
    >>> space, user = fi.trademark.space(), fi.trademark.ranking_user()
    >>> result = fi.simulate(space, fi.CAPM(), user, runs=100, rounds=50, seed=1)
    >>> result.best.shape, result.success_rate(80)
    ((100, 50), 1.0)
    """
    runs, rounds = checks.integer("runs", runs), checks.integer("rounds", rounds)
    target = None if target is None else checks.number("target", target)
    threads = checked_threads(threads)
    executor = checked_executor(executor)
    check_algorithm(algorithm, space)
    judge = judge_for(user, space, algorithm.size)
    size = 8 * (1 + judge.noisy + has_guess(algorithm)) * runs * rounds
    memory.require(size, f"the results of {runs:,} runs of {rounds:,} rounds")
    require_a_choice(algorithm)
    designs = given_designs("initial", space, initial, algorithm.size)
    if not (isinstance(answers, str) and answers in ("scores", "picks")):
        raise ValueError(f'answers must be "scores" or "picks", not {answers!r}')
    job = Job(
        space=space,
        algorithm=algorithm,
        user=user,
        rounds=rounds,
        target=target,
        initial=designs,
        locks=_checked_locks(space, locks),
        repeats=checks.flag("repeats", repeats),
        max_step=checked_max_step(space, max_step),
        picks_only=answers == "picks",
        keep_populations=checks.flag("keep_populations", keep_populations),
        key=0,
    )
    if len(designs):
        job.new_guard().require("initial", designs)
    result = job.empty_result(runs, judge)
    job = dataclasses.replace(job, key=next_key(state_of(seed)))
    outcomes: set[int] = set()

    def collect(rows: slice, played: tuple[Result, int]) -> None:
        part = played[0]
        result.best[rows], result.picked[rows] = part.best, part.picked
        result.recommended[rows] = part.recommended
        if result.populations is not None:
            result.populations[rows] = part.populations
        outcomes.add(played[1])

    with progress_bar(runs, type(algorithm).__name__, "run", progress) as report:
        if executor is None:
            outcomes.add(job.play(0, result, judge, threads, report))
        else:
            play_on_executor(executor, job, runs, threads, collect, report)
    for outcome in outcomes & SHORTAGES.keys():
        warnings.warn(f"in some runs, {SHORTAGES[outcome]}", stacklevel=2)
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
