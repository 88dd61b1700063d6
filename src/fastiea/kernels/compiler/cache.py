"""The disk cache of compiled kernels. Any failure in it costs only a recompile."""

import contextlib
import hashlib
import os
from collections.abc import Callable
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any

import numba
import platformdirs


def _cache_folder() -> Path:
    """A folder named by a hash of everything that compiled code depends on.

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


class KernelCache:
    """One self-contained entry per signature, CPU and Python ABI.

    Numba's own cache numbers a function's entries, so two processes that compile different
    signatures at once can take the same number, and later load each other's code.
    """

    cache_path = str(CACHE_FOLDER)

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"

    def _entry(self, signature: Any, codegen: Any) -> Any:
        key = repr((signature, codegen.magic_tuple(), EXTENSION_SUFFIXES[0]))
        name = f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
        return numba.core.caching.IndexDataCacheFile(self.cache_path, name, source_stamp=None)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler and SciPy's BLAS, which takes longer than
        # `import numba`. Code that is already compiled and has no runtime needs neither.
        with contextlib.suppress(Exception):
            saved = self._entry(signature, context.codegen()).load(self._name)
            return saved and numba.core.compiler.CompileResult._rebuild(context, *saved)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):
            if not compiled.library.has_dynamic_globals:
                CACHE_FOLDER.mkdir(parents=True, exist_ok=True)
                entry = self._entry(signature, compiled.codegen)
                entry.flush()
                entry.save(self._name, compiled._reduce())
