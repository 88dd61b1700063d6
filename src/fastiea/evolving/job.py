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

_RECORDS = 8192  # kept by a thread, before Python takes them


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
    """What some runs leave: a row for each run, and one for each improvement, in order."""

    strings: Array
    spent: Array
    run: Array
    evaluation: Array
    score: Array


def least_score(target: float, exact_optimum: float | None) -> float:
    """The lowest score that reaches `target`. An exact optimum allows for no rounding."""
    return least_reaching(target, 0.0 if target == exact_optimum else None)


@dataclasses.dataclass(frozen=True)
class Job:
    """All that decides the runs."""

    problem: Problem
    settings: Settings
    key: int

    def play_part(self, first_run: int, runs: int, threads: int | None, report: Report) -> Part:
        """Play these runs."""
        problem = self.problem._compiled()
        compiled = parts_of(scoring.PROBLEM, problem).head["kind"] != scoring.OUTSIDE
        threads = 1 if self.problem._ioh else threads
        threads = min(runs, threads or (default_threads() if compiled else 1))
        plan = self._plan(problem) | {"first_run": first_run}
        memory.require(8 * threads * RUN.size(**plan), "the threads' populations")
        strings, spent = np.empty((runs, plan["width"]), np.uint64), np.empty(runs, np.int64)
        control, records = np.zeros(CONTROL_SIZE, np.int64), list[tuple[Array, ...]]()
        work = functools.partial(self._work, problem, plan, (control, strings, spent), records)
        play_on_threads([work] * threads, control, runs, report, compiled)
        columns = [np.concatenate(column) for column in zip(*records, strict=True)]
        order = np.argsort(columns[0], kind="stable") if threads > 1 else slice(None)
        return Part(strings, spent, *(column[order] for column in columns))

    def _plan(self, problem: Array) -> dict[str, Any]:
        """A `RUN`'s sizes and settings."""
        settings, length, width = self.settings, self.problem.length, width_of(self.problem.length)
        head = parts_of(scoring.PROBLEM, problem).head
        # Listing a flip costs about as much as drawing the masks of two words.
        sparse = settings.mu < 1 and settings.mu * length <= 4 + width / 2
        climbs = sparse and settings.size == 1 and int(head["kind"]) != scoring.OUTSIDE
        # And scoring one, as much as weighing two words, or the pairs of one gene.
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
        state, flips = RUN.new(**plan), new_flips(self.problem.length, plan["mu"] * plan["sparse"])
        run, args = parts_of(RUN, state), (problem, state, flips, *shared)
        head, reason = run.head, None
        while reason != loop.ENDED:
            reason = loop.play(*args)
            if reason in (loop.WANTS_SCORES, loop.BAD_SCORE):
                self._score_pending(run, reason == loop.BAD_SCORE)
            else:
                columns = run.record_runs, run.record_evaluations, run.record_scores
                records.append(tuple(column[: head["recorded"]].copy() for column in columns))
                head["recorded"] = 0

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
                raise ValueError(
                    "the function raised an error or gave NaN, though not when tried again"
                )
            run.scores[rows] = self.problem._score(run.rows[rows])
        except Exception as error:
            number = head["first_run"] + head["number"]
            error.add_note(f"Run {number} had spent {head['spent']:,} evaluations.")
            raise
