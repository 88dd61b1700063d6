"""A state's layout, declared once to size the state and to view it in Python and compiled code.

    TREE = Layout("Tree", lambda leaves: {"total": float, "nodes": (float64, 2 * leaves)})

The function's arguments are the sizes. `int` and `float` make scalars, which share the record
`head` with the sizes. A tuple is an array's 64-bit type and shape, in which sizes may be added and
multiplied. `parts_of(TREE, state)` then has `.head.leaves`, `.head.total` and `.nodes`.
"""

import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    type_callable,
)

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.internals import AttributeTemplate, cgutils, lower_constant
from fastiea.kernels.compiler.views import emit_array

_NUMPY = {kind: np.dtype(kind.name) for kind in (types.int64, types.uint64, types.float64)}
_WORTH_ALIGNING = 1024


class Layout:
    """How scalars and arrays lie in one flat array of 64-bit elements."""

    def __init__(self, name: str, declare: Callable[..., dict[str, Any]]) -> None:
        self._declare = declare
        self._sizes = list(inspect.signature(declare).parameters)
        declared = declare(*[0] * len(self._sizes))
        self._arrays = {key: part for key, part in declared.items() if isinstance(part, tuple)}
        scalars = [(key, part) for key, part in declared.items() if key not in self._arrays]
        self._head = np.dtype([(key, int) for key in self._sizes] + scalars, align=True)
        self._scalars = -(-len(self._head.names or ()) // 8) * 8  # align arrays to a cache line
        self._zeros = [(key, 0) for key in self._head.names or ()]
        self._numba_type_ = _LayoutType(name, self)

    def size(self, **values: Any) -> int:
        """The number of elements in a state with these sizes."""
        return self._place([values[name] for name in self._sizes])[1]

    def new(self, **values: Any) -> Array:
        """A float64 state with these sizes, scalars and arrays; all the rest is zero."""
        places, end = self._place([values[name] for name in self._sizes])
        state = np.zeros(end if end < _WORTH_ALIGNING else end + 8)
        if end >= _WORTH_ALIGNING:  # a vector that straddles two cache lines costs two loads
            state = state[-state.ctypes.data % 64 // 8 :][:end]
        head = tuple(values.get(*each) for each in self._zeros)
        state[: len(self._zeros)].view(self._head)[0] = head
        for name, place in zip(self._arrays, places, strict=True):
            if name in values:
                _view(state, *place)[...] = values[name]
        return state

    def _type_of(self, name: str) -> Any:
        if name in self._arrays:
            dtype, *shape = self._arrays[name]
            return types.Array(dtype, len(shape), "C")
        return numba.from_dtype(self._head) if name == "head" else None

    def _place(self, sizes: Sequence[Any], last: str = "") -> tuple[list[Any], Any]:
        """Each array's type, start and shape, up to the one named `last`, and the end offset."""
        declared, places, end = self._declare(*sizes), [], self._scalars
        for name in self._arrays:
            dtype, *shape = declared[name]
            places.append((dtype, end, shape))
            end = end + math.prod(shape[1:], start=shape[0])
            if name == last:
                break
        return places, end


def _view(state: Array, dtype: Any, start: int, shape: list[int]) -> Array:
    return np.ndarray(shape, _NUMPY[dtype], state, 8 * start)


class _Parts:
    """A state's parts in Python. Each view is made when it is first asked for."""

    def __init__(self, layout: Layout, state: Array) -> None:
        self._layout, self._state = layout, state
        self.head = np.ndarray(1, layout._head, state)[0]

    def __getattr__(self, name: str) -> Array:
        if name.startswith("_") or name not in self._layout._arrays:
            raise AttributeError(name)
        places, _ = self._layout._place(self.head.item()[: len(self._layout._sizes)], name)
        return vars(self).setdefault(name, _view(self._state, *places[-1]))


def parts_of(layout: Layout, state: Array) -> Any:
    """Views of a state's parts, in Python or in compiled code. Python indexes `head` by name."""
    return _Parts(layout, state)


class _LayoutType(types.Dummy):
    def __init__(self, name: str, layout: Layout) -> None:
        self.layout = layout
        super().__init__(f"Layout({name})")


register_model(_LayoutType)(models.OpaqueModel)
lower_constant(_LayoutType)(lambda context, *_: context.get_dummy_value())


class _Size:
    """An integer in compiled code, on which a declaration's arithmetic emits instructions."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    def __add__(self, other: Any) -> _Size:
        return _Size(self.builder, self.builder.add(self.value, _value(other)))

    def __mul__(self, other: Any) -> _Size:
        return _Size(self.builder, self.builder.mul(self.value, _value(other)))

    __radd__, __rmul__ = __add__, __mul__


def _value(size: Any) -> Any:
    return size.value if isinstance(size, _Size) else cgutils.intp_t(size)


class _PartsType(types.Type):
    """A state's parts in compiled code: only its address and sizes, so it is cheap to pass."""

    def __init__(self, layout: _LayoutType) -> None:
        self.layout = layout.layout
        super().__init__(f"Parts({layout})")


@register_model(_PartsType)
class _PartsModel(models.StructModel):
    def __init__(self, manager: Any, kind: _PartsType) -> None:
        sizes = [(name, types.int64) for name in kind.layout._sizes]
        super().__init__(manager, kind, [("words", types.CPointer(types.int64)), *sizes])


@type_callable(parts_of)
def _type_parts(_: Any) -> Callable[..., Any]:
    return lambda layout, state: _PartsType(layout)


@lower_builtin(parts_of, _LayoutType, types.Array)
def _emit_parts(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    layout = signature.return_type.layout
    state = context.make_array(signature.args[1])(context, builder, args[1])
    words = builder.bitcast(state.data, cgutils.intp_t.as_pointer())

    def require(length: Any) -> None:
        with builder.if_then(builder.icmp_unsigned(">", _value(length), state.nitems), False):
            context.call_conv.return_user_exc(builder, ValueError, ("the state is too short",))

    require(layout._scalars)
    sizes = [builder.load(builder.gep(words, [_value(k)])) for k in range(len(layout._sizes))]
    require(layout._place([_Size(builder, size) for size in sizes])[1])
    return cgutils.make_anonymous_struct(builder, [words, *sizes])


@infer_getattr
class _PartsAttributes(AttributeTemplate):
    key = _PartsType

    def generic_resolve(self, parts: _PartsType, name: str) -> Any:
        return parts.layout._type_of(name)


@lower_getattr_generic(_PartsType)
def _emit_part(context: Any, builder: Any, parts: _PartsType, value: Any, name: str) -> Any:
    layout, kind = parts.layout, parts.layout._type_of(name)
    words, *sizes = cgutils.unpack_tuple(builder, value, 1 + len(layout._sizes))
    if name == "head":
        return builder.bitcast(words, context.get_value_type(kind))
    dtype, start, shape = layout._place([_Size(builder, size) for size in sizes], name)[0][-1]
    first = builder.gep(words, [_value(start)])
    data = builder.bitcast(first, context.get_data_type(dtype).as_pointer())
    return emit_array(context, builder, kind, data, [*map(_value, shape)])


@intrinsic
def size_of(_: Any, layout: Any, sizes: Any) -> Any:
    """`Layout.size` in compiled code. `sizes` is in declared order, as at the start of a state."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        values = [_Size(builder, each) for each in cgutils.unpack_tuple(builder, args[1])]
        return _value(layout.layout._place(values)[1])

    return types.int64(layout, types.UniTuple(types.int64, len(sizes))), emit
