"""`fastiea.Rng` inside compiled code: a pointer to its position, with the same methods."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numba import int64, types, uint64
from numba.extending import NativeValue, models, overload_method, register_model, unbox

from fastiea.kernels.compiler.jit import atomic_kernel
from fastiea.kernels.random.splitmix import MAX_CHOICES, advance, to_index, to_unit

Stream: TypeAlias = Any
"""An `Rng`. Kernels only ever touch `rng[0]`, so the array of its position also serves."""


class RngType(types.CPointer):
    """The Numba type of an `Rng`."""

    def __init__(self) -> None:
        super().__init__(uint64)
        self.name = "fastiea.Rng"


RNG = RngType()
register_model(RngType)(models.PointerModel)


@unbox(RngType)
def _unbox(kind: RngType, rng: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(rng, "_address")
    pointer = c.builder.bitcast(c.pyapi.long_as_voidptr(address), c.context.get_value_type(kind))
    c.pyapi.decref(address)
    return NativeValue(pointer)


@atomic_kernel
def draw_unit(rng: Stream) -> float:
    """Uniform on [0, 1)."""
    return to_unit(advance(rng))


@atomic_kernel
def draw_below(rng: Stream, count: int) -> int:
    """Uniform on range(count)."""
    if not 0 < count <= MAX_CHOICES:
        raise ValueError("integers draws from a range of 1 to 2**32 values")
    return to_index(advance(rng), count)


@atomic_kernel
def draw_normal(rng: Stream) -> float:
    """A standard normal, by the Box-Muller transform."""
    radius = math.sqrt(-2.0 * math.log(1.0 - draw_unit(rng)))
    return radius * math.cos(2.0 * math.pi * draw_unit(rng))


def _absent(argument: Any) -> bool:
    return argument is None or isinstance(argument, types.NoneType | types.Omitted)


@overload_method(RngType, "random", strict=False)
def _random(rng: Any, size: Any = None) -> Callable[..., Any]:
    def many(rng: Any, size: Any = None) -> Any:
        values = np.empty(size)
        for k in range(values.size):
            values.flat[k] = draw_unit(rng)
        return values

    return (lambda rng, size=None: draw_unit(rng)) if _absent(size) else many


@overload_method(RngType, "integers", strict=False)
def _integers(rng: Any, low: Any, high: Any = None, size: Any = None) -> Callable[..., Any]:
    def many(rng: Any, low: Any, high: Any = None, size: Any = None) -> Any:
        values = np.empty(size, np.int64)
        for k in range(values.size):
            values.flat[k] = rng.integers(low, high)
        return values

    if not _absent(size):
        return many
    if _absent(high):
        return lambda rng, low, high=None, size=None: draw_below(rng, int64(low))
    return lambda rng, low, high=None, size=None: low + draw_below(rng, int64(high - low))


@overload_method(RngType, "normal", strict=False)
def _normal(rng: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Callable[..., Any]:
    def many(rng: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        values = np.empty(size)
        for k in range(values.size):
            values.flat[k] = rng.normal(loc, scale)
        return values

    if _absent(size):
        return lambda rng, loc=0.0, scale=1.0, size=None: loc + scale * draw_normal(rng)
    return many
