"""Type aliases. This module imports nothing of fastiea's, so every layer may use it."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

Word: TypeAlias = Any
"""A uint64, or a vector of them. Mixed with an int64 it loses bits, so operands are cast."""

Stream: TypeAlias = Any
"""An `Rng`, or the uint64 array that holds its position."""
