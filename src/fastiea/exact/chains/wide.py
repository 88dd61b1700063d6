"""Non-negative numbers with a float's precision and an unlimited exponent.

Along a line of a million states, chances fall to 10**-100000 and may rise again.
"""

import dataclasses
from typing import Any

import numpy as np

from fastiea._support.aliases import Array

_ZERO_EXPONENT = -(2**60)


@dataclasses.dataclass(frozen=True)
class Wide:
    """The vector `mantissas * 2**exponents`."""

    mantissas: Array
    exponents: Array

    @staticmethod
    def of(values: Array, exponents: Array | int = 0) -> Wide:
        """The vector `values * 2**exponents`."""
        mantissas, own = np.frexp(values)
        total = own.astype(np.int64) + exponents
        return Wide(mantissas, np.where(mantissas == 0, _ZERO_EXPONENT, total))

    @staticmethod
    def joined(first: Wide, second: Wide) -> Wide:
        mantissas = np.append(first.mantissas, second.mantissas)
        return Wide(mantissas, np.append(first.exponents, second.exponents))

    def floats(self, exponents: Array | int = 0) -> Array:
        """The values divided by `2**exponents`, which may underflow to 0 or overflow to inf."""
        with np.errstate(over="ignore"):
            shifts = (self.exponents - exponents).clip(-2000, 2000)
            return np.ldexp(self.mantissas, shifts.astype(np.intc))

    def sums(self, groups: Array, count: int) -> Wide:
        """The total of each of `count` groups."""
        largest = np.full(count, _ZERO_EXPONENT)
        np.maximum.at(largest, groups, self.exponents)
        return Wide.of(np.bincount(groups, self.floats(largest[groups]), count), largest)

    def __getitem__(self, index: Any) -> Wide:
        return Wide(self.mantissas[index], self.exponents[index])

    def __add__(self, other: Wide) -> Wide:
        largest = np.maximum(self.exponents, other.exponents)
        return Wide.of(self.floats(largest) + other.floats(largest), largest)

    def __mul__(self, other: Wide) -> Wide:
        return Wide.of(self.mantissas * other.mantissas, self.exponents + other.exponents)

    def __truediv__(self, other: Wide) -> Wide:
        return Wide.of(self.mantissas / other.mantissas, self.exponents - other.exponents)
