"""Refusing requests that cannot fit, before anything is allocated."""

import contextlib
import math
from decimal import Decimal
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from fastiea.kernels.jit import Array

ALWAYS_FITS = 2**27
"""Bytes below which asking the system would cost more than the work."""

_ALWAYS_FITTING_ELEMENTS = ALWAYS_FITS // 16
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def available() -> int:
    """The bytes that this process can still take."""
    import psutil  # slow to import, and only large requests need it

    free = psutil.virtual_memory().available
    with contextlib.suppress(OSError, ValueError):  # no container, or no limit
        free = min(free, int(_CONTAINER_LIMIT.read_text()) - psutil.Process().memory_info().rss)
    return free


def describe(count: int) -> str:
    """A count of any size, in full while that is readable."""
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
