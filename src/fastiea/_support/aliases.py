"""Type aliases. This module imports nothing of fastiea's, so every layer may use it."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]

type Word = Any
"""A uint64, or a vector of them. Mixed with an int64 it loses bits, so operands are cast."""

type Stream = Any
"""An `Rng`, or the uint64 array that holds its position."""
