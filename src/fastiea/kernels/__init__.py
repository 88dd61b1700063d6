"""Numba kernels. The names in `__all__` are public and stable, for your own `@njit` code.

Each refuses a wrong dtype or layout when it compiles, and wrong shapes or values on entry. None
allocates. `rng` is a `fastiea.Rng`.
"""

from fastiea.kernels.public.appearance import (
    appearance_log_probability,
    appearance_mutate,
    appearance_reset,
    appearance_sample,
    appearance_size,
    appearance_update,
)
from fastiea.kernels.public.designs import (
    adapted_spread,
    cross_picks,
    is_allowed,
    mutate_by_kind,
    mutate_designs,
    randomise_designs,
)
from fastiea.kernels.public.packed import (
    bit_at,
    count_ones,
    count_rows,
    crossover_words,
    mutate_words,
    randomise_words,
    reproduce_named,
    reproduce_selected,
    reproduce_words,
    select_rows,
    selection_table,
)
from fastiea.kernels.public.probabilities import (
    log_offspring_probability,
    log_transition_probability,
    transition_work_size,
)

__all__ = [
    "adapted_spread",
    "appearance_log_probability",
    "appearance_mutate",
    "appearance_reset",
    "appearance_sample",
    "appearance_size",
    "appearance_update",
    "bit_at",
    "count_ones",
    "count_rows",
    "cross_picks",
    "crossover_words",
    "is_allowed",
    "log_offspring_probability",
    "log_transition_probability",
    "mutate_by_kind",
    "mutate_designs",
    "mutate_words",
    "randomise_designs",
    "randomise_words",
    "reproduce_named",
    "reproduce_selected",
    "reproduce_words",
    "select_rows",
    "selection_table",
    "transition_work_size",
]
