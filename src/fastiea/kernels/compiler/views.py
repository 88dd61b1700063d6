"""Arrays that cost nothing to make: windows on other arrays, and scratch on the stack."""

import functools
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_model

from fastiea.kernels.compiler.internals import (
    ArrayIteratorModel,
    cgutils,
    impl_ret_borrowed,
    populate_array,
)


def address(context: Any, builder: Any, kind: Any, array: Any, at: Any, count: Any) -> Any:
    """Emit a pointer to `count` elements from offset `at`, checked if bounds checks are on."""
    view = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for edge in (at, builder.add(at, count)):
            cgutils.do_boundscheck(context, builder, edge, builder.add(view.nitems, at.type(1)))
    return builder.gep(view.data, [at])


def emit_array(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    """Emit a C-contiguous array that owns nothing."""
    strides = [cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for side in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], side))
    array = context.make_array(kind)(context, builder)
    populate_array(array, data, shape, strides, strides[-1], meminfo=None)
    return array._getvalue()


def _view(array: Any, ndim: int) -> Any:
    """The signature and code of a view: (array, flat offset, one length per axis)."""
    kind = array.copy(ndim=ndim)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        size = functools.reduce(builder.mul, args[2:])
        data = address(context, builder, array, args[0], args[1], size)
        return emit_array(context, builder, kind, data, list(args[2:]))

    return kind(array, *[types.intp] * (1 + ndim)), emit


@intrinsic
def flat_view(_: Any, array: Any, at: Any, size: Any) -> Any:
    """`size` elements of a C-contiguous array from offset `at`, without a slice's clipping."""
    return _view(array, 1)


@intrinsic
def rows_view(_: Any, array: Any, at: Any, rows: Any, width: Any) -> Any:
    """`flat_view` as `rows` rows of `width` elements."""
    return _view(array, 2)


@intrinsic
def designs_view(_: Any, array: Any, at: Any, size: Any, chromosomes: Any, genes: Any) -> Any:
    """`flat_view` with three axes."""
    return _view(array, 3)


@intrinsic
def unsigned_view(_: Any, array: Any) -> Any:
    """The raw bits of an array of bools, or an unsigned array as it is."""
    kind = array.copy(dtype=types.uint8) if array.dtype == types.boolean else array
    return kind(array), lambda context, builder, _, args: args[0]


@intrinsic
def retyped(_: Any, array: Any, dtype: Any) -> Any:
    """`array.view(dtype)` for a C-contiguous array. Numba's own takes far longer to compile."""
    kind = array.copy(dtype=dtype.dtype)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        view = context.make_array(array)(context, builder, args[0])
        element = context.get_data_type(kind.dtype)
        *shape, last = cgutils.unpack_tuple(builder, view.shape, array.ndim)
        old, new = (cgutils.intp_t(each.dtype.bitwidth // 8) for each in (array, kind))
        shape.append(builder.udiv(builder.mul(last, old, flags=["nuw"]), new))
        data = builder.bitcast(view.data, element.as_pointer())
        return emit_array(context, builder, kind, data, shape)

    return (kind(array, dtype), emit) if array.layout == "C" else None


@intrinsic
def array_at(_: Any, address: Any, size: Any, dtype: Any) -> Any:
    """`size` elements at an address that C has given."""
    kind = types.Array(dtype.dtype, 1, "C")

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        data = builder.inttoptr(args[0], context.get_data_type(kind.dtype).as_pointer())
        return emit_array(context, builder, kind, data, [args[1]])

    return kind(types.int64, types.intp, dtype), emit


@intrinsic(prefer_literal=True)
def stack_array(_: Any, size: Any, dtype: Any) -> Any:
    """An uninitialised 1-D array of constant size that lives until the caller returns."""
    if not isinstance(size, types.IntegerLiteral):
        return None
    kind = types.Array(dtype.dtype, 1, "C")

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        count = size.literal_value
        data = cgutils.alloca_once(builder, context.get_data_type(kind.dtype), size=count)
        data.align = 64
        return emit_array(context, builder, kind, data, [cgutils.intp_t(count)])

    return kind(size, dtype), emit


@intrinsic
def read_only(_: Any, array: Any) -> Any:
    """A view of `array` that compiled code may not write to."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return impl_ret_borrowed(context, builder, signature.return_type, args[0])

    return array.copy(readonly=True)(array), emit


@intrinsic
def pinned(_: Any, array: Any) -> Any:
    """`array`, with its address held in a register instead of recomputed at each use."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        view = context.make_array(array)(context, builder, args[0])
        unchanged = ir.FunctionType(view.data.type, [view.data.type])
        view.data = builder.asm(unchanged, "", "=r,0", [view.data], side_effect=False)
        return impl_ret_borrowed(context, builder, array, view._getvalue())

    return array(array), emit


class _Rows(types.ArrayIterator):
    def __init__(self, array: Any) -> None:
        self.array_type = array
        types.SimpleIteratorType.__init__(self, f"rows({array})", array.copy(ndim=array.ndim - 1))


register_model(_Rows)(ArrayIteratorModel)


@intrinsic
def each_row(_: Any, array: Any) -> Any:
    """Iterate over a C-contiguous array's rows.

    Numba's own loop forgets that they are contiguous, and so compiles their callees a second time.
    """

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        rows = context.get_function("getiter", types.ArrayIterator(array)(array))
        return rows(builder, args)

    return _Rows(array)(array), emit
