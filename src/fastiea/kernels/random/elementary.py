"""exp, log and cos from IEEE arithmetic alone, to within a few ulps.

The versions in libm and NumPy differ between CPUs and systems, so nothing that decides a sample may
call them. These give the same bits everywhere.
"""

import math
from typing import Any

import numpy as np
from numba import uint64

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.jit import inline, short_kernel
from fastiea.kernels.compiler.simd import bits_of, from_bits, maximum, minimum

ROUNDER = float(3 << 51)
"""Adding it rounds a float below 2**51 to a whole number, which then fills the low bits."""

# log 2 in two parts. The first has few digits, so its product with an exponent is exact.
_LOG2_HIGH, _LOG2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_SMALLEST_NORMAL = 2.2250738585072014e-308

# Taylor series, from the highest power down.
_EXP = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
_QUICK_EXP = _EXP[-7:]
_SINE = tuple((1 - k % 2 * 2) / math.factorial(2 * k + 1) for k in range(10, -1, -1))
_ATANH = tuple(1 / (2 * k + 1) for k in range(10, -1, -1))


@inline
def _polynomial(coefficients: tuple[float, ...], x: Any) -> Any:
    total = x * coefficients[0] + coefficients[1]
    for k in range(2, len(coefficients)):
        total = total * x + coefficients[k]
    return total


@inline
def nearest(x: Any) -> Any:
    """The nearest whole number, for a float below 2**51 or a vector of them."""
    return (x + ROUNDER) - ROUNDER


@inline
def as_floats(words: Any) -> Any:
    """Convert words within 2**51 of zero to floats. AVX2 has no instruction for this."""
    return from_bits(words + bits_of(ROUNDER)) - ROUNDER


@inline
def as_words(floats: Any) -> Any:
    """The inverse of `as_floats`, for whole numbers."""
    return bits_of(floats + ROUNDER) - bits_of(ROUNDER)


@inline
def _power_of_two(exponent: Any) -> Any:
    return from_bits(bits_of(exponent + (ROUNDER + 1023.0)) << uint64(52))


@inline
def exp(x: Any) -> Any:
    """e**x, for a float or a vector."""
    x = minimum(maximum(x, -746.0), 710.0)
    exponent = nearest(x * (1 / _LOG2_HIGH))
    rest = (x - exponent * _LOG2_HIGH) - exponent * _LOG2_LOW
    half = nearest(exponent * 0.5)
    # 2**exponent is applied in two factors, so that the result can underflow and overflow.
    return _polynomial(_EXP, rest) * _power_of_two(half) * _power_of_two(exponent - half)


@inline
def quick_exp(x: Any) -> Any:
    """`exp` to about 1e-7, for x from -700 to 700."""
    exponent = nearest(x * (1 / _LOG2_HIGH))
    return _polynomial(_QUICK_EXP, x - exponent * _LOG2_HIGH) * _power_of_two(exponent)


@inline
def log_of_normal(x: Any) -> Any:
    """log x, for a positive float that is not subnormal, or a vector of them."""
    shifted = bits_of(x) + (bits_of(1.0) - bits_of(math.sqrt(0.5)))
    exponent = as_floats(shifted >> uint64(52)) - 1023.0
    mantissa = from_bits((shifted & uint64(2**52 - 1)) + bits_of(math.sqrt(0.5)))
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    small = 2.0 * ratio * _polynomial(_ATANH, ratio * ratio) + exponent * _LOG2_LOW
    return exponent * _LOG2_HIGH + small


@short_kernel
def log(x: float) -> float:
    """log x, for a finite float >= 0."""
    if x >= _SMALLEST_NORMAL:
        return log_of_normal(float(x))
    return log_of_normal(x * 2.0**64) - 64 * (_LOG2_HIGH + _LOG2_LOW) if x else -math.inf


@short_kernel
def log1p(x: float) -> float:
    """log(1 + x), for a finite x >= 0. The quotient undoes the rounding of the sum."""
    total = 1.0 + x
    return x if total == 1.0 else log(total) * (x / (total - 1.0))


@inline
def cos_of_turn(turn: float) -> float:
    """cos(2 pi turn), for a turn from 0 to 1."""
    angle = (abs(turn - 0.5) - 0.25) * math.tau
    return angle * _polynomial(_SINE, angle * angle)


@short_kernel
def power(base: float, exponent: float) -> float:
    """`base ** exponent`, for a base >= 0 and an exponent > 0."""
    return exp(log(base) * exponent)


def exp_each(values: Array) -> Array:
    """`exp` of a whole array. NumPy's own differs in its last bits between CPUs."""
    results = np.array(values, np.float64, order="C")
    _exp_in_place(results.reshape(-1))
    return results


@short_kernel
def _exp_in_place(values: Array) -> None:
    for k, value in enumerate(values):
        values[k] = exp(value)
