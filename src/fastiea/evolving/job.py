"""Playing runs of `evolve` on this process's threads."""

import dataclasses
import functools
import math
from typing import Any, NamedTuple

import numpy as np

from fastiea._support import memory
from fastiea._support.aliases import Array
from fastiea._support.rounding import least_reaching
from fastiea._support.runs import Report, play_on_threads
from fastiea._support.threads import default_threads
from fastiea.bits.packed import width_of
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.control import CONTROL_SIZE
from fastiea.kernels.evolving import loop, scoring
from fastiea.kernels.evolving.flips import new_flips, room_for_flips
from fastiea.kernels.evolving.run import RUN
from fastiea.problems import Problem

_RECORDS = 8192  # improvements that a thread buffers before Python collects them


class Settings(NamedTuple):
    """The algorithm, and when it stops: `evolve`'s arguments, with `mu` filled in."""

    size: int
    offspring: int
    survival: str
    tournament: int
    crossover: float
    chi: float
    points: int | None
    mu: float
    evaluations: int
    target: float | None


class Part(NamedTuple):
    """The results of consecutive runs. `run`, `evaluation` and `score` list their improvements."""

    strings: Array
    spent: Array
    run: Array
    evaluation: Array
    score: Array


def least_score(target: float, exact_optimum: float | None) -> float:
    """The lowest score that reaches `target`. Only an exact optimum has no tolerance."""
    return least_reaching(target, 0.0 if target == exact_optimum else None)


@dataclasses.dataclass(frozen=True)
class Job:
    """Everything that determines the runs of one call of `evolve`."""

    problem: Problem
    settings: Settings
    key: int

    def play_part(self, first_run: int, runs: int, threads: int | None, report: Report) -> Part:
        """Play `runs` runs, numbered from `first_run`."""
        problem = self.problem._compiled()
        compiled = parts_of(scoring.PROBLEM, problem).head["kind"] != scoring.OUTSIDE
        threads = 1 if self.problem._ioh else threads
        threads = min(runs, threads or (default_threads() if compiled else 1))
        plan = self._plan(problem) | {"first_run": first_run}
        memory.require(8 * threads * RUN.size(**plan), "the threads' populations")
        strings, spent = np.empty((runs, plan["width"]), np.uint64), np.empty(runs, np.int64)
        control = np.zeros(CONTROL_SIZE, np.int64)
        records: list[tuple[Array, ...]] = []
        work = functools.partial(self._work, problem, plan, (control, strings, spent), records)
        play_on_threads([work] * threads, control, runs, report, compiled)
        run, at, score = map(np.concatenate, zip(*records, strict=True))
        order = np.argsort(run, kind="stable") if threads > 1 else slice(None)
        run, at, score = run[order], at[order], score[order]
        return Part(strings=strings, spent=spent, run=run, evaluation=at, score=score)

    def _plan(self, problem: Array) -> dict[str, Any]:
        """A `RUN`'s sizes and settings."""
        settings = self.settings
        length, width = self.problem.length, width_of(self.problem.length)
        head = parts_of(scoring.PROBLEM, problem).head
        # Listing a flip costs about as much as drawing the masks of two words.
        sparse = settings.mu < 1 and settings.mu * length <= 4 + width / 2
        climbs = sparse and settings.size == 1 and int(head["kind"]) != scoring.OUTSIDE
        # Scoring a flip costs about as much as weighing two words, or the pairs of one gene.
        few = (length if head["blocks"] else width) // 2 if head["kind"] == scoring.WEIGHTED else 0
        offspring = min(settings.offspring, settings.evaluations)
        exact = self.problem.optimum if self.problem._is_exact else None
        goals = [each for each in (settings.target, self.problem.optimum) if each is not None]
        return settings._asdict() | {
            "offspring": offspring,
            "brood": 1 if climbs else max(settings.size, offspring),
            "width": width,
            "stride": scoring.tallies_of(problem),
            "listed": room_for_flips(length, settings.mu) if climbs else few,
            "records": _RECORDS + max(settings.size, offspring),
            "plus": settings.survival == "plus",
            "points": settings.points or 0,
            "budget": settings.evaluations,
            "goal": min((least_score(goal, exact) for goal in goals), default=math.inf),
            "sparse": sparse,
            "climbs": climbs,
            "few": few,
            "seed": self.key,
            "number": -1,
        }

    def _work(
        self,
        problem: Array,
        plan: dict[str, Any],
        shared: tuple[Array, ...],
        records: list[tuple[Array, ...]],
    ) -> None:
        state = RUN.new(**plan)
        flips = new_flips(self.problem.length, plan["mu"] if plan["sparse"] else 0.0)
        run = parts_of(RUN, state)
        reason = None
        while reason != loop.ENDED:
            reason = loop.play(problem, state, flips, *shared)
            if reason in (loop.WANTS_SCORES, loop.BAD_SCORE):
                self._score_pending(run, reason == loop.BAD_SCORE)
            else:
                columns = run.record_runs, run.record_evaluations, run.record_scores
                records.append(tuple(column[: run.head["recorded"]].copy() for column in columns))
                run.head["recorded"] = 0

    def _score_pending(self, run: Any, failed: bool) -> None:
        """Score the pending children; or if compiled code has failed on one, raise its error."""
        head = run.head
        first = int(head["children_at"])
        rows = slice(first, first + int(head["pending"]))
        try:
            if self.problem._ioh and not head["spent"]:
                self.problem._ioh.begin_run()
            if failed:
                self.problem._score(run.rows[rows][np.isnan(run.scores[rows])][:1])
                raise ValueError("the function raised an error or gave NaN, but not on a retry")
            run.scores[rows] = self.problem._score(run.rows[rows])
        except Exception as error:
            number = head["first_run"] + head["number"]
            error.add_note(f"Run {number} had spent {head['spent']:,} evaluations.")
            raise
