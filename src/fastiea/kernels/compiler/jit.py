"""How kernels are compiled."""

import contextlib
import contextvars
import gc
import inspect
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, cast

import numba

from fastiea.kernels.compiler.cache import KernelCache
from fastiea.kernels.compiler.internals import (
    ADVICE,
    CompileResultWAP,
    CPUDispatcher,
    global_compiler_lock,
    infer_global,
    make_overload_template,
    normalize_signature,
)
from fastiea.kernels.compiler.linking import HelperCompiler

EXACT_ARITHMETIC = {"fastmath": False, "error_model": "numpy"}

# Numba inherits any option left unset from the first caller, and the result would be cached.
# Without its runtime, arrays are not reference-counted and allocation does not compile.
_OPTIONS = EXACT_ARITHMETIC | {"_nrt": False, "forceinline": False}
_HELPER_OPTIONS = _OPTIONS | {
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "pipeline_class": HelperCompiler,
}


class Takes(NamedTuple):
    """In an `Annotated` parameter of a kernel: the Numba types that it is compiled for."""

    description: str
    accepts: Callable[[Any], bool]


class ArgumentTypeError(numba.TypingError, TypeError):
    """A kernel was given a type that it does not take, by Python or by compiled code."""


_compiling_a_kernel = contextvars.ContextVar("compiling_a_kernel", default=False)


@contextlib.contextmanager
def _kernel_settings() -> Iterator[None]:
    # Kernels cannot run as Python, so NUMBA_DISABLE_JIT applies to users' code alone.
    disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, 0
    outer = _compiling_a_kernel.set(True)
    collecting = gc.isenabled()
    gc.disable()  # garbage collection would take a tenth of the compile time
    try:
        yield
    finally:
        numba.config.DISABLE_JIT = disabled
        _compiling_a_kernel.reset(outer)
        if collecting:
            gc.enable()


class _Kernel(CPUDispatcher):
    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        super().__init__(function, targetoptions=_OPTIONS | options | {"nopython": True})
        self._cache = KernelCache(function)
        self._as_helper = False

    @property
    def _numba_type_(self) -> Any:
        """Within another kernel, act as a helper, so that machine code is not generated twice."""
        if not _compiling_a_kernel.get():
            return super()._numba_type_
        if not self._as_helper:
            self._as_helper = bool(helper(self.py_func))
            self.typingctx.refresh()
        return self.typingctx.resolve_value_type(self.py_func)

    def compile(self, signature: Any) -> Any:
        self._check_types(normalize_signature(signature)[0])
        with global_compiler_lock, _kernel_settings():
            try:
                return super().compile(signature)
            except Exception as error:
                if ADVICE not in getattr(error, "__notes__", ()):
                    error.add_note(ADVICE)
                raise

    def _check_types(self, kinds: Any) -> None:
        for parameter, kind in zip(inspect.signature(self.py_func).parameters.values(), kinds):
            annotation = getattr(parameter.annotation, "__value__", None)  # of a `type` alias
            for takes in getattr(annotation, "__metadata__", ()):
                if not takes.accepts(kind):
                    raise ArgumentTypeError(
                        f"{self.__name__}: {parameter.name} must be {takes.description}, not {kind}"
                    )

    def __reduce__(self) -> str:
        return self.__qualname__  # pickle by name, so that another process uses the disk cache


class _ByArgumentTypes(dict[Any, Any]):
    """A helper's compiled forms. The last part of Numba's key for one is its caller's options.

    A helper inherits none of those, so it would only be compiled again for each kind of caller.
    """

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(key[:-1])

    def __setitem__(self, key: Any, compiled: Any) -> None:
        super().__setitem__(key[:-1], compiled)


def _jitable[F: Callable[..., Any]](function: F, *, forceinline: bool) -> F:
    """Numba's `register_jitable`, but compiled just once for each signature."""
    options = _HELPER_OPTIONS | {"forceinline": forceinline}
    template = make_overload_template(function, lambda *_, **__: function, options, False, "never")
    template._impl_cache = _ByArgumentTypes()
    infer_global(function, numba.types.Function(template))
    return function


def kernel[F: Callable[..., Any]](function: F) -> F:
    """An entry point that may run long, and so releases the GIL."""
    return cast(F, _Kernel(function, nogil=True))


def short_kernel[F: Callable[..., Any]](function: F) -> F:
    """An entry point so brief that releasing the GIL would cost more than it frees."""
    return cast(F, _Kernel(function))


def helper[F: Callable[..., Any]](function: F) -> F:
    """A function that only compiled code calls."""
    return _jitable(function, forceinline=False)


def inline[F: Callable[..., Any]](function: F) -> F:
    """A helper that is always merged into its caller."""
    return _jitable(function, forceinline=True)


def macro[F: Callable[..., Any]](function: F) -> F:
    """A helper that is pasted into its caller's source, and so may return a view."""
    return cast(F, _Kernel(function, inline="always"))


def compile_for(function: Any, signature: Any) -> Any:
    """Compile a kernel or an `@njit` function for a signature, whose return type must fit."""
    return function.get_compile_result(signature)


def c_address(function: Any, signature: Any) -> int:
    """The address at which C can call a kernel."""
    return CompileResultWAP(compile_for(function, signature)).address
