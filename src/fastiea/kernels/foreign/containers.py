"""Variation for genes that live in another library's containers, and may be of any type."""

import numpy as np
from numba import uint64

from fastiea._support.aliases import Array, Word
from fastiea.kernels.bits.packing import first_bits
from fastiea.kernels.compiler.jit import inline, short_kernel
from fastiea.kernels.compiler.scalars import trailing_zeros
from fastiea.kernels.compiler.views import stack_array
from fastiea.kernels.compiler.wide import swap64
from fastiea.kernels.designs.operators import SITE_SLOTS, SITE_SPAN, list_sites
from fastiea.kernels.random.splitmix import advance, bernoulli_word, to_threshold, word_at


@short_kernel
def choose_sites(rates: Array, length: int, key: int, out: Array) -> int:
    """Choose each gene of row k with chance `rates[k]`; list flat positions, return the count."""
    rng, sites = stack_array(1, np.uint64), stack_array(SITE_SLOTS, np.uint64)
    total = 0
    rng[0] = key
    for row, rate in enumerate(rates):
        end = (row + 1) * length
        for first in range(row * length, end, SITE_SPAN):
            for k in range(list_sites(first, end, rate, advance(rng), sites)):
                out[total] = sites[k]
                total += 1
    return total


@inline
def _coins(key: int, first: int, count: int, rate: float) -> Word:
    word = word_at(key, first)
    coins = word if rate == 0.5 else bernoulli_word(word, to_threshold(rate))
    return coins & first_bits(count - first)


@short_kernel
def swap_elements(a: Array, b: Array, rate: float, key: int) -> None:
    """Swap each pair of elements of two flat arrays, up to the shorter's end, at this rate."""
    count = min(len(a), len(b))
    for first in range(0, count, 64):
        pending = _coins(key, first, count, rate)
        if first + 64 <= count:
            swap64(a, b, first, pending)
            continue
        while pending:
            at = uint64(first) + trailing_zeros(pending)
            a[at], b[at] = b[at], a[at]
            pending &= pending - uint64(1)


@short_kernel
def negate_elements(genes: Array, one: int, care: int, rate: float, key: int) -> None:
    """Flip genes at this rate: zero becomes `one`, all else zero. See `packing` for `care`."""
    for first in range(0, len(genes), 64):
        pending = _coins(key, first, len(genes), rate)
        while pending:
            at = uint64(first) + trailing_zeros(pending)
            genes[at] = uint64(one) * uint64(uint64(genes[at]) & uint64(care) == 0)
            pending &= pending - uint64(1)
