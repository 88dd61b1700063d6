"""Functions of bit strings for `evolve` and the exact model. Higher is better."""

from fastiea.problems.counting import Jump, LeadingOnes, OneMax, Unitation
from fastiea.problems.functions import Batch, Function
from fastiea.problems.problem import Problem
from fastiea.problems.weighted import Knapsack, Linear, Quadratic

__all__ = [
    "Batch",
    "Function",
    "Jump",
    "Knapsack",
    "LeadingOnes",
    "Linear",
    "OneMax",
    "Problem",
    "Quadratic",
    "Unitation",
]
