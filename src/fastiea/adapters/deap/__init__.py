"""DEAP, faster: `from fastiea.adapters.deap import algorithms, base, creator, tools`.

Each module has all of DEAP's names, with faster twins of the slow ones. `deap` itself is unchanged.
"""

import importlib.abc
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from fastiea._support.extras import needs_extra

with needs_extra("deap"):
    from deap import creator

from fastiea.adapters.deap import algorithms, base, tools
from fastiea.adapters.deap.algorithms import eaSimple, varAnd
from fastiea.adapters.deap.copying import clone
from fastiea.adapters.deap.variation import cxUniform, mutFlipBit, mutUniformInt

__all__ = [
    "algorithms",
    "base",
    "clone",
    "creator",
    "cxUniform",
    "eaSimple",
    "mutFlipBit",
    "mutUniformInt",
    "tools",
    "varAnd",
]

_WITHOUT_TWINS = ("benchmarks", "cma", "creator", "gp")


class _Aliases(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Imports the modules that have no twins, and their submodules, under this package's name."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        aliased = any(f"{name}.".startswith(f"{__name__}.{each}.") for each in _WITHOUT_TWINS)
        return ModuleSpec(name, self) if aliased else None

    def exec_module(self, module: ModuleType) -> None:
        original = module.__name__.replace(__name__, "deap", 1)
        sys.modules[module.__name__] = importlib.import_module(original)


sys.meta_path.insert(0, _Aliases())


def __getattr__(name: str) -> Any:
    if name in _WITHOUT_TWINS:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
