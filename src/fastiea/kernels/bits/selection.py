"""Tournament selection."""

import numpy as np
from numba import float64, uint64

from fastiea._support.aliases import Array, Word
from fastiea.kernels.compiler.jit import inline, kernel, short_kernel
from fastiea.kernels.compiler.scalars import unpredictable
from fastiea.kernels.compiler.simd import LANES, bits_of, from_bits, store
from fastiea.kernels.compiler.views import stack_array
from fastiea.kernels.random.splitmix import STRIDE, counters_at, mix, scale

MAX_TOURNAMENT = 2**20
_AT_ONCE = 256


@inline
def _draw_rows(out: Array, count: int, rows: int, key: Word, first: int) -> None:
    counters = counters_at(key, first)
    for at in range(0, count, LANES):
        store(out, at, scale(mix(counters), uint64(rows)))
        counters += STRIDE


@kernel
def hold_tournaments(
    scores: Array, entrants: int, key: int, winners: Array, start: int, stop: int
) -> None:
    """For each of `winners[start:stop]`, the best of `entrants` rows drawn with replacement.

    The first one drawn wins a tie, so tied rows have equal chances.
    """
    leaders, rivals = stack_array(_AT_ONCE, np.uint64), stack_array(_AT_ONCE, np.uint64)
    for first in range(start, stop, _AT_ONCE):
        count = min(_AT_ONCE, stop - first)
        _draw_rows(leaders, count, len(scores), key, first)
        for entrant in range(1, entrants):
            _draw_rows(rivals, count, len(scores), key, entrant * len(winners) + first)
            for k in range(count):
                leader, rival = leaders[k], rivals[k]
                leaders[k] = unpredictable(scores[rival] > scores[leader], rival, leader)
        for k in range(count):
            winners[uint64(first + k)] = leaders[k]


@short_kernel
def largest_magnitude(scores: Array) -> float:
    """The largest |score|, or NaN if any is. Bit patterns sort as magnitudes do, with NaN last."""
    largest = uint64(0)
    for score in scores:
        largest = max(largest, bits_of(abs(float64(score))))
    return from_bits(largest)
