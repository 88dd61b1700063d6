"""Kernels that read Python lists, given by their id(), as CPython's own macros do.

They keep the GIL, which is what stops other threads from resizing a list. Call them only if
`READABLE`.
"""

import ctypes
import sys
import sysconfig

import numpy as np
from numba import uint64

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.jit import inline, macro, short_kernel
from fastiea.kernels.compiler.views import array_at
from fastiea.kernels.foreign.containers import swap_elements

# Offsets of ob_type in any object, and of ob_size and ob_item in a list; `allocated` follows.
_TYPE, _SIZE, _ITEMS = 8, 16, 24


def _laid_out_as_expected() -> bool:
    """Check the offsets on a known list. A pointer is followed only once all else has matched."""

    def word_at(address: int) -> int:
        return ctypes.c_ssize_t.from_address(address).value

    if sys.implementation.name != "cpython" or sysconfig.get_config_var("Py_GIL_DISABLED"):
        return False
    probe = [None, 0.5, "text"]
    return (
        list.__basicsize__ == _ITEMS + 16
        and word_at(id(probe) + _TYPE) == id(list)
        and word_at(id(probe) + _SIZE) == len(probe)
        and word_at(id(probe) + _ITEMS + 8) == (probe.__sizeof__() - list.__basicsize__) // 8
        and [word_at(word_at(id(probe) + _ITEMS) + 8 * k) for k in range(3)] == [*map(id, probe)]
    )


READABLE = _laid_out_as_expected()


@macro
def _field(address: int, offset: int) -> int:
    return array_at(address + offset, 1, np.int64)[0]


@macro
def _items(items: int) -> Array:
    return array_at(_field(items, _ITEMS), _field(items, _SIZE), np.int64)


@short_kernel
def swap_items(first: int, second: int, rate: float, key: int) -> None:
    """`swap_elements` for two lists. Items only move, so no reference count changes."""
    swap_elements(_items(first), _items(second), rate, key)


@short_kernel
def swap_stretch(first: int, second: int, start: int, stop: int) -> None:
    """Swap the items of two lists from `start` to `stop`."""
    a, b = _items(first), _items(second)
    for k in range(uint64(start), uint64(min(stop, len(a), len(b)))):
        a[k], b[k] = b[k], a[k]


@inline
def _holds_only(items: int, kinds: Array) -> bool:
    """Whether the exact type of every item of a list has its id() in `kinds`."""
    known = 0
    listed = _items(items)
    # Most lists hold one type, and a branchless loop confirms that quickly.
    first = _field(listed[0], _TYPE) if len(listed) else 0
    differs = 0
    for item in listed:
        differs |= _field(item, _TYPE) ^ first
    for item in listed if differs else listed[:1]:
        kind = _field(item, _TYPE)
        if kind != known:
            for allowed in kinds:
                known = kind if kind == allowed else known
            if kind != known:
                return False
    return True


@short_kernel
def trade_contents(first: int, second: int, kinds: Array) -> bool:
    """Give two lists each other's contents, if the first holds only items of these kinds."""
    if not _holds_only(first, kinds):
        return False
    a, b = array_at(first + _SIZE, 3, np.int64), array_at(second + _SIZE, 3, np.int64)
    for field in range(3):
        a[field], b[field] = b[field], a[field]
    return True
