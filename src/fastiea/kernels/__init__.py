"""Numba kernels. The names in `__all__` are public and stable, for your own `@njit` code.

They check nothing and allocate nothing. Arrays are C-contiguous, and `rng` is a `fastiea.Rng`.
"""

from fastiea.kernels.bits.packing import count_rows
from fastiea.kernels.bits.transition import log_offspring_probability
from fastiea.kernels.designs.appearance import (
    appearance_log_probability,
    appearance_mutate,
    appearance_reset,
    appearance_sample,
    appearance_size,
    appearance_update,
)
from fastiea.kernels.designs.operators import cross_picks, mutate_designs, randomise_designs
from fastiea.kernels.public.packed import (
    crossover_words,
    log_transition_probability,
    mutate_words,
    randomise_words,
    reproduce_named,
    reproduce_selected,
    reproduce_words,
    transition_work_size,
)
from fastiea.kernels.random.alias import build_alias as selection_table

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
