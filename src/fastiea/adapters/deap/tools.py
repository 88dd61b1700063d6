"""`deap.tools`: faster twins of the names imported here, and DEAP's own for the rest."""

# ruff: noqa: F401

from deap import tools as _stock

from fastiea.adapters.deap.fronts import selNSGA2, selNSGA3, sortLogNondominated, sortNondominated
from fastiea.adapters.deap.rebinding import fill_in as _fill_in
from fastiea.adapters.deap.records import HallOfFame, ParetoFront, Statistics
from fastiea.adapters.deap.selection import (
    selAutomaticEpsilonLexicase,
    selBest,
    selDoubleTournament,
    selEpsilonLexicase,
    selLexicase,
    selRandom,
    selRoulette,
    selStochasticUniversalSampling,
    selTournament,
    selWorst,
)
from fastiea.adapters.deap.variation import (
    cxBlend,
    cxESTwoPoint,
    cxESTwoPoints,
    cxMessyOnePoint,
    cxOnePoint,
    cxOrdered,
    cxPartialyMatched,
    cxSimulatedBinary,
    cxSimulatedBinaryBounded,
    cxTwoPoint,
    cxTwoPoints,
    cxUniform,
    initRepeat,
    mutFlipBit,
    mutGaussian,
    mutPolynomialBounded,
    mutShuffleIndexes,
    mutUniformInt,
)

__all__ = _fill_in(globals(), _stock)
