"""What `evolve` returns."""

import itertools
import math
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks, memory
from fastiea._support.aliases import Array
from fastiea.bits.packed import PackedBits
from fastiea.evolving import iohprofiler
from fastiea.evolving.job import Part, Settings, least_score
from fastiea.problems import Problem
from fastiea.table import Table


class Runs:
    """Many runs of one algorithm on one problem. Evaluations are counted from 1.

    >>> import fastiea as fi
    >>> runs = fi.evolve(fi.problems.LeadingOnes(20), runs=10, seed=1, progress=False)
    >>> runs.label(), runs.success_rate(20)
    ('(1+1) EA', 1.0)
    >>> runs.best_after([10, 100]).shape
    (10, 2)
    """

    best: Array
    """(runs,): each run's highest score."""

    strings: PackedBits
    """For each run, a string with that score."""

    evaluations: Array
    """(runs,): the evaluations that each run spent."""

    def __init__(self, problem: Problem, settings: Settings, parts: list[Part]) -> None:
        whole = parts[0]
        if len(parts) > 1:
            whole = Part._make(map(np.concatenate, zip(*parts, strict=True)))
        self.problem_name, self.optimum = problem.name, problem.optimum
        self.settings = settings
        self._exact_optimum = problem.optimum if problem._is_exact else None
        self._export_name = problem._export_name
        self._problem_id: int | None = None
        self._instance = 1
        self._raw_score = whole.score
        if ioh := problem._ioh:
            self._problem_id, self._instance = ioh.number, ioh.instance
            self._raw_score = np.array([ioh.raw_scores.get(each, each) for each in whole.score])
        self._evaluation, self._score = whole.evaluation, whole.score
        self._bounds = np.searchsorted(whole.run, np.arange(len(whole.spent) + 1))
        self.best = whole.score[self._bounds[1:] - 1]
        self.evaluations = whole.spent
        self.strings = PackedBits._wrap(whole.strings, problem.length)

    def __len__(self) -> int:
        return len(self.best)

    @property
    def stopped(self) -> Array:
        """(runs,): whether `target` ended a run that could have gone on to a higher score."""
        optimum = math.inf if self.optimum is None else self.optimum
        below_optimum = self.best < least_score(optimum, self._exact_optimum)
        return below_optimum & (self.evaluations < self.settings.evaluations)

    def evaluations_to(self, score: float) -> Array:
        """(runs,): the first evaluation that gave at least `score`; inf where none did."""
        least = least_score(checks.number("score", score), self._exact_optimum)
        reached = self.best >= least
        if (self.stopped & ~reached).any() and (self.optimum is None or least <= self.optimum):
            raise ValueError(
                f"runs were stopped at {self.settings.target}, so it is unknown which would reach "
                f"{score}; evolve again with a higher target, or none"
            )
        first = self._bounds[:-1] + self._count(self._score < least)
        return np.where(reached, self._evaluation.take(first, mode="clip"), np.inf)

    def success_rate(self, score: float) -> float:
        """The share of runs that reached `score`."""
        return float(np.isfinite(self.evaluations_to(score)).mean())

    def expected_running_time(self, score: float) -> float:
        """The mean evaluations to reach `score` if failed runs are restarted; inf if all failed.

        It is the evaluations spent on reaching `score`, in failed runs too, per successful run.
        """
        needed = self.evaluations_to(score)
        successes = np.isfinite(needed).sum()
        spent = np.minimum(needed, self.evaluations).sum()
        return float(spent / successes) if successes else math.inf

    def best_after(self, evaluations: ArrayLike) -> Array:
        """Each run's highest score within a budget: (runs,), or (runs, budgets) for a list.

        A run that has ended keeps its last score.
        """
        budgets = checks.whole("evaluations", np.atleast_1d(evaluations))
        if (wrong := (budgets < 1) | (budgets > self.settings.evaluations)).any():
            found = checks.first_where("evaluations", budgets, wrong)
            raise ValueError(
                f"the runs had from 1 to {self.settings.evaluations:,} evaluations, but {found}"
            )
        best = memory.empty((len(self), *budgets.shape), float, "the best scores")
        for run, (start, stop) in enumerate(itertools.pairwise(self._bounds)):
            improvements = self._evaluation[start:stop].searchsorted(budgets, "right")
            best[run] = self._score[start - 1 + improvements]
        return best if np.ndim(evaluations) else best[:, 0]

    def table(self) -> Table:
        """A row for each run: its best score, when it found that, and what it spent."""
        found = self._evaluation[self._bounds[1:] - 1]
        return _table(
            run=np.arange(len(self)), best=self.best, found_at=found, evaluations=self.evaluations
        )

    def improvements(self) -> Table:
        """A row for each run's first score, and for each later score that beat its best."""
        runs = np.repeat(np.arange(len(self)), np.diff(self._bounds))
        return _table(run=runs, evaluation=self._evaluation, score=self._score)

    def summary(self, *, targets: Iterable[float] | None = None) -> Table:
        """A row of statistics for each target; the median counts a failed run's evaluations as inf.

        The default target is the lower of `evolve`'s and the optimum, or else the best score found.
        """
        if targets is None:
            known = [each for each in (self.settings.target, self.optimum) if each is not None]
            targets = [min(known, default=self.best.max())]
        return Table(
            {
                "target": checks.number("each target", target),
                "success": self.success_rate(target),
                "median_evaluations": float(np.median(self.evaluations_to(target))),
                "expected_running_time": self.expected_running_time(target),
            }
            for target in checks.several("targets", targets)
        )

    def label(self) -> str:
        """The algorithm's usual name, and the settings that differ from the defaults."""
        own = self.settings
        defaults = {"tournament": 1, "crossover": 0.0, "chi": 0.5, "points": None}
        defaults["mu"] = 1 / self.strings.length
        given = own._asdict()
        changed = [f"{name}={given[name]}" for name in defaults if given[name] != defaults[name]]
        sign = "+" if own.survival == "plus" else ","
        kind = "GA" if own.crossover else "EA"
        return " ".join([f"({own.size}{sign}{own.offspring})", kind, *changed])

    def to_iohprofiler(
        self,
        folder: str | os.PathLike[str],
        *,
        algorithm: str | None = None,
        problem: str | None = None,
        problem_id: int | None = None,
        instance: int | None = None,
    ) -> Path:
        """Add the runs to a folder in IOHprofiler's format, and return the index file written."""
        algorithm = algorithm or self.label()
        problem = problem or self._export_name
        checks.instance("algorithm", algorithm, str)
        checks.instance("problem", problem, str)
        problem_id = self._problem_id if problem_id is None else problem_id
        instance = self._instance if instance is None else instance
        instance = checks.integer("instance", instance, 0, iohprofiler.MAX_NUMBER)
        if problem_id is not None:
            problem_id = checks.integer("problem_id", problem_id, 0, iohprofiler.MAX_NUMBER)
        histories = [
            iohprofiler.History(
                evaluations=self._evaluation[start:stop],
                scores=self._raw_score[start:stop],
                spent=int(self.evaluations[run]),
                string=self.strings[run],
                instance=instance,
            )
            for run, (start, stop) in enumerate(itertools.pairwise(self._bounds))
        ]
        info = str(self.settings)
        return iohprofiler.export(Path(folder), histories, algorithm, info, problem, problem_id)

    def _count(self, flags: Array) -> Array:
        """For each run, how many of its improvements have their flag set."""
        return np.add.reduceat(flags, self._bounds[:-1], dtype=np.int64)

    def __repr__(self) -> str:
        return (
            f"<fastiea.Runs: {len(self):,} of the {self.label()} on {self.problem_name}, "
            f"{self.strings.length:,} bits>"
        )


def _table(**columns: Array) -> Table:
    memory.require(400 * len(columns["run"]), "the table")
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return Table(dict(zip(columns, row, strict=True)) for row in rows)
