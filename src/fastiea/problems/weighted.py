"""Problems that add weights. Each sum is exact until its last step, whatever its order."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks, memory
from fastiea._support.aliases import Array
from fastiea.bits.packed import width_of
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.evolving.scoring import PROBLEM, WEIGHTED
from fastiea.problems.problem import Problem, checked_length, problem_state

_LARGEST_SUM = 1e300


class Linear(Problem):
    """The sum of the `weights` of the ones."""

    def __init__(self, weights: ArrayLike) -> None:
        values = _vector("weights", weights)
        self.length, self._state = len(values), _weighted_state(_split("weights", values))
        self.optimum = Problem.__call__(self, values > 0)


class Knapsack(Problem):
    """The sum of the `values` of the ones, if that of their `weights` is at most `capacity`.

    A heavier string scores minus its excess; or, where the negative values add up to -v,
    -v - (1 + v) * excess. So it ranks below all that fit.
    """

    def __init__(self, values: ArrayLike, weights: ArrayLike, capacity: float) -> None:
        gains, loads = _vector("values", values), _vector("weights", weights)
        if len(gains) != len(loads):
            raise ValueError(f"there are {len(gains)} values, but {len(loads)} weights")
        capacity = checks.non_negative("capacity", capacity)
        self.length = len(gains)
        self._state = _weighted_state(
            _split("values", gains),
            _split("weights", loads),
            capacity=capacity,
            allowance=2.0**-51 * capacity if (loads % 1).any() else 0.0,  # so 0.1 + 0.2 fits 0.3
            floor=Linear(gains)(gains < 0),
        )


class Quadratic(Problem):
    """x'Qx, for a square `matrix` Q that is dense or one of SciPy's sparse kinds."""

    def __init__(self, matrix: Any) -> None:
        from scipy import sparse

        given = matrix if sparse.issparse(matrix) else checks.finite("matrix", matrix)
        if len(given.shape) != 2 or given.shape[0] != given.shape[1]:
            raise ValueError(f"matrix must be square, not of shape {given.shape}")
        self.length = length = checked_length(given.shape[0])
        entries = sparse.coo_array(given)
        memory.require(200 * entries.nnz + 40 * length, "the matrix's pairs")
        rows, columns = entries.row.astype(np.int64), entries.col.astype(np.int64)
        parts = _split("matrix", checks.finite("the matrix's entries", np.append(entries.data, 0)))[
            :, :-1
        ]
        single = rows == columns
        diagonal = np.array([np.bincount(rows[single], part[single], length) for part in parts])
        pairs = _pairs(rows[~single], columns[~single], parts[:, ~single], length)
        self._state = _weighted_state(diagonal, **pairs)


def _vector(name: str, values: ArrayLike) -> Array:
    vector = checks.finite(name, values)
    if vector.ndim != 1:
        raise ValueError(f"{name} must list a number for each bit, not have shape {vector.shape}")
    return vector


def _split(name: str, terms: Array) -> Array:
    """Rows that add up to `terms`, from the coarsest. Within a row, no sum is ever rounded.

    Adding and taking away a large power of two rounds each term to a grid, on which all their sums
    fit a float with a bit to spare. What that leaves is split in turn. Whole numbers take one row.
    """
    parts: list[Array] = []
    with np.errstate(over="ignore"):
        while (total := abs(terms).sum()) or not parts:
            if total > _LARGEST_SUM:
                raise ValueError(f"the magnitudes in {name} must add up to at most {_LARGEST_SUM}")
            coarse = math.ldexp(4.0, math.frexp(total)[1])
            parts.append((terms + coarse) - coarse)
            terms = terms - parts[-1]
    return np.array(parts)


def _pairs(rows: Array, columns: Array, parts: Array, length: int) -> dict[str, Any]:
    """The matrix plus its transpose, in blocks of a vector's width if those are full enough."""
    places = np.concatenate([rows, columns]).astype(np.uint64) << np.uint64(32)
    places |= np.concatenate([columns, rows]).astype(np.uint64)
    for block in (LANES, 1):
        blocks, numbers = np.unique(places // np.uint64(block), return_inverse=True)
        if 3 * len(blocks) <= len(np.unique(places)):
            break
    slots, firsts = (
        numbers * block + (places % np.uint64(block)).astype(np.int64),
        blocks * np.uint64(block),
    )
    return {
        "block": block,
        "blocks": len(blocks),
        "pairs": [np.bincount(slots, np.tile(part, 2), block * len(blocks)) for part in parts],
        "columns": firsts.astype(np.uint32) // block,
        "rows": length + 1,
        "starts": np.searchsorted(firsts >> np.uint64(32), np.arange(length + 1, dtype=np.uint64)),
    }


def _weighted_state(
    values: Array, loads: Array | None = None, floor: float = -math.inf, **more: Any
) -> Array:
    length, padded = values.shape[1], 64 * width_of(values.shape[1])
    sums = len(values) + (0 if loads is None else len(loads))
    slack = 2.0**-47 * abs(values[0]).sum()
    state = problem_state(
        WEIGHTED,
        length,
        sums=sums,
        padded=padded,
        values=len(values),
        floor=floor,
        slack=slack,
        **more,
    )
    weights = parts_of(PROBLEM, state).weights[:, :length]
    weights[: len(values)] = values
    if loads is not None:
        weights[len(values) :] = loads
    return state
