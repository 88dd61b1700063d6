"""A space's rules, and the clock, as C functions that the guard's kernels can call."""

import functools
import time
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import is_jitted

from fastiea._support.aliases import Array
from fastiea.kernels.designs.replacing import FIRST_CLOCKED_TRY
from fastiea.spaces.space import Rule

_PATIENCE_SECONDS = 0.25  # for one design; the search may take up to twice as long to notice


class Callbacks:
    """Keeps the C functions alive, and the exception of any that raises."""

    def __init__(self) -> None:
        self.error: BaseException | None = None
        self._functions: list[Any] = []

    def rule(self, rule: Rule, shape: tuple[int, int]) -> int:
        """The address of `int64 rule(values)`."""
        if is_jitted(rule):
            self._functions.append(_compiled_rule(rule, shape))
            return int(self._functions[-1].address)
        return self._address_of(lambda at: _truth(rule(_values_at(at, shape))))

    def patience(self) -> int:
        """The address of `int64 patient(tries)`."""
        return self._address_of(_Patience())

    def _address_of(self, function: Callable[[int], int]) -> int:
        def remember(_: Any, error: BaseException, traceback: Any) -> None:
            self.error = error.with_traceback(traceback)

        self._functions.append(_ffi().callback("int64_t(int64_t)", function, -1, remember))
        return int(_ffi().cast("intptr_t", self._functions[-1]))


def judged_by(name: str, rule: Rule, values: Array) -> bool:
    """Call a rule from Python."""
    try:
        return _truth(rule(values.copy()))
    except Exception as error:
        raise noted(error, name, values) from None


def noted(error: BaseException, name: str, values: Array) -> BaseException:
    """A rule's exception, with a note of what it was judging."""
    error.add_note(f"The space's rule `{name}` was judging {values.tolist()}.")
    return error


class _Patience:
    """Whether to go on trying: asked at `FIRST_CLOCKED_TRY`, and whenever the tries double."""

    def __call__(self, tries: int) -> bool:
        if tries == FIRST_CLOCKED_TRY:
            self._deadline = time.monotonic() + _PATIENCE_SECONDS
        return time.monotonic() < self._deadline


@functools.cache
def _ffi() -> Any:
    import cffi

    return cffi.FFI()


def _values_at(address: int, shape: tuple[int, int]) -> Array:
    memory = _ffi().buffer(_ffi().cast("double *", address), 8 * shape[0] * shape[1])
    return np.frombuffer(memory).reshape(shape).copy()


def _truth(answer: Any) -> bool:
    if not isinstance(answer, int | np.bool_ | np.integer):
        raise TypeError(f"allowed must return True or False, not {answer!r}")
    return bool(answer)


@functools.lru_cache(maxsize=64)
def _compiled_rule(allowed: Any, shape: tuple[int, int]) -> Any:
    def rule(values: Any) -> int:
        try:
            return 1 if int(allowed(numba.carray(values, shape)) | 0) else 0  # no float has `|`
        except Exception:
            return -1

    try:
        return numba.cfunc(types.int64(types.CPointer(types.float64)))(rule)
    except numba.TypingError as error:
        raise TypeError(
            "an @njit rule must take one design's values, (chromosomes, genes), and return True "
            "or False; Numba's reason is above"
        ) from error
