"""What a simulation returns."""

import dataclasses
import math
from typing import Any

import numpy as np

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea._support.rounding import least_reaching, rounding_error


@dataclasses.dataclass(frozen=True, eq=False)
class Result:
    """Many runs of one algorithm with one user. Column 0 is round 1, the random first round.

    >>> import fastiea as fi
    >>> space, user = fi.trademark.space(), fi.trademark.ranking_user()
    >>> result = fi.simulate(space, fi.CAPM(), user, runs=3, rounds=2, seed=1)
    >>> result.rounds_to(100).tolist()  # too few rounds
    [inf, inf, inf]
    """

    best: Array
    """(runs, rounds): the highest utility shown in each round."""

    populations: Array | None = None
    """(runs, rounds, size, chromosomes, genes): every design shown, if they were kept."""

    picked: Array = None  # type: ignore[assignment]
    """(runs, rounds): the utility of each round's first pick. Without noise, it is `best`."""

    target: float | None = None
    """The score at which runs were stopped. Each then carries its last round on."""

    rounding: float | None = None
    """A bound on the rounding error of a high score, where the user's data gives one."""

    recommended: Array = None  # type: ignore[assignment]
    """(runs, rounds): the utility of `Search.best` after each answer; often just `picked`."""

    def __post_init__(self) -> None:
        if self.picked is None:
            object.__setattr__(self, "picked", self.best)
        if self.recommended is None:
            object.__setattr__(self, "recommended", self.picked)

    @property
    def best_so_far(self) -> Array:
        """(runs, rounds): the highest utility shown up to each round."""
        return np.maximum.accumulate(self.best, axis=1)

    @property
    def mean_best(self) -> Array:
        """(rounds,): `best`, averaged over the runs."""
        return self.best.mean(axis=0)

    def rounding_at(self, scores: Any) -> Any:
        """How far from these scores a sum may lie by rounding alone."""
        return rounding_error(scores, self.rounding)

    def least_reaching(self, score: float) -> float:
        """The lowest utility that counts as reaching `score`."""
        return least_reaching(checks.number("score", score), self.rounding)

    def can_tell(self, score: float) -> bool:
        """Whether no run was stopped short of `score`."""
        least = self.least_reaching(score)
        return self.target is None or least <= self.target

    def rounds_to(self, score: float) -> Array:
        """(runs,): the first round that showed at least `score`; inf where none did."""
        if not self.can_tell(score):
            raise ValueError(
                f"runs were stopped at {self.target}, so it is unknown which would reach {score}; "
                "simulate again with a higher target, or none"
            )
        reached = self.best >= self.least_reaching(score)
        return np.where(reached.any(axis=1), reached.argmax(axis=1) + 1, np.inf)

    def success_rate(self, score: float) -> float:
        """The share of runs that reached `score`."""
        return float(np.isfinite(self.rounds_to(score)).mean())

    def expected_rounds(self, score: float) -> float:
        """The rounds that `score` takes if failed runs are restarted; inf if all failed.

        That is all the rounds spent on reaching it, in failed runs too, over the successes.
        """
        needed = self.rounds_to(score)
        successes = np.isfinite(needed).sum()
        spent = np.minimum(needed, self.best.shape[1]).sum()
        return float(spent / successes) if successes else math.inf

    def interval(self, *, confidence: float = 0.95, so_far: bool = False) -> Array:
        """(2, rounds): Student's confidence interval for the mean of `best` or `best_so_far`."""
        from scipy import stats

        confidence = checks.probability("confidence", confidence)
        values = self.best_so_far if so_far else self.best
        if len(values) < 2:
            return np.full((2, values.shape[1]), np.nan)
        half = stats.t.ppf((1 + confidence) / 2, len(values) - 1) * values.std(axis=0, ddof=1)
        return values.mean(axis=0) + np.outer([-1, 1], half / np.sqrt(len(values)))

    def __repr__(self) -> str:
        runs, rounds = self.best.shape
        stop = "" if self.target is None else f", stopped at {score_name(self.target)}"
        return f"<fastiea.Result: {runs:,} runs of {rounds:,} rounds{stop}>"


def score_name(score: float) -> str:
    """Short text for a score, which no other score shares."""
    return f"{score:g}" if float(f"{score:g}") == score else repr(float(score)).removesuffix(".0")
