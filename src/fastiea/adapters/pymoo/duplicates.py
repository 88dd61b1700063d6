"""Duplicate elimination."""

from typing import Any

import numpy as np
from pymoo.core.duplicate import DefaultDuplicateElimination

from fastiea._support.aliases import Array
from fastiea.adapters._genes import is_plain
from fastiea.adapters.pymoo.population import quick


class DuplicateElimination(DefaultDuplicateElimination):
    """pymoo's default elimination, by hashing wherever that gives the same answer.

    Whole numbers are hashed if `epsilon` is below 1. Other values are compared by distance.
    """

    def _do(self, pop: Any, other: Any, is_duplicate: Array) -> Array:
        groups = [self.func(quick(each)) for each in (pop, other) if each is not None]
        if not (0 <= self.epsilon < 1 and all(map(_is_integer_matrix, groups))):
            return super()._do(pop, other, is_duplicate)
        common = np.result_type(*groups)
        if common.kind == "f":
            groups = [group + 0.0 for group in groups]  # -0.0 becomes 0.0
        rows, *earlier = (
            [row.tobytes() for row in group.astype(common, copy=False)] for group in groups
        )
        seen = set(*earlier)
        for k, row in enumerate(rows):
            if row in seen:
                is_duplicate[k] = True
            elif other is None:
                seen.add(row)
        return is_duplicate


def _is_integer_matrix(values: Any) -> bool:
    if not (isinstance(values, np.ndarray) and values.ndim == 2 and is_plain(values)):
        return False
    if values.dtype.kind != "f":
        return True
    return bool((np.isfinite(values) & (values == values.round())).all())
