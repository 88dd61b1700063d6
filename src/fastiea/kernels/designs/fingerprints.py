"""Recognising designs by a hash of their alleles."""

import numpy as np
from numba import uint64

from fastiea._support.aliases import Array, Word
from fastiea.kernels.compiler.jit import inline, short_kernel
from fastiea.kernels.compiler.simd import LANES, add_lanes, load, load_first, splat
from fastiea.kernels.random.splitmix import word_at


def new_multipliers(length: int) -> Array:
    """The random words that `fingerprint` needs for designs of `length` genes."""
    words = np.empty(length + LANES, np.uint64)
    _fill_multipliers(words)
    return words


@short_kernel
def _fill_multipliers(words: Array) -> None:
    for position in range(len(words)):
        words[position] = word_at(0, position)


@inline
def fingerprint(design: Array, multipliers: Array) -> int:
    """A random linear hash, never zero. Different designs share one about once in 1e18 pairs."""
    products = splat(uint64(0))
    for at in range(0, len(design), LANES):
        products += load_first(design, at, min(LANES, len(design) - at)) * load(multipliers, at)
    return add_lanes(products) | 1


@inline
def slot_of(table: Array, mark: int) -> Word:
    """The slot of a hash table of fingerprints that holds `mark`, or else the zero one for it."""
    last = uint64(len(table) - 1)
    slot = uint64(mark) >> uint64(32) & last
    while min(uint64(table[slot]), uint64(table[slot] ^ mark)):
        slot = (slot + uint64(1)) & last
    return slot
