"""Pareto fronts, by moocore. Fitnesses with a `dominates` of their own go to DEAP's functions."""

import itertools
from typing import Any

import moocore
import numpy as np
from deap import tools

from fastiea._support.aliases import Array
from fastiea.adapters.deap.classes import as_matrix, weighted_values
from fastiea.adapters.deap.rebinding import rebound

_MAX_OBJECTIVES = 31  # in every release of moocore


def as_costs(values: list[tuple[Any, ...]] | None) -> Array | None:
    """Weighted values as finite costs to minimise; or None if moocore cannot take them."""
    matrix = as_matrix(values)
    if matrix is None or not 2 <= matrix.shape[1] <= _MAX_OBJECTIVES:
        return None
    if not abs(matrix).max() < 1e300:  # infinite penalties are common, so use ranks instead
        matrix = np.array([np.unique(each, return_inverse=True)[1] for each in matrix.T], float).T
    return -matrix


def sortNondominated(individuals: Any, k: int, first_front_only: bool = False) -> list[list[Any]]:
    """Sort into Pareto fronts, from the best down, until they hold at least `k` individuals."""
    fronts = _fronts(individuals, k, first_front_only)
    return fronts or tools.sortNondominated(individuals, k, first_front_only)


def sortLogNondominated(individuals: Any, k: int, first_front_only: bool = False) -> list[Any]:
    """Sort into Pareto fronts until they hold `k`. `first_front_only` returns one flat list."""
    if fronts := _fronts(individuals, k, first_front_only):
        return fronts[0] if first_front_only else fronts
    return tools.sortLogNondominated(individuals, k, first_front_only)


def _fronts(individuals: Any, k: int, first_only: bool) -> list[list[Any]] | None:
    costs = as_costs(weighted_values(individuals)) if k > 0 else None
    if costs is None:
        return None
    ranks = moocore.pareto_rank(costs)
    ranks -= ranks.min()  # releases differ in where they start
    ends = np.bincount(ranks).cumsum()
    ends = ends[: 1 if first_only else ends.searchsorted(k) + 1].tolist()
    ranked = [individuals[row] for row in ranks.argsort(kind="stable")[: ends[-1]].tolist()]
    return [ranked[start:stop] for start, stop in itertools.pairwise([0, *ends])]


_SORTS = {"sortNondominated": sortNondominated, "sortLogNondominated": sortLogNondominated}
selNSGA2 = rebound(tools.selNSGA2, __name__, **_SORTS)
selNSGA3 = rebound(tools.selNSGA3, __name__, **_SORTS)
