"""Rank tests on paired observations.

Scores often tie, and where they do SciPy falls back on approximations that are far off for few
observations. So each p-value here is exact, ties included, while that takes under a second.
"""

import itertools
import math
from typing import Any

import numpy as np

from fastiea._support.aliases import Array
from fastiea._support.rounding import merge_ties
from fastiea.table import Table

_MOST_ADDITIONS = 10**8
_MOST_RANK_SUMS = 10**5


def signed_rank_p(differences: Array, errors: Any) -> float:
    """Wilcoxon's two-sided p. Differences within their rounding `errors` of zero are left out."""
    from scipy import stats

    real = abs(differences) > errors
    if not real.any():
        return 1.0
    ranks = stats.rankdata(merge_ties(abs(differences), errors)[real])
    positive = differences[real] > 0
    units = (2 * ranks).astype(np.int64)  # a tied rank may end in a half
    units //= np.gcd.reduce(units)
    smaller_sum = int(min(units[positive].sum(), units[~positive].sum()))
    if len(units) * smaller_sum > _MOST_ADDITIONS:
        return float(stats.wilcoxon(np.where(positive, ranks, -ranks)).pvalue)
    # The law of the sum, as far as the one observed, if a fair coin gives each rank its sign.
    law = np.eye(1, smaller_sum + 1)[0]
    for unit in units.tolist():
        law[unit:] += law[:-unit]
        law /= 2
    return min(2 * float(law.sum()), 1.0)


def friedman_test(ranks: Array) -> tuple[float, float]:
    """Friedman's statistic and p, given a row of ranks for each task."""
    from scipy import stats

    ranks = ranks[np.ptp(ranks, axis=1) > 0]  # a task on which all tie says nothing
    if not len(ranks):
        return 0.0, 1.0
    statistic, approximate_p = stats.friedmanchisquare(*ranks.T)
    # The law of the sorted rank sums, if each task deals its ranks out at random.
    sums, chances = np.zeros((1, ranks.shape[1])), np.ones(1)
    for row in ranks:
        if len(sums) * math.factorial(len(row)) > _MOST_RANK_SUMS:
            return float(statistic), float(approximate_p)
        deals = np.unique([*itertools.permutations(row)], axis=0)
        outcomes = np.sort(sums[:, None] + deals).reshape(-1, len(row))
        sums, which = np.unique(outcomes, axis=0, return_inverse=True)
        chances = np.bincount(which.ravel(), chances.repeat(len(deals))) / len(deals)
    as_extreme = np.square(sums).sum(1) >= np.square(ranks.sum(0)).sum()
    return float(statistic), min(float(chances[as_extreme].sum()), 1.0)


def with_adjusted_p(rows: Table) -> Table:
    """The rows, with p-values that control the false discovery rate (Benjamini-Yekutieli)."""
    from scipy import stats

    adjusted = stats.false_discovery_control([row["p"] for row in rows], method="by")
    return Table(
        row | {"p_adjusted": p}
        for row, p in zip(rows, np.atleast_1d(adjusted).tolist(), strict=True)
    )
