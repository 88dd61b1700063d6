"""Fast, exact Numba kernels for interactive evolutionary algorithms."""

from fastiea import kernels, plots, reference, trademark, users
from fastiea.algorithms import CAPM, FPGA, PBIL, SGA, Algorithm
from fastiea.appearance import AppearanceArray
from fastiea.experiment import Comparison, compare, grid
from fastiea.operators import crossover, mutate, reproduce
from fastiea.packed import PackedBits, pack
from fastiea.results import Result
from fastiea.rng import Rng
from fastiea.search import Search
from fastiea.simulation import simulate
from fastiea.space import Space
from fastiea.table import Table
from fastiea.transition import (
    offspring_distribution,
    offspring_probability,
    transition_matrix,
    transition_probability,
)

__version__ = "0.1.0"

__all__ = [
    "CAPM",
    "FPGA",
    "PBIL",
    "SGA",
    "Algorithm",
    "AppearanceArray",
    "Comparison",
    "PackedBits",
    "Result",
    "Rng",
    "Search",
    "Space",
    "Table",
    "compare",
    "crossover",
    "grid",
    "kernels",
    "mutate",
    "offspring_distribution",
    "offspring_probability",
    "pack",
    "plots",
    "reference",
    "reproduce",
    "simulate",
    "trademark",
    "transition_matrix",
    "transition_probability",
    "users",
]
