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
from fastiea.problems.problem import TOO_FINE, Problem, checked_length, exact_floats, problem_state

_LARGEST_SUM = 1e300


class Linear(Problem):
    """A string scores the sum of the `weights` of its ones.

    >>> import fastiea as fi
    >>> problem = fi.problems.Linear([3, -1, 2])
    >>> problem([1, 1, 0]), problem.optimum
    (2.0, 5.0)
    """

    def __init__(self, weights: ArrayLike) -> None:
        values = _vector("weights", weights)
        self.length = len(values)
        self._state = _weighted_state(_split("weights", values))
        _require_effect("weights[{}]", abs(values), max(values, -values, key=np.sum))
        self.optimum = Problem.__call__(self, values > 0)


class Knapsack(Problem):
    """A string scores the sum of its ones' `values`, if their `weights` sum to at most `capacity`.

    A heavier string scores minus its excess weight; or -v - (1 + v) * excess, if the negative
    values add up to -v. So it ranks below every string that fits.

    >>> import fastiea as fi
    >>> problem = fi.problems.Knapsack(values=[6, 5, 4], weights=[3, 2, 2], capacity=4)
    >>> problem([[0, 1, 1], [1, 1, 1]]).tolist()
    [9.0, -3.0]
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
            floor=math.fsum(gains[gains < 0]),
        )
        _require_effect("values[{}]", abs(gains), gains)
        _require_effect("weights[{}]", abs(loads), loads, capacity)


class Quadratic(Problem):
    """A string x scores x'Qx, for a square `matrix` Q: a dense array or a SciPy sparse one.

    >>> import fastiea as fi
    >>> fi.problems.Quadratic([[1, -4], [0, 2]])([[0, 1], [1, 1]]).tolist()
    [2.0, -1.0]
    """

    def __init__(self, matrix: Any) -> None:
        from scipy import sparse

        given = matrix if sparse.issparse(matrix) else exact_floats("matrix", matrix)
        if len(given.shape) != 2 or given.shape[0] != given.shape[1]:
            raise ValueError(f"matrix must be square, not of shape {given.shape}")
        self.length = length = checked_length(given.shape[0])
        entries = sparse.coo_array(given)
        memory.require(200 * entries.nnz + 40 * length, "the matrix's pairs")
        rows, columns = entries.row.astype(np.int64), entries.col.astype(np.int64)
        terms = exact_floats("the matrix's entries", np.append(entries.data, 0))[:-1]
        parts = _split("matrix", terms)
        largest = np.zeros(length)
        for genes in (rows, columns):
            np.maximum.at(largest, genes, abs(terms))
        _require_effect("the largest entry for bit {}", largest, terms)
        single = rows == columns
        diagonal = np.array([np.bincount(rows[single], part[single], length) for part in parts])
        pairs = _pairs(rows[~single], columns[~single], parts[:, ~single], length)
        self._state = _weighted_state(diagonal, **pairs)


def _vector(name: str, values: ArrayLike) -> Array:
    vector = exact_floats(name, values)
    if vector.ndim != 1:
        raise ValueError(f"{name} must list a number for each bit, not have shape {vector.shape}")
    return vector


def _require_effect(name: str, effects: Array, terms: Array, cap: float = math.inf) -> None:
    """Refuse a bit whose effect would be rounded away in the highest sum of `terms`, up to `cap`.

    Otherwise a run could reach the best score with a string that is not the best.
    """
    highest = min(terms.clip(0).sum(), cap)
    spacing = math.ulp(highest)
    lost = (effects > 0) & (effects <= 2 * spacing)
    if lost.any() and (terms % spacing).any():
        bit = int(lost.argmax())
        raise ValueError(
            f"{name.format(bit)} is {effects[bit]:g} in size, which would be lost in a sum of "
            f"{highest:g}: {TOO_FINE}"
        )


def _split(name: str, terms: Array) -> Array:
    """Split `terms` into rows that add up to them, coarsest first. Any sum within a row is exact.

    Adding and taking away a large power of two rounds each term to a grid, on which all their sums
    fit a float with a bit to spare. The remainder is split in turn. Whole numbers take one row.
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
    """The matrix plus its transpose, in sparse SIMD-wide blocks if those are full enough."""
    places = np.concatenate([rows, columns]).astype(np.uint64) << np.uint64(32)
    places |= np.concatenate([columns, rows]).astype(np.uint64)
    for block in (LANES, 1):
        blocks, numbers = np.unique(places // np.uint64(block), return_inverse=True)
        if 3 * len(blocks) <= len(np.unique(places)):
            break
    slots = numbers * block + (places % np.uint64(block)).astype(np.int64)
    firsts = blocks * np.uint64(block)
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
    length = values.shape[1]
    terms = values if loads is None else np.concatenate([values, loads])
    sizes = {"sums": len(terms), "padded": 64 * width_of(length), "values": len(values)}
    slack = 2.0**-47 * abs(values[0]).sum()
    state = problem_state(WEIGHTED, length, floor=floor, slack=slack, **sizes, **more)
    parts_of(PROBLEM, state).weights[:, :length] = terms
    return state
