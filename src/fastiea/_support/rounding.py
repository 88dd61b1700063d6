"""The one rule for when scores that differ by rounding alone count as equal."""

import math
from typing import Any

import numpy as np

from fastiea._support.aliases import Array

_RELATIVE_ERROR = 1e-12
_LARGEST_ERROR = 0.25  # so that two whole numbers are never taken for each other


def rounding_error(scores: Any, known: float | None = None) -> Any:
    """How far rounding may have moved each score: by the `known` bound, if there is one."""
    if known is not None:
        return known
    return np.minimum(_RELATIVE_ERROR * np.abs(scores), _LARGEST_ERROR)


def least_reaching(target: float, known: float | None = None) -> float:
    """The lowest score that counts as reaching `target`."""
    return target if math.isinf(target) else target - float(rounding_error(target, known))


def merge_ties(values: Array, errors: Any) -> Array:
    """A copy in which values that lie within their `errors` of each other are equal."""
    order = np.argsort(values, axis=None)
    ascending, errors = values.ravel()[order], np.broadcast_to(errors, values.shape).ravel()[order]
    starts_group = np.r_[True, np.diff(ascending) > np.maximum(errors[1:], errors[:-1])]
    merged = np.empty(values.size)
    merged[order] = ascending[starts_group][starts_group.cumsum() - 1]
    return merged.reshape(values.shape)
