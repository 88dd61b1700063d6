"""Checks on arguments that name states."""

from typing import Any

import numpy as np

from fastiea._support import checks
from fastiea._support.aliases import Array


def distribution_over(name: str, value: Any, states: int) -> Array:
    """A new distribution over states, from probabilities or from the number of one state."""
    if np.isscalar(value):
        return np.eye(1, states, checks.integer(name, value, 0, states - 1))[0]
    if (shape := checks.numeric(name, value).shape) != (states,):
        raise ValueError(
            f"{name} must have a probability for each of {states} states, not shape {shape}"
        )
    return checks.distribution(name, value)


def state_mask(name: str, value: Any, states: int) -> Array:
    """A new mask of states, from a mask or from state numbers."""
    listed = list(value) if isinstance(value, set | frozenset) else value
    chosen = np.atleast_1d(checks.array(name, listed))

    if chosen.dtype == bool:
        if chosen.shape != (states,):
            raise ValueError(f"a mask of {name} must have shape ({states},), not {chosen.shape}")
        return chosen.copy()
    numbers = checks.whole(name, chosen) if chosen.size else np.empty(0, np.int64)
    if (wrong := (numbers < 0) | (numbers >= states)).any():
        found = checks.first_where(name, numbers, wrong)
        raise ValueError(f"states run from 0 to {states - 1}, but {found}")
    return np.bincount(numbers.ravel(), minlength=states) > 0
