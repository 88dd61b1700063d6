"""Crossover and mutation of whole matrices."""

from typing import Any

import numpy as np
from pymoo.core.crossover import Crossover
from pymoo.core.variable import get
from pymoo.operators.crossover import pntx, sbx, ux
from pymoo.operators.mutation import bitflip

from fastiea._support.aliases import Array
from fastiea.adapters._genes import sites, swap_half
from fastiea.adapters.pymoo.population import QuickPopulation, new_population
from fastiea.bits.operators import crossover
from fastiea.rng import Rng


def _key(random_state: np.random.Generator) -> int:
    return int.from_bytes(random_state.bytes(8), signed=True)


class _BatchedCrossover(Crossover):
    """Gathers the parents, and makes the children, of all matings at once."""

    def do(self, problem: Any, pop: Any, parents: Any = None, *args: Any, **kwargs: Any) -> Any:
        random: Any = kwargs.get("random_state")
        plain = type(pop) is QuickPopulation and parents is None and self.vtype is None
        batched = plain and random and pop.shape[1:] == (self.n_parents,) == (self.n_offsprings,)
        if not (batched and len(pop)):
            return super().do(problem, pop, parents, *args, **kwargs)
        genes = pop.T.ravel().get("X").reshape(self.n_parents, len(pop), problem.n_var)
        crossed = random.random(len(pop)) < get(self.prob, size=len(pop))
        if crossed.any():
            genes[:, crossed] = self._do(problem, genes.copy(), *args, **kwargs)[:, crossed]
        return new_population(genes.reshape(-1, problem.n_var))


class PointCrossover(_BatchedCrossover, pntx.PointCrossover):
    """A mating's two children swap every other stretch between `n_points` cuts."""

    def _do(self, problem: Any, X: Array, *args: Any, random_state: Any, **kwargs: Any) -> Array:
        points = min(self.n_points, X.shape[2] - 1)
        if points < 1:
            return super()._do(problem, X, *args, random_state=random_state, **kwargs)
        kept = np.zeros(X.shape[1:], bool)
        swapped = crossover(kept, ~kept, points=points, rng=Rng(random_state))
        return np.where(swapped, X[::-1], X)


class SinglePointCrossover(PointCrossover, pntx.SinglePointCrossover):
    """A mating's two children swap their genes after one cut."""


class TwoPointCrossover(PointCrossover, pntx.TwoPointCrossover):
    """A mating's two children swap their genes between two cuts."""


class SBX(_BatchedCrossover, sbx.SBX):
    """pymoo's simulated binary crossover."""


class UniformCrossover(_BatchedCrossover, ux.UniformCrossover):
    """With probability `prob`, a mating's two children share out each gene by a fair coin."""

    def _do(self, _: Any, X: Array, *args: Any, random_state: Any, **kwargs: Any) -> Array:
        children = X.copy()
        swap_half(children[0], children[1], _key(random_state))
        return children


class BitflipMutation(bitflip.BitflipMutation):
    """With probability `prob`, an individual has each gene inverted with probability `prob_var`."""

    def _do(self, problem: Any, X: Array, *args: Any, random_state: Any, **kwargs: Any) -> Array:
        rates = np.array(self.get_prob_var(problem, size=len(X)), float)
        mutants = X.copy()
        at = sites(rates, X.shape[1], _key(random_state))
        genes = mutants.reshape(-1)
        if genes.dtype == object:
            genes[at] = [type(gene)(not gene) for gene in genes[at]]
        else:
            genes[at] = genes[at] == 0  # pymoo's own `~` turns an integer 0 into -1 or 255
        return mutants
