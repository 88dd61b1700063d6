"""The draws of `fastiea.Rng`, and its methods in compiled code."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import int64, types
from numba.extending import overload_method

from fastiea._support.aliases import Array, Stream, Word
from fastiea.kernels.compiler.jit import EXACT_ARITHMETIC, inline, short_kernel
from fastiea.kernels.compiler.rng_type import RngType
from fastiea.kernels.random.elementary import cos_of_turn, log
from fastiea.kernels.random.splitmix import (
    MAX_CHOICES,
    advance,
    reserve,
    to_index,
    to_unit,
    word_at,
)


@inline
def to_normal(first: Word, second: Word) -> float:
    """A standard normal, by the Box-Muller transform."""
    return math.sqrt(-2.0 * log(1.0 - to_unit(first))) * cos_of_turn(to_unit(second))


@inline
def _checked_count(low: int, high: int) -> int:
    if not 0 < high - low <= MAX_CHOICES:
        raise ValueError("integers draws from a range of 1 to 2**32 values")
    return high - low


# Each `draw_` kernel fills `out`, if given, and returns the first value. Threads may share `rng`.


@short_kernel
def draw_units(rng: Stream, out: Array | None) -> float:
    """Uniform on [0, 1)."""
    key = reserve(rng, 1 if out is None else len(out))
    if out is not None:
        for k in range(len(out)):
            out[k] = to_unit(word_at(key, k))
    return to_unit(word_at(key, 0))


@short_kernel
def draw_integers(rng: Stream, low: int, high: int, out: Array | None) -> int:
    """Uniform on range(low, high)."""
    count = _checked_count(low, high)
    key = reserve(rng, 1 if out is None else len(out))
    if out is not None:
        for k in range(len(out)):
            out[k] = low + to_index(word_at(key, k), count)
    return low + to_index(word_at(key, 0), count)


@short_kernel
def draw_normals(rng: Stream, loc: float, scale: float, out: Array | None) -> float:
    """Normal, with mean `loc` and standard deviation `scale`."""
    key = reserve(rng, 2 if out is None else 2 * len(out))
    if out is not None:
        for k in range(len(out)):
            out[k] = loc + scale * to_normal(word_at(key, 2 * k), word_at(key, 2 * k + 1))
    return loc + scale * to_normal(word_at(key, 0), word_at(key, 1))


def _absent(argument: Any) -> bool:
    return argument is None or isinstance(argument, types.NoneType | types.Omitted)


def _method(name: str) -> Callable[..., Any]:
    return overload_method(RngType, name, strict=False, jit_options=EXACT_ARITHMETIC)


@_method("random")
def _random(rng: Any, size: Any = None) -> Callable[..., Any]:
    def many(rng: Any, size: Any = None) -> Any:
        values = np.empty(size)
        draw_units(rng, values.ravel())
        return values

    return (lambda rng, size=None: to_unit(advance(rng))) if _absent(size) else many


@_method("integers")
def _integers(rng: Any, low: Any, high: Any = None, size: Any = None) -> Callable[..., Any]:
    def one(rng: Any, low: Any, high: Any = None, size: Any = None) -> Any:
        return int64(low) + to_index(advance(rng), _checked_count(int64(low), int64(high)))

    def many(rng: Any, low: Any, high: Any = None, size: Any = None) -> Any:
        values = np.empty(size, np.int64)
        draw_integers(rng, int64(low), int64(high), values.ravel())
        return values

    if _absent(high):
        return lambda rng, low, high=None, size=None: rng.integers(0, low, size)
    return one if _absent(size) else many


@_method("normal")
def _normal(rng: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Callable[..., Any]:
    def one(rng: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return loc + scale * to_normal(advance(rng), advance(rng))

    def many(rng: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        values = np.empty(size)
        draw_normals(rng, float(loc), float(scale), values.ravel())
        return values

    return one if _absent(size) else many
