"""Fast, exact Numba kernels for interactive evolutionary algorithms."""

from fastiea import kernels, reference
from fastiea.appearance import AppearanceArray
from fastiea.operators import crossover, mutate, reproduce
from fastiea.packed import PackedBits, pack
from fastiea.rng import Rng
from fastiea.transition import (
    offspring_distribution,
    offspring_probability,
    transition_matrix,
    transition_probability,
)

__version__ = "0.1.0"

__all__ = [
    "AppearanceArray",
    "PackedBits",
    "Rng",
    "crossover",
    "kernels",
    "mutate",
    "offspring_distribution",
    "offspring_probability",
    "pack",
    "reference",
    "reproduce",
    "transition_matrix",
    "transition_probability",
]
