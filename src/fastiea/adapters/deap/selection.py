"""Selection. Fitnesses that compare in their own way, or are NaN, go to DEAP's own functions."""

import bisect
import itertools
import math
import operator
import random
from collections.abc import Callable
from typing import Any

import numpy as np
from deap import tools

from fastiea._support.aliases import Array
from fastiea.adapters.deap.classes import as_matrix, weighted_values
from fastiea.adapters.deap.rebinding import choices, rebound
from fastiea.kernels.bits.selection import MAX_TOURNAMENT, hold_tournaments


def selRandom(individuals: Any, k: int) -> list[Any]:
    """`k` individuals, drawn with replacement."""
    return choices(individuals, k)


selDoubleTournament = rebound(tools.selDoubleTournament, __name__, selRandom=selRandom)
_tournament = rebound(tools.selTournament, __name__, selRandom=selRandom)


def selTournament(individuals: Any, k: int, tournsize: int, fit_attr: str = "fitness") -> list[Any]:
    """`k` winners, each the best of `tournsize` individuals drawn with replacement."""
    counts = type(k) is int is type(tournsize) and 0 < tournsize <= MAX_TOURNAMENT
    # Reading every fitness pays only if there are enough entrants.
    if counts and k * tournsize > 16 + len(individuals) / 3:
        matrix = as_matrix(weighted_values(individuals, fit_attr))
        if matrix is not None:
            winners = np.empty(k, np.int64)
            hold_tournaments(_sort_keys(matrix), tournsize, random.getrandbits(63), winners, 0, k)
            return [individuals[row] for row in winners.tolist()]
    return _tournament(individuals, k, tournsize, fit_attr)


def _sort_keys(matrix: Array) -> Array:
    """A float for each row. The floats compare as the rows do lexicographically."""
    if matrix.shape[1] == 1:
        return matrix.ravel()
    order = np.lexsort(matrix.T[::-1])
    ranks = np.zeros(len(matrix))
    ranks[order[1:]] = (matrix[order[1:]] != matrix[order[:-1]]).any(axis=1).cumsum()
    return ranks


def selBest(individuals: Any, k: int, fit_attr: str = "fitness") -> list[Any]:
    """The `k` best individuals, from the best down."""
    return _sorted(individuals, fit_attr, reverse=True)[:k]


def selWorst(individuals: Any, k: int, fit_attr: str = "fitness") -> list[Any]:
    """The `k` worst individuals, from the worst up."""
    return _sorted(individuals, fit_attr, reverse=False)[:k]


def _sorted(individuals: Any, fit_attr: str, reverse: bool) -> list[Any]:
    key = f"{fit_attr}.wvalues" if weighted_values(individuals, fit_attr) else fit_attr
    return sorted(individuals, key=operator.attrgetter(key), reverse=reverse)


def selRoulette(individuals: Any, k: int, fit_attr: str = "fitness") -> list[Any]:
    """`k` individuals, each drawn in proportion to its first objective."""
    wheel, edges = _wheel(individuals, fit_attr)
    if not edges:
        return tools.selRoulette(individuals, k, fit_attr)
    return random.choices(wheel, cum_weights=edges, k=k)


def selStochasticUniversalSampling(
    individuals: Any, k: int, fit_attr: str = "fitness"
) -> list[Any]:
    """`k` individuals, at evenly spaced points of a roulette wheel of their first objectives."""
    wheel, edges = _wheel(individuals, fit_attr)
    if not edges:
        return tools.selStochasticUniversalSampling(individuals, k, fit_attr)
    step = edges[-1] / k
    start = random.uniform(0, step)
    points = (start + each * step for each in range(k))
    return [wheel[bisect.bisect_left(edges, point, hi=len(edges) - 1)] for point in points]


def _wheel(individuals: Any, fit_attr: str) -> tuple[list[Any], list[float]]:
    """The individuals, best first, and their cumulative shares: [] if those are not weights."""
    wheel = _sorted(individuals, fit_attr, reverse=True)
    shares = [getattr(each, fit_attr).values[0] for each in wheel]
    edges = [*itertools.accumulate(shares)]
    return wheel, edges if edges and min(shares) >= 0 and 0 < edges[-1] < math.inf else []


def selLexicase(individuals: Any, k: int) -> list[Any]:
    """Select `k` individuals, each by keeping the best on every objective, in a random order."""
    return _lexicase(individuals, k, lambda _: 0.0) or tools.selLexicase(individuals, k)


def selEpsilonLexicase(individuals: Any, k: int, epsilon: float) -> list[Any]:
    """Lexicase selection of `k` individuals, where each step keeps all within `epsilon` of best."""
    chosen = epsilon >= 0 and _lexicase(individuals, k, lambda _: epsilon)
    return chosen or tools.selEpsilonLexicase(individuals, k, epsilon)


def selAutomaticEpsilonLexicase(individuals: Any, k: int) -> list[Any]:
    """Epsilon-lexicase selection of `k`; epsilon is the candidates' median absolute deviation."""
    chosen = _lexicase(individuals, k, lambda values: np.median(abs(values - np.median(values))))
    return chosen or tools.selAutomaticEpsilonLexicase(individuals, k)


def _lexicase(individuals: Any, k: int, tolerance: Callable[[Array], Any]) -> list[Any] | None:
    matrix = as_matrix(weighted_values(individuals))
    if matrix is None or not np.isfinite(matrix).all():
        return None
    weights = {tuple(each.fitness.weights) for each in individuals}
    if len(weights) > 1 or not all(*weights):
        return None
    cases = [*(matrix / np.abs(weights.pop())).T.copy()]
    chosen = []
    for _ in range(k):
        left = np.arange(len(individuals))
        random.shuffle(cases)
        for case in cases:
            if len(left) == 1:
                break
            values = case[left]
            left = left[values >= values.max() - tolerance(values)]
        chosen.append(individuals[random.choice(left.tolist())])
    return chosen
