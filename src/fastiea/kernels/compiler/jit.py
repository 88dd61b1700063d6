"""How kernels are compiled and cached."""

import contextlib
import hashlib
import os
import pickle
from collections.abc import Callable
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import platformdirs
from numba.core import caching
from numba.extending import register_jitable
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Word: TypeAlias = Any
"""A uint64, or a vector of them. Mixed with an int64 it loses bits, so operands are cast."""

F = TypeVar("F", bound=Callable[..., Any])

# Without Numba's runtime, arrays are not reference-counted and allocation does not compile.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}


def _cache_folder() -> Path:
    """A folder named after all that compiled code depends on.

    Numba only notices edits to a function's own file, not to the files of its callees.
    """
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    root = numba.config.CACHE_DIR
    with contextlib.suppress(RuntimeError):
        root = root or platformdirs.user_cache_dir()
    if not root or root.startswith("~"):  # there is no home folder
        root = os.devnull
    return Path(root, "fastiea", digest.hexdigest()[:16]).absolute()


CACHE_FOLDER = _cache_folder()


class _KernelCache(caching.NullCache):
    """A disk cache with one self-contained entry per signature, CPU and Python ABI.

    Numba's own cache numbers a function's entries, so two processes that compile different
    signatures at once can take the same number, and later load each other's code.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"

    def _entry(self, signature: Any, codegen: Any) -> Any:
        key = repr((signature, codegen.magic_tuple(), EXTENSION_SUFFIXES[0]))
        name = f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
        return caching.IndexDataCacheFile(str(CACHE_FOLDER), name, source_stamp=None)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler and SciPy's BLAS, which takes longer than
        # `import numba`. Code that is already compiled and has no runtime needs neither.
        try:
            saved = self._entry(signature, context.codegen()).load(self._name)
        except (OSError, EOFError, pickle.UnpicklingError):  # missing, or cut short by a crash
            return None
        return saved and numba.core.compiler.CompileResult._rebuild(context, *saved)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:
            return
        with contextlib.suppress(OSError):  # a read-only or full disk only costs a recompile
            CACHE_FOLDER.mkdir(parents=True, exist_ok=True)
            entry = self._entry(signature, compiled.codegen)
            entry.flush()
            entry.save(self._name, compiled._reduce())


def _cached(function: F, **options: bool) -> F:
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    dispatcher._cache = _KernelCache(function)
    return cast(F, dispatcher)


def kernel(function: F) -> F:
    """An entry point that may run long, and so releases the GIL."""
    return _cached(function, nogil=True)


def atomic_kernel(function: F) -> F:
    """An entry point that keeps the GIL, so that no other Python thread sees it half done."""
    return _cached(function)


def helper(function: F) -> F:
    """A function that only compiled code calls."""
    return cast(F, register_jitable(**_OPTIONS)(function))


def inline(function: F) -> F:
    """A helper that is always merged into its caller."""
    return cast(F, register_jitable(forceinline=True, **_OPTIONS)(function))


def macro(function: F) -> F:
    """A helper that is pasted into its caller's source, and so may return a view."""
    return cast(F, numba.njit(inline="always", **_OPTIONS)(function))
