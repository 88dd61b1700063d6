"""Walker's alias method: weighted draws in constant time."""

import numpy as np
from numba import int64, uint64

from fastiea._support.aliases import Array, Word
from fastiea.kernels.compiler.jit import inline, kernel, short_kernel
from fastiea.kernels.compiler.scalars import unpredictable
from fastiea.kernels.compiler.views import retyped
from fastiea.kernels.random.splitmix import to_index

_FULL = 2**62


@inline
def are_weights(weights: Array) -> bool:
    """Whether `weights` are finite, non-negative and not all zero."""
    valid, positive = True, False
    for weight in weights:
        valid &= (weight >= 0.0) & (weight < np.inf)
        positive |= weight > 0.0
    return valid and positive


@short_kernel
def all_are_weights(rows: Array) -> bool:
    """`are_weights` for every row."""
    valid = True
    for row in rows:
        valid &= are_weights(row)
    return valid


@kernel
def build_alias(weights: Array, table: Array) -> None:
    """Fill `table`, int64 (len(weights), 2), with each slot's threshold and alias.

    The weights are finite, non-negative and not all zero. A zero weight is never drawn.
    """
    size, heaviest = weights.size, 0
    for k in range(size):
        if weights[k] > weights[heaviest]:
            heaviest = k
    total = 0.0
    for weight in weights:
        total += weight / weights[heaviest]  # their plain sum may overflow
    shares = retyped(table, np.float64)  # column 0 holds shares until they become thresholds
    for k in range(size):
        shares[k, 0] = weights[k] / weights[heaviest] * (size / total)
        table[k, 1] = heaviest

    # Each slot below a full share is topped up by the first slot above one. A donor that falls
    # short is topped up in turn: at once if the scan has passed it, or else when the scan arrives.
    donor = 0
    for scanned in range(size):
        short = scanned
        while short <= scanned and shares[short, 0] < 1.0:
            while donor < size and shares[donor, 0] < 1.0:
                donor += 1
            if donor == size:
                break
            table[short, 1] = donor
            shares[donor, 0] -= 1.0 - shares[short, 0]
            short = donor
    for k in range(size):
        table[k, 0] = int64(min(shares[k, 0], 1.0) * _FULL)


@inline
def draw_alias(table: Array, word: Word) -> int:
    """Draw an index. The whole part of word * size / 2**64 is the slot, its fraction the coin."""
    slot = to_index(word, len(table))
    coin = int64((word * uint64(len(table))) >> uint64(2))
    threshold, alias = table[uint64(slot), 0], table[uint64(slot), 1]
    return unpredictable(coin < threshold, slot, alias)
