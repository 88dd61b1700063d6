"""Numba kernels. The names in `__all__` are public, for use inside your own `@njit` code.

They check nothing and allocate nothing. `rng` is a `fastiea.Rng`.
"""

from fastiea.kernels.appearance import (
    appearance_log_probability,
    appearance_mutate,
    appearance_reset,
    appearance_sample,
    appearance_size,
    appearance_update,
)
from fastiea.kernels.designs import cross_picks, mutate_designs, randomise_designs

__all__ = [
    "appearance_log_probability",
    "appearance_mutate",
    "appearance_reset",
    "appearance_sample",
    "appearance_size",
    "appearance_update",
    "cross_picks",
    "mutate_designs",
    "randomise_designs",
]
