"""Numba kernels. The names in `__all__` are public and stable, for your own `@njit` code.

They check nothing and allocate nothing. Arrays are C-contiguous, and `rng` is a `fastiea.Rng`.
"""

from fastiea.kernels.alias import build_alias as selection_table
from fastiea.kernels.appearance import (
    appearance_log_probability,
    appearance_mutate,
    appearance_reset,
    appearance_sample,
    appearance_size,
    appearance_update,
)
from fastiea.kernels.designs import cross_picks, mutate_designs, randomise_designs
from fastiea.kernels.packing import count_rows
from fastiea.kernels.public import (
    crossover_words,
    log_transition_probability,
    mutate_words,
    randomise_words,
    reproduce_named,
    reproduce_selected,
    reproduce_words,
    transition_work_size,
)
from fastiea.kernels.transition import log_offspring_probability

__all__ = [
    "appearance_log_probability",
    "appearance_mutate",
    "appearance_reset",
    "appearance_sample",
    "appearance_size",
    "appearance_update",
    "count_rows",
    "cross_picks",
    "crossover_words",
    "log_offspring_probability",
    "log_transition_probability",
    "mutate_designs",
    "mutate_words",
    "randomise_designs",
    "randomise_words",
    "reproduce_named",
    "reproduce_selected",
    "reproduce_words",
    "selection_table",
    "transition_work_size",
]
