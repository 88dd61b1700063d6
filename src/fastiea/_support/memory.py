"""Refusing requests that cannot fit, before anything is allocated."""

import contextlib
import math
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from fastiea.kernels.compiler.jit import Array

ALWAYS_FITS = 2**27
"""Bytes below which asking the system would cost more than the work."""

_ALWAYS_FITTING_ELEMENTS = ALWAYS_FITS // 16
_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")


def available() -> int:
    """The bytes that this process can still take."""
    import psutil  # slow to import, and only large requests need it

    used = psutil.Process().memory_info().rss
    return max(min([psutil.virtual_memory().available, *(cap - used for cap in _caps())]), 0)


def _caps() -> Iterator[int]:
    """The limits of containers and cluster jobs, which kill a process instead of refusing it."""
    lines = _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else []
    for _, controllers, group in (line.split(":", 2) for line in lines):
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        for folder in (Path(group), *Path(group).parents):
            with contextlib.suppress(OSError, ValueError):  # no such file, or no limit
                yield int((_CGROUPS / controllers / folder.relative_to("/") / name).read_text())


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
