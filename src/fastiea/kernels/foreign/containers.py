"""Variation for genes that live in another library's containers, and may be of any type."""

import numpy as np
from numba import uint64
from numba.cpython.unsafe.numbers import trailing_zeros

from fastiea.kernels.bits.packing import first_bits
from fastiea.kernels.compiler.jit import Array, Word, atomic_kernel, inline, macro
from fastiea.kernels.compiler.views import array_at, stack_array
from fastiea.kernels.compiler.wide import swap64
from fastiea.kernels.designs.operators import SITE_SLOTS, SITE_SPAN, list_sites
from fastiea.kernels.random.splitmix import bernoulli_word, to_threshold, word_at

# Byte offsets of ob_type in any object, and of ob_size and ob_item in a list.
_TYPE, _SIZE, _ITEMS = object.__basicsize__ - 8, list.__basicsize__ - 24, list.__basicsize__ - 16


@atomic_kernel
def choose_sites(rates: Array, length: int, key: int, out: Array) -> int:
    """List each gene of row k with probability `rates[k]`, as flat positions; and count them."""
    rng, sites, total = stack_array(1, np.uint64), stack_array(SITE_SLOTS, np.uint64), 0
    rng[0] = key
    for row, rate in enumerate(rates):
        end = (row + 1) * length
        for first in range(row * length, end, SITE_SPAN):
            for k in range(list_sites(first, end, to_threshold(rate), rng, sites)):
                out[total] = sites[k]
                total += 1
    return total


@inline
def _coins(key: int, first: int, count: int, rate: float) -> Word:
    word = word_at(key, first)
    return (word if rate == 0.5 else bernoulli_word(word, to_threshold(rate))) & first_bits(
        count - first
    )


@atomic_kernel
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


@atomic_kernel
def negate_elements(genes: Array, one: int, care: int, rate: float, key: int) -> None:
    """At this rate, make a zero `one` and anything else zero. The patterns are as in `packing`."""
    for first in range(0, len(genes), 64):
        pending = _coins(key, first, len(genes), rate)
        while pending:
            at = uint64(first) + trailing_zeros(pending)
            genes[at] = uint64(one) * uint64(uint64(genes[at]) & uint64(care) == 0)
            pending &= pending - uint64(1)


# The rest read Python lists, given by their id(), as CPython's own macros do, under the GIL.


@macro
def _field(address: int, offset: int) -> int:
    return array_at(address + offset, 1, np.int64)[0]


@macro
def _items(items: int) -> Array:
    return array_at(_field(items, _ITEMS), _field(items, _SIZE), np.int64)


@atomic_kernel
def swap_items(first: int, second: int, rate: float, key: int) -> None:
    """`swap_elements` for two lists. Each item only changes lists, so no reference count does."""
    swap_elements(_items(first), _items(second), rate, key)


@atomic_kernel
def holds_only(items: int, kinds: Array) -> bool:
    """Whether the exact type of every item of a list has its id() in `kinds`."""
    known = 0
    for item in _items(items):
        kind = _field(item, _TYPE)
        if kind != known:
            for allowed in kinds:
                known = kind if kind == allowed else known
            if kind != known:
                return False
    return True
