"""Simulated users.

A user is a callable `user(shown, context)` that returns one score for each design, higher being
better, and keeps no state between calls. A noisy one also has `utility(shown, context)`: picks
follow the scores, and results record the utility.
"""

from fastiea.users.functions import CFunction, Noisy
from fastiea.users.ideal import IdealPoint
from fastiea.users.protocol import Context
from fastiea.users.tables import Drifting, Fluctuating, Utility
lazy from fastiea.searching.search import fit  # which is built on this package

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
