"""pymoo's binary operators and duplicate elimination, faster. They follow its `seed`."""

from typing import Any

import numpy as np

from fastiea._support.aliases import Array
from fastiea._support.extras import needs_extra
from fastiea.adapters._genes import is_plain, sites, swap_half

with needs_extra("pymoo"):
    from pymoo.core.duplicate import DefaultDuplicateElimination
    from pymoo.operators.crossover import ux
    from pymoo.operators.mutation import bitflip

__all__ = ["BitflipMutation", "DuplicateElimination", "UniformCrossover"]


def _key(random_state: np.random.Generator) -> int:
    return int.from_bytes(random_state.bytes(8), signed=True)


class UniformCrossover(ux.UniformCrossover):
    """With probability `prob`, a mating's two children share out each gene by a fair coin."""

    def _do(self, _: Any, X: Array, *args: Any, random_state: Any, **kwargs: Any) -> Array:
        children = X.copy()
        swap_half(children[0], children[1], _key(random_state))
        return children


class BitflipMutation(bitflip.BitflipMutation):
    """With probability `prob`, an individual has each gene inverted with probability `prob_var`."""

    def _do(self, problem: Any, X: Array, *args: Any, random_state: Any, **kwargs: Any) -> Array:
        rates = np.array(self.get_prob_var(problem, size=len(X)), float)
        mutants, at = X.copy(), sites(rates, X.shape[1], _key(random_state))
        genes = mutants.reshape(-1)
        if genes.dtype == object:
            genes[at] = [type(gene)(not gene) for gene in genes[at]]
        else:
            genes[at] = genes[at] == 0  # pymoo's own `~` turns an integer 0 into -1 or 255
        return mutants


class DuplicateElimination(DefaultDuplicateElimination):
    """pymoo's default elimination, by hashing wherever that gives the same answer.

    It does for whole numbers and an `epsilon` below 1. Other values are compared by distance.
    """

    def _do(self, pop: Any, other: Any, is_duplicate: Array) -> Array:
        groups = [self.func(each) for each in (pop, other) if each is not None]
        if not (0 <= self.epsilon < 1 and all(map(_holds_whole_rows, groups))):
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


def _holds_whole_rows(values: Any) -> bool:
    if not (isinstance(values, np.ndarray) and values.ndim == 2 and is_plain(values)):
        return False
    return values.dtype.kind != "f" or bool(
        (np.isfinite(values) & (values == values.round())).all()
    )
