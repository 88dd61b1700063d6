"""Problems that count ones."""

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks, memory
from fastiea._support.aliases import Array
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.evolving.scoring import COUNTING, LEADING, PROBLEM
from fastiea.problems.problem import Problem, checked_length, exact_floats, problem_state


class Unitation(Problem):
    """A string with k ones scores `values[k]`, so its length is `len(values) - 1`.

    >>> import fastiea as fi
    >>> trap = fi.problems.Unitation([2, 1, 0, 3])
    >>> trap([[0, 0, 0], [1, 0, 1], [1, 1, 1]]).tolist()
    [2.0, 0.0, 3.0]
    """

    def __init__(self, values: ArrayLike) -> None:
        table = exact_floats("values", values)
        if table.ndim != 1 or len(table) < 2:
            raise ValueError(
                f"values must list the scores of 0 to length ones, not have shape {table.shape}"
            )
        self.length = checked_length(len(table) - 1)
        self.optimum = float(table.max())
        self._state = problem_state(COUNTING, self.length, levels=len(table), table=table)

    @property
    def values(self) -> Array:
        """The score of each count of ones."""
        return parts_of(PROBLEM, self._state).table.copy()


class OneMax(Unitation):
    """A string scores its number of ones.

    >>> import fastiea as fi
    >>> fi.problems.OneMax(4)([1, 0, 1, 1])
    3.0
    """

    _has_data = False

    def __init__(self, length: int) -> None:
        super().__init__(_counts(length))


class Jump(Unitation):
    """A string scores k + ones; but length - ones in the gap of k - 1 counts below the optimum.

    >>> import fastiea as fi
    >>> fi.problems.Jump(5, k=2).values.tolist()
    [2.0, 3.0, 4.0, 5.0, 1.0, 7.0]
    """

    _has_data = False

    def __init__(self, length: int, k: int) -> None:
        ones = _counts(length)
        self.k = checks.integer("k", k, 1, length)
        gap = (ones > ones[-1] - self.k) & (ones < length)
        super().__init__(np.where(gap, length - ones, self.k + ones))

    @property
    def name(self) -> str:
        return f"Jump{self.k}"


class LeadingOnes(Problem):
    """A string scores the number of ones before its first zero.

    >>> import fastiea as fi
    >>> fi.problems.LeadingOnes(4)([1, 1, 0, 1])
    2.0
    """

    _has_data = False

    def __init__(self, length: int) -> None:
        self.length = checked_length(length)
        self.optimum = float(length)
        self._state = problem_state(LEADING, self.length)


def _counts(length: int) -> Array:
    length = checked_length(length)
    memory.require(40 * length, f"a problem of {length:,} bits")
    return np.arange(length + 1.0)
