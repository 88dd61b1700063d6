"""DEAP, faster: `from fastiea.adapters.deap import algorithms, base, creator, tools`.

Each module holds all that DEAP's does, with twins where the time goes. `deap` itself is unchanged.
"""

import importlib
import sys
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

sys.modules[f"{__name__}.creator"] = creator


def __getattr__(name: str) -> Any:
    if name in ("benchmarks", "cma", "gp"):  # DEAP's own, for programs that import them in one line
        return importlib.import_module(f"deap.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
