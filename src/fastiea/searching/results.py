"""What a simulation returns."""

import dataclasses

import numpy as np

from fastiea._support import checks
from fastiea.kernels.compiler.jit import Array


@dataclasses.dataclass(frozen=True, eq=False)
class Result:
    """Many runs of one algorithm with one user. Column 0 is round 1, the random first round."""

    best: Array
    """(runs, rounds): the highest utility shown in each round."""

    populations: Array | None = None
    """(runs, rounds, size, chromosomes, genes): every design shown, if they were kept."""

    @property
    def best_so_far(self) -> Array:
        """(runs, rounds): the highest utility shown up to each round."""
        return np.maximum.accumulate(self.best, axis=1)

    @property
    def mean_best(self) -> Array:
        """(rounds,): `best`, averaged over the runs."""
        return self.best.mean(axis=0)

    def rounds_to(self, score: float) -> Array:
        """(runs,): the first round that showed at least `score`; inf where none did."""
        reached = self.best >= checks.number("score", score)
        return np.where(reached.any(axis=1), reached.argmax(axis=1) + 1, np.inf)

    def success_rate(self, score: float) -> float:
        """The share of runs that reached `score`."""
        return float(np.isfinite(self.rounds_to(score)).mean())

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
        return f"<fastiea.Result: {runs:,} runs of {rounds:,} rounds>"
