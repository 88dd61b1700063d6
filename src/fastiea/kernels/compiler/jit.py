"""How kernels are compiled."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numba
from numba.extending import register_jitable

from fastiea.kernels.compiler.cache import KernelCache
from fastiea.kernels.compiler.internals import (
    ADVICE,
    CompileResultWAP,
    CPUDispatcher,
    global_compiler_lock,
    normalize_signature,
)

F = TypeVar("F", bound=Callable[..., Any])

EXACT_ARITHMETIC = {"fastmath": False, "error_model": "numpy"}

# Numba takes each of these from the first caller unless it is set, and the result would be cached.
# Without its runtime, arrays are not reference-counted and allocation does not compile.
_OPTIONS = EXACT_ARITHMETIC | {"_nrt": False, "forceinline": False}


class Takes(NamedTuple):
    """In an `Annotated` parameter of a kernel: the Numba types that it is compiled for."""

    description: str
    accepts: Callable[[Any], bool]


class ArgumentTypeError(numba.TypingError, TypeError):
    """A kernel was given a type that it does not take, by Python or by compiled code."""


class _Kernel(CPUDispatcher):
    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        super().__init__(function, targetoptions=_OPTIONS | options | {"nopython": True})
        self._cache = KernelCache(function)

    def compile(self, signature: Any) -> Any:
        self._check_types(normalize_signature(signature)[0])
        with global_compiler_lock:
            # Kernels cannot run as Python, so NUMBA_DISABLE_JIT applies to users' code alone.
            disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, 0
            try:
                return super().compile(signature)
            except Exception as error:
                if ADVICE not in getattr(error, "__notes__", ()):
                    error.add_note(ADVICE)
                raise
            finally:
                numba.config.DISABLE_JIT = disabled

    def _check_types(self, kinds: Any) -> None:
        for parameter, kind in zip(inspect.signature(self.py_func).parameters.values(), kinds):
            for takes in getattr(parameter.annotation, "__metadata__", ()):
                if not takes.accepts(kind):
                    raise ArgumentTypeError(
                        f"{self.__name__}: {parameter.name} must be {takes.description}, not {kind}"
                    )

    def __reduce__(self) -> str:
        return self.__qualname__  # by name, so that another process uses its cache


def kernel(function: F) -> F:
    """An entry point that may run long, and so releases the GIL."""
    return cast(F, _Kernel(function, nogil=True))


def short_kernel(function: F) -> F:
    """An entry point so brief that releasing the GIL would cost more than it frees."""
    return cast(F, _Kernel(function))


def helper(function: F) -> F:
    """A function that only compiled code calls."""
    return cast(F, register_jitable(**_OPTIONS)(function))


def inline(function: F) -> F:
    """A helper that is always merged into its caller."""
    return cast(F, register_jitable(**_OPTIONS | {"forceinline": True})(function))


def macro(function: F) -> F:
    """A helper that is pasted into its caller's source, and so may return a view."""
    return cast(F, _Kernel(function, inline="always"))


def compile_for(function: Any, signature: Any) -> Any:
    """Compile a kernel or an `@njit` function for a signature, whose return type must fit."""
    return function.get_compile_result(signature)


def c_address(function: Any, signature: Any) -> int:
    """The address at which C can call a kernel."""
    return CompileResultWAP(compile_for(function, signature)).address
