"""Choosing parents by their scores."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks, memory
from fastiea._support.aliases import Array
from fastiea._support.threads import run_chunks
from fastiea.kernels.bits.selection import MAX_TOURNAMENT, hold_tournaments, largest_magnitude
from fastiea.kernels.random.splitmix import MAX_CHOICES, next_key
from fastiea.rng import Seed, Size, state_of

_ENTRANT_NS = 2


def select(scores: ArrayLike, size: Size = None, *, tournament: int = 2, rng: Seed = None) -> Array:
    """Tournament selection: row numbers, in an array of shape `size` (by default, one per score).

    Each winner has the highest score among `tournament` rows drawn with replacement.

    >>> import fastiea as fi
    >>> fi.select([0.1, 0.9, 0.5], 6, tournament=2, rng=0).tolist()
    [1, 1, 1, 2, 1, 1]
    """
    tournament = checks.integer("tournament", tournament, 1, MAX_TOURNAMENT)
    ranked = _comparable(checks.numeric("scores", scores))
    shape = checks.shape("size", len(ranked) if size is None else size)
    winners = memory.empty(shape, np.int64, "the winners")
    args = (ranked, tournament, next_key(state_of(rng)), winners.reshape(-1))
    run_chunks(hold_tournaments, args, winners.size, _ENTRANT_NS * tournament, 1)
    return winners


def _comparable(scores: Array) -> Array:
    """Floats in the same order as `scores`."""
    if scores.ndim != 1 or len(scores) > MAX_CHOICES:
        raise ValueError(f"scores must list at most 2**32 numbers, not have shape {scores.shape}")
    floats = np.require(scores, np.float64, ("C", "A", "W"))
    largest = largest_magnitude(floats)
    if math.isnan(largest):
        raise ValueError(checks.first_where("scores", floats, np.isnan(floats)))
    if floats is not scores and (largest >= 2**53 or scores.itemsize > 8):  # rounding may tie them
        return np.unique(scores, return_inverse=True)[1].astype(np.float64)
    return floats
