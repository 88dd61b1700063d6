"""The papers' formulas, literally and slowly, to cross-check the kernels.

Names and arguments match the fast ones, on plain arrays, without their checks. Nothing here
imports the rest of fastiea, so a fault there cannot hide in both.
"""

from fastiea.reference import exact, learner
from fastiea.reference.algorithms import CAPM, FPGA, PBIL, SGA, simulate
from fastiea.reference.appearance import AppearanceArray
from fastiea.reference.evolution import evolve
from fastiea.reference.operators import crossover, mutate, reproduce, select
from fastiea.reference.random import splitmix64
from fastiea.reference.transition import (
    offspring_distribution,
    offspring_probability,
    transition_matrix,
    transition_probability,
)

__all__ = [
    "CAPM",
    "FPGA",
    "PBIL",
    "SGA",
    "AppearanceArray",
    "crossover",
    "evolve",
    "exact",
    "learner",
    "mutate",
    "offspring_distribution",
    "offspring_probability",
    "reproduce",
    "select",
    "simulate",
    "splitmix64",
    "transition_matrix",
    "transition_probability",
]
