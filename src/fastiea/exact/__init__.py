"""Rudolph's exact model: an interactive evolutionary algorithm as a stochastic automaton."""

from fastiea.exact.automaton import Automaton
from fastiea.exact.chains.chain import Chain
from fastiea.exact.chains.iteration import ConvergenceError
from fastiea.exact.optimal import OptimalUser
from fastiea.exact.policies import Best, Policy, Proportional
from fastiea.exact.stochastic import Decomposition, StochasticAutomaton
from fastiea.exact.user_chain import UserChain

__all__ = [
    "Automaton",
    "Best",
    "Chain",
    "ConvergenceError",
    "Decomposition",
    "OptimalUser",
    "Policy",
    "Proportional",
    "StochasticAutomaton",
    "UserChain",
]
