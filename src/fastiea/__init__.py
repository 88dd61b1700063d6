"""Fast, exact Numba kernels for interactive evolutionary algorithms."""

import importlib
from typing import TYPE_CHECKING, Any

from fastiea import kernels, plots, problems, reference, tasks, trademark, users
from fastiea.algorithms import CAPM, FPGA, PBIL, SGA, Algorithm, PreferenceLearner
from fastiea.appearance import AppearanceArray
from fastiea.bits.operators import crossover, mutate, reproduce
from fastiea.bits.packed import PackedBits, pack
from fastiea.bits.selection import select
from fastiea.bits.transition import (
    offspring_distribution,
    offspring_probability,
    transition_matrix,
    transition_probability,
)
from fastiea.evolving.evolution import evolve
from fastiea.evolving.runs import Runs
from fastiea.kernels.designs.kinds import Kind
from fastiea.rng import Rng
from fastiea.searching.choices import read_choices
from fastiea.searching.crowd import Crowd
from fastiea.searching.search import Search
from fastiea.simulating.benchmark import Benchmark, benchmark
from fastiea.simulating.comparison import Comparison
from fastiea.simulating.experiment import compare, grid
from fastiea.simulating.results import Result
from fastiea.simulating.simulation import simulate
from fastiea.spaces.genes import Ordered
from fastiea.spaces.numbers import Integer, Normal, Real
from fastiea.spaces.space import Space
from fastiea.table import Table

if TYPE_CHECKING:
    from fastiea import exact
    from fastiea.web import serve as serve

__version__ = "0.3.0"

__all__ = [
    "CAPM",
    "FPGA",
    "PBIL",
    "SGA",
    "Algorithm",
    "AppearanceArray",
    "Benchmark",
    "Comparison",
    "Crowd",
    "Integer",
    "Kind",
    "Normal",
    "Ordered",
    "PackedBits",
    "PreferenceLearner",
    "Real",
    "Result",
    "Rng",
    "Runs",
    "Search",
    "Space",
    "Table",
    "benchmark",
    "compare",
    "crossover",
    "evolve",
    "exact",
    "grid",
    "kernels",
    "mutate",
    "offspring_distribution",
    "offspring_probability",
    "pack",
    "plots",
    "problems",
    "read_choices",
    "reference",
    "reproduce",
    "select",
    "simulate",
    "tasks",
    "trademark",
    "transition_matrix",
    "transition_probability",
    "users",
]


def __getattr__(name: str) -> Any:
    if name == "exact":  # it needs SciPy, which takes as long to import as all the rest
        return importlib.import_module("fastiea.exact")
    if name == "serve":  # it needs an extra
        return importlib.import_module("fastiea.web").serve
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
