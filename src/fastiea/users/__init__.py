"""Simulated users.

A user is a callable `user(shown, context)` that returns one score for each design, higher being
better, and keeps no state between calls. A noisy one also has `utility(shown, context)`: picks
follow the scores, and results record the utility.
"""

import importlib
from typing import TYPE_CHECKING, Any

from fastiea.users.functions import CFunction, Noisy
from fastiea.users.ideal import IdealPoint
from fastiea.users.protocol import Context
from fastiea.users.tables import Drifting, Fluctuating, Utility

if TYPE_CHECKING:
    from fastiea.searching.search import fit

__all__ = [
    "CFunction",
    "Context",
    "Drifting",
    "Fluctuating",
    "IdealPoint",
    "Noisy",
    "Utility",
    "fit",
]


def __getattr__(name: str) -> Any:
    if name == "fit":  # it needs a Search, which is built on this package
        return importlib.import_module("fastiea.searching.search").fit
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
