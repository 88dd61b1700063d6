"""Refusing requests that cannot fit, before anything is allocated."""

import math
from decimal import Decimal

import numpy as np
from numpy.typing import DTypeLike

from fastiea._support.aliases import Array
from fastiea._support.cgroups import spare_memory

ALWAYS_FITS = 2**27
"""Requests up to this many bytes go unchecked: asking the system would cost more than the work."""

_ALWAYS_FITTING_ELEMENTS = ALWAYS_FITS // 16


def available() -> int:
    """The bytes that this process can still take."""
    import psutil  # slow to import, and only large requests need it

    return max(min([psutil.virtual_memory().available, *spare_memory()]), 0)


def describe(count: int) -> str:
    """Format a count of any size: in full below 10**15, and otherwise with an exponent."""
    return f"{count:,}" if count < 10**15 else f"{Decimal(count):.3g}"


def require(size: int, what: str, advice: str = "") -> None:
    """Raise MemoryError unless `size` more bytes fit."""
    if size > ALWAYS_FITS and size > (free := available()):
        raise MemoryError(
            f"{what} needs {describe(size)} bytes ({Decimal(size) / 2**30:.3g} GiB), but only "
            f"{free / 2**30:.3g} GiB are available{advice and '; '}{advice}"
        )


def empty(shape: tuple[int, ...], dtype: DTypeLike, what: str) -> Array:
    """`np.empty`, if it fits."""
    if math.prod(shape) > _ALWAYS_FITTING_ELEMENTS:
        sides = " x ".join(map(describe, shape))
        require(math.prod(shape) * np.dtype(dtype).itemsize, f"{what} ({sides})")
    return np.empty(shape, dtype)


def aligned_like(state: Array) -> Array:
    """An empty 1-D array that starts on a cache line, so that no vector in it straddles two."""
    spare = np.empty(len(state) + 8, state.dtype)
    return spare[-spare.ctypes.data % 64 // 8 :][: len(state)]
