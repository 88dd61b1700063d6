"""`fastiea.Rng` inside compiled code: a pointer to its position, which keeps the object alive."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import NativeValue, box, intrinsic, models, register_model, unbox

from fastiea.kernels.compiler.internals import cgutils
from fastiea.kernels.compiler.views import emit_array


class RngType(types.Type):
    """The Numba type of an `Rng`."""

    def __init__(self) -> None:
        super().__init__("fastiea.Rng")


RNG = RngType()


class Position:
    """The part of an `Rng` that compiled code reads."""

    __slots__ = ("_address", "_state")
    _numba_type_ = RNG

    def _start_at(self, position: int) -> None:
        self._state = np.array([position], np.uint64)
        self._address = self._state.ctypes.data


@register_model(RngType)
class _RngModel(models.StructModel):
    # As in an array, `meminfo` counts the references that lists, generators and the like hold.
    def __init__(self, manager: Any, kind: RngType) -> None:
        members = {
            "meminfo": types.MemInfoPointer(types.uint64),
            "parent": types.pyobject,
            "position": types.CPointer(types.uint64),
        }
        super().__init__(manager, kind, list(members.items()))


@unbox(RngType)
def _unbox(kind: RngType, rng: Any, c: Any) -> Any:
    native = cgutils.create_struct_proxy(kind)(c.context, c.builder)
    address = c.pyapi.object_getattr_string(rng, "_address")
    pointer = c.pyapi.long_as_voidptr(address)
    c.pyapi.decref(address)
    native.parent, native.position = rng, c.builder.bitcast(pointer, native.position.type)
    if c.context.enable_nrt:  # kernels only borrow it, for the length of their call
        native.meminfo = c.pyapi.nrt_meminfo_new_from_pyobject(pointer, rng)
    return NativeValue(native._getvalue())


@box(RngType)
def _box(kind: RngType, value: Any, c: Any) -> Any:
    rng = cgutils.create_struct_proxy(kind)(c.context, c.builder, value).parent
    c.pyapi.incref(rng)
    if c.context.enable_nrt:
        c.context.nrt.decref(c.builder, kind, value)
    return rng


@intrinsic
def position_of(_: Any, rng: Any) -> Any:
    """The array of one word that holds a `Stream`'s position."""
    kind = types.uint64[::1]

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        native = cgutils.create_struct_proxy(rng)(context, builder, args[0])
        data = native.position if rng == RNG else native.data
        return emit_array(context, builder, kind, data, [cgutils.intp_t(1)])

    return kind(rng), emit
