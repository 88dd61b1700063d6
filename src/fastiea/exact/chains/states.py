"""Checks on arguments that name states."""

from typing import Any

import numpy as np

from fastiea._support import checks
from fastiea._support.aliases import Array


def distribution_over(name: str, value: Any, states: int) -> Array:
    """A private distribution over states, given as one or as the number of a single state."""
    if np.isscalar(value):
        return np.eye(1, states, checks.integer(name, value, 0, states - 1))[0]
    if (shape := checks.numeric(name, value).shape) != (states,):
        raise ValueError(
            f"{name} must have a probability for each of {states} states, not shape {shape}"
        )
    return checks.distribution(name, value)


def state_mask(name: str, value: Any, states: int) -> Array:
    """A set of states as a new mask, given as one or as their numbers."""
    chosen = np.atleast_1d(
        checks.array(name, list(value) if isinstance(value, set | frozenset) else value)
    )
    if chosen.dtype == bool:
        if chosen.shape != (states,):
            raise ValueError(f"a mask of {name} must have shape ({states},), not {chosen.shape}")
        return chosen.copy()
    numbers = checks.whole(name, chosen) if chosen.size else np.empty(0, np.int64)
    if (wrong := (numbers < 0) | (numbers >= states)).any():
        raise ValueError(
            f"states run from 0 to {states - 1}, but {checks.first_where(name, numbers, wrong)}"
        )
    return np.bincount(numbers.ravel(), minlength=states) > 0
