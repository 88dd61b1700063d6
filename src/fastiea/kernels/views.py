"""Arrays that cost nothing to make: windows on other arrays, and scratch on the stack."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array


def address(context: Any, builder: Any, kind: Any, array: Any, at: Any, count: Any) -> Any:
    """Emit a pointer to `count` elements from offset `at`, checked if bounds checks are on."""
    view = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for edge in (at, builder.add(at, count)):
            cgutils.do_boundscheck(context, builder, edge, builder.add(view.nitems, at.type(1)))
    return builder.gep(view.data, [at])


def _array(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    strides = [cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for side in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], side))
    array = context.make_array(kind)(context, builder)
    populate_array(array, data, shape, strides, strides[-1], meminfo=None)
    return array._getvalue()


@intrinsic
def flat_view(_: Any, array: Any, at: Any, size: Any) -> Any:
    """`size` elements of a C-contiguous array from offset `at`, without a slice's clipping."""
    kind = array.copy(ndim=1)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _array(context, builder, kind, address(context, builder, array, *args), [args[2]])

    return kind(array, types.intp, types.intp), emit


@intrinsic
def rows_view(_: Any, array: Any, at: Any, rows: Any, width: Any) -> Any:
    """`flat_view` as `rows` rows of `width` elements."""
    kind = array.copy(ndim=2)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        data = address(context, builder, array, args[0], args[1], builder.mul(*args[2:]))
        return _array(context, builder, kind, data, list(args[2:]))

    return kind(array, types.intp, types.intp, types.intp), emit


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
        return _array(context, builder, kind, data, [cgutils.intp_t(count)])

    return kind(size, dtype), emit
