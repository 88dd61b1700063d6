"""pymoo, faster: `from fastiea.adapters.pymoo import minimize`. It follows pymoo's `seed`."""

from fastiea._support.extras import needs_extra

with needs_extra("pymoo"):
    from fastiea.adapters.pymoo.duplicates import DuplicateElimination
    from fastiea.adapters.pymoo.optimize import minimize
    from fastiea.adapters.pymoo.variation import BitflipMutation, UniformCrossover

__all__ = ["BitflipMutation", "DuplicateElimination", "UniformCrossover", "minimize"]
