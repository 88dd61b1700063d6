"""Single instructions and C calls that Numba has no public name for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fastiea.kernels.compiler.internals import cgutils


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    """Count the zeros below the lowest set bit; 64 if none is set."""
    return word(word), lambda _, builder, __, args: builder.cttz(args[0], cgutils.false_bit)


@intrinsic
def leading_zeros(_: Any, word: Any) -> Any:
    """Count the zeros above the highest set bit; 64 if none is set."""
    return word(word), lambda _, builder, __, args: builder.ctlz(args[0], cgutils.false_bit)


@intrinsic
def high_product(_: Any, a: Any, b: Any) -> Any:
    """The upper word of the product of two words."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        product = builder.mul(*(builder.zext(arg, ir.IntType(128)) for arg in args))
        return builder.trunc(builder.lshr(product, product.type(64)), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), emit


@intrinsic
def unpredictable(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """A choice between two scalars that LLVM must not turn into a branch."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        choice = builder.select(*args)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    kind = types.unliteral(if_true)
    return kind(types.boolean, kind, kind), emit


@intrinsic
def both(_: Any, a: Any, b: Any) -> Any:
    """`a and b` as one test, which LLVM must not split into two branches."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        flag = builder.zext(builder.and_(*args), cgutils.int32_t)
        unchanged = ir.FunctionType(flag.type, [flag.type])
        return cgutils.is_true(
            builder, builder.asm(unchanged, "", "=r,0", [flag], side_effect=False)
        )

    return types.boolean(types.boolean, types.boolean), emit


@intrinsic
def fetch_add(_: Any, array: Any, amount: Any) -> Any:
    """Atomically add to `array[0]`, and return its old value."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        return builder.atomic_rmw("add", data, args[1], "monotonic")

    return array.dtype(array, array.dtype), emit


@intrinsic
def call_c(_: Any, address: Any, arguments: Any) -> Any:
    """Call a C function of 64-bit integers or pointers. If it is void, ignore the result."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        values = cgutils.unpack_tuple(builder, args[1])
        kind = ir.FunctionType(ir.IntType(64), [value.type for value in values])
        return builder.call(builder.inttoptr(args[0], kind.as_pointer()), values)

    return types.int64(address, arguments), emit


@intrinsic(prefer_literal=True)
def raise_numbered(_: Any, number: Any, prefix: Any, messages: Any) -> Any:
    """Raise ValueError with line `number` (from 1) of the constant `messages`, unless it is 0."""
    if not all(isinstance(each, types.StringLiteral) for each in (prefix, messages)):
        return None

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        with builder.if_then(cgutils.is_not_null(builder, args[0]), likely=False):
            for k, line in enumerate(messages.literal_value.splitlines(), 1):
                with builder.if_then(builder.icmp_signed("==", args[0], args[0].type(k))):
                    message = f"{prefix.literal_value}: {line}"
                    context.call_conv.return_user_exc(builder, ValueError, (message,))

    return types.void(types.int64, prefix, messages), emit
