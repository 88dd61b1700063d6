"""Non-negative numbers with a float's digits and no limit to their range.

Along a line of a million states, chances fall to 10**-100000 and may rise again.
"""

import dataclasses
from typing import Any

import numpy as np

from fastiea._support.aliases import Array

_OF_ZERO = -(2**60)


@dataclasses.dataclass(frozen=True)
class Wide:
    """The vector `digits * 2**exponents`."""

    digits: Array
    exponents: Array

    @staticmethod
    def of(values: Array, exponents: Array | int = 0) -> "Wide":
        """From floats, times these powers of two."""
        digits, more = np.frexp(values)
        return Wide(digits, np.where(digits == 0, _OF_ZERO, more.astype(np.int64) + exponents))

    @staticmethod
    def joined(first: "Wide", second: "Wide") -> "Wide":
        return Wide(
            np.append(first.digits, second.digits), np.append(first.exponents, second.exponents)
        )

    def floats(self, exponents: Array | int = 0) -> Array:
        """Over these powers of two. They may underflow to 0, and overflow to inf."""
        with np.errstate(over="ignore"):
            return np.ldexp(
                self.digits, (self.exponents - exponents).clip(-2000, 2000).astype(np.intc)
            )

    def sums(self, groups: Array, count: int) -> "Wide":
        """The total of each of `count` groups."""
        largest = np.full(count, _OF_ZERO)
        np.maximum.at(largest, groups, self.exponents)
        return Wide.of(np.bincount(groups, self.floats(largest[groups]), count), largest)

    def __getitem__(self, index: Any) -> "Wide":
        return Wide(self.digits[index], self.exponents[index])

    def __add__(self, other: "Wide") -> "Wide":
        largest = np.maximum(self.exponents, other.exponents)
        return Wide.of(self.floats(largest) + other.floats(largest), largest)

    def __mul__(self, other: "Wide") -> "Wide":
        return Wide.of(self.digits * other.digits, self.exponents + other.exponents)

    def __truediv__(self, other: "Wide") -> "Wide":
        return Wide.of(self.digits / other.digits, self.exponents - other.exponents)
