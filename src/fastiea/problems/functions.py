"""Problems given as functions."""

import contextlib
import functools
import inspect
import math
import pickle
import zlib
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import TypingError, types
from numba.extending import is_jitted

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea.bits.packed import PackedBits
from fastiea.kernels.compiler.views import array_at, read_only, rows_view
from fastiea.kernels.evolving.scoring import COMPILED, OUTSIDE
from fastiea.problems.ioh import IohProblem, is_ioh_problem
from fastiea.problems.problem import TOO_FINE, Problem, checked_length, problem_state

_LARGEST_EXACT = 2**53


class _UserProblem(Problem):
    _is_exact = False

    def __init__(
        self, function: Callable[[Array], Any], *, length: int, optimum: float | None = None
    ) -> None:
        if not callable(function):
            raise TypeError(f"the function must be callable, not {function!r}")
        self.function = function
        self.length = checked_length(length)
        self.optimum = None if optimum is None else checks.number("optimum", optimum)
        self._state = problem_state(OUTSIDE, self.length)
        attribute = "name" if isinstance(function, Problem) else "__name__"
        self._name = getattr(function, attribute, type(function).__name__)
        if is_ioh_problem(function):
            self._ioh = IohProblem(function, self.length)
            if not isinstance(self, Batch):
                raise ValueError(f"an ioh problem needs Batch(problem, length={self.length})")
            self._name = self._ioh.name
            self.optimum = self._ioh.optimum if optimum is None else self.optimum

    @property
    def name(self) -> str:
        return self._name

    @functools.cached_property  # from before the first run, in which the function may log calls
    def _export_name(self) -> str:
        if isinstance(self.function, Problem) and hasattr(self.function, "_state"):
            return self.function._export_name
        function = getattr(self.function, "py_func", self.function)
        if self._ioh or "<" not in getattr(function, "__qualname__", "<"):
            return self._name
        return f"{self._name}-{zlib.crc32(pickle.dumps(_constants_of(function))):08x}"


class Batch(_UserProblem):
    """A problem scored by `function(bits)`, which takes a bool matrix and scores each row.

    >>> import fastiea as fi
    >>> changes = fi.problems.Batch(lambda bits: (bits[:, 1:] != bits[:, :-1]).sum(1), length=4)
    >>> changes([[0, 1, 0, 1], [0, 0, 1, 1]]).tolist()
    [3.0, 1.0]
    """

    def _score(self, words: Array) -> Array:
        bits = PackedBits._wrap(words, self.length).unpack()
        return _checked_scores((self._ioh or self.function)(bits), len(words))


class Function(_UserProblem):
    """A problem scored by `function(words)`, one packed row at a time; in compiled code if `@njit`.

    >>> import fastiea as fi
    >>> binary_value = fi.problems.Function(lambda words: int(words[0]), length=4)
    >>> binary_value([1, 0, 1, 0])
    5.0
    """

    def _compiled(self) -> Array:
        if not is_jitted(self.function):
            return self._state
        return problem_state(COMPILED, self.length, address=_scorer(self.function).address)

    def _score(self, words: Array) -> Array:
        if not is_jitted(self.function):
            return _checked_scores([self.function(row.copy()) for row in words], len(words))
        scores = super()._score(words)
        if (failed := np.isnan(scores)).any():  # compiled code hides the error, so raise it here
            _checked_scores([self.function(words[failed][0])], 1)
        return _checked_scores(scores, len(words))


def _checked_scores(returned: Any, rows: int) -> Array:
    scores = checks.array("what the function returned", returned)
    if scores.shape != (rows,):
        raise ValueError(
            f"the function must return a score for each row: shape ({rows},), not {scores.shape}"
        )
    if scores.dtype.kind not in "biuf":
        raise TypeError(f"the function must return numbers, not {scores.dtype}")
    if scores.dtype.kind == "f" and math.isnan(scores[scores.argmax()]):  # argmax stops at a NaN
        raise ValueError("the function gave a score of NaN")
    if scores.dtype.kind in "iu" and scores[scores.argmax()] > _LARGEST_EXACT:
        raise ValueError(f"the function gave {scores.max()}, but {TOO_FINE}")
    return scores.astype(np.float64)


def _constants_of(function: Any) -> list[Any]:
    """The code and data of an anonymous function, as bytes that tell it from others."""
    if isinstance(function, functools.partial):
        found = [*_constants_of(function.func), *function.args, *function.keywords.values()]
    elif inspect.isfunction(function):
        code = function.__code__
        found = [code.co_code, *code.co_names, *code.co_consts, *(function.__defaults__ or ())]
        with contextlib.suppress(ValueError):  # a variable of its closure is unassigned
            scope = inspect.getclosurevars(function)
            found += [*scope.nonlocals.values(), *scope.globals.values()]
    else:
        found = [*getattr(getattr(function, "__self__", function), "__dict__", {}).values()]
    return [data for each in found for data in _bytes_of(each)]


def _bytes_of(value: Any) -> list[bytes]:
    """The data of a constant."""
    if is_ioh_problem(value):
        return [str(value.meta_data).encode()]
    if isinstance(value, tuple | list):  # its strings may be keyword names, which vary with Python
        return [data for each in value if not isinstance(each, str) for data in _bytes_of(each)]
    if isinstance(value, Problem) and not isinstance(value, _UserProblem):
        value = getattr(value, "_state", None)
    is_data = isinstance(value, int | float | str | bytes | np.generic | np.ndarray)
    return [np.asarray(value).tobytes()] if is_data else []


@functools.cache  # keeps the C function alive, since runs hold only its address
def _scorer(function: Any) -> Any:
    """A C function that scores rows. An error leaves NaN for that row and the rest."""
    call = _with_row_protected(function)
    whole = isinstance(call.nopython_signatures[0].return_type, types.Integer)

    def score(words: int, count: int, width: int, out: int) -> int:
        rows = rows_view(array_at(words, count * width, np.uint64), 0, count, width)
        scores = array_at(out, count, np.float64)
        scores[:] = np.nan
        try:
            for k in range(count):
                value = call(rows[k])
                scores[k] = np.nan if whole and value > _LARGEST_EXACT else value
        except Exception:
            pass
        return 0

    return numba.cfunc(types.int64(*[types.int64] * 4))(score)


def _with_row_protected(function: Any) -> Any:
    """Compile a call of `function` that passes the row read-only, or else as a copy."""
    for call in (lambda row: function(read_only(row)), lambda row: function(row.copy())):
        try:
            compiled = numba.njit((types.uint64[::1],), forceinline=True)(call)
        except TypingError as error:
            reason = error
            continue
        returned = compiled.nopython_signatures[0].return_type
        if not isinstance(returned, types.Integer | types.Float | types.Boolean):
            raise TypeError(f"the function must return one number, not {returned}")
        return compiled
    raise TypeError(
        "the function must take one packed row, a 1-D array of uint64; Numba's reason is above"
    ) from reason
