"""The comparative study's four algorithms, step by step, and the loop that plays them.

Parameters are those of the fast classes, except that every rate must be given.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastiea.reference.appearance import AppearanceArray
from fastiea.reference.operators import crossover, mutate
from fastiea.reference.random import generator

Designs = NDArray[np.int64]


@dataclass(kw_only=True)
class SGA:
    """Steps 5 and 6 of section 2.1."""

    mu: float
    size: int = 10
    picks: int = 2

    def start(self, alleles: list[int], chromosomes: int, random: np.random.Generator) -> Designs:
        """Forget any earlier search, and return the first round."""
        self.alleles, self.random = alleles, random
        return random.integers(alleles, size=(self.size, chromosomes, len(alleles)))

    def step(self, picks: Designs) -> Designs:
        """The round that follows the picked designs."""
        return self._breed(picks, self.size)

    def _breed(self, picks: Designs, count: int) -> Designs:
        crosses = (
            crossover(picks[0], picks[-1], rng=self.random) for _ in range(count - len(picks))
        )
        return np.array([*picks, *map(self._mutate, crosses)])

    def _mutate(self, design: Designs) -> Designs:
        return mutate(design, mu=self.mu, alleles=self.alleles, rng=self.random)


@dataclass(kw_only=True)
class FPGA(SGA):
    """Section 2.1."""

    population: int | None = None

    def step(self, picks: Designs) -> Designs:
        population = self._breed(picks, self.population or 10 * self.size)
        predicted = [-min(math.dist(x.flat, pick.flat) for pick in picks) for x in population]
        return population[sorted(range(len(population)), key=lambda k: -predicted[k])[: self.size]]


@dataclass(kw_only=True)
class PBIL(SGA):
    """Section 2.2."""

    alpha: float
    shift: float = 0.05
    shared: bool = False

    def start(self, alleles: list[int], chromosomes: int, random: np.random.Generator) -> Designs:
        matrices = 1 if self.shared else chromosomes
        self.p = [[np.full(k, 1.0 / k) for k in alleles] for _ in range(matrices)]  # equation (1)
        return super().start(alleles, chromosomes, random)

    def step(self, picks: Designs) -> Designs:
        best = picks[0]
        for c, matrix in enumerate(self.p):
            for gene, k in enumerate(self.alleles):
                m = np.eye(k)[best[:, gene]].mean(0) if self.shared else np.eye(k)[best[c, gene]]
                matrix[gene] = matrix[gene] * (1.0 - self.alpha) + self.alpha * m  # equation (2)
                if self.random.random() < self.mu:
                    toward = np.eye(k)[self.random.integers(k)]
                    matrix[gene] = matrix[gene] * (1.0 - self.shift) + self.shift * toward
        drawn = [
            [self.random.choice(len(p), self.size, p=p) for p in self.p[0 if self.shared else c]]
            for c in range(len(best))
        ]
        return np.transpose(drawn, (2, 0, 1))


@dataclass(kw_only=True)
class CAPM(SGA):
    """Section 2.3."""

    alpha: float
    uniform: float
    oriented: bool = True
    remove_clones: bool = True
    mutate_elites: bool = True

    def start(self, alleles: list[int], chromosomes: int, random: np.random.Generator) -> Designs:
        self.array = AppearanceArray(alleles, alpha=self.alpha)
        self.designs = math.prod(alleles) ** chromosomes
        return self._without_clones(super().start(alleles, chromosomes, random))

    def step(self, picks: Designs) -> Designs:
        if self.oriented:
            self.array.update(picks)
        shown = self._breed(picks, self.size)
        if self.mutate_elites and self.designs > 1:
            for elite in shown[: len(picks)]:
                self._change_one_gene(elite)
        return self._without_clones(shown)

    def _mutate(self, design: Designs) -> Designs:
        if not self.oriented:
            return super()._mutate(design)
        return self.array.mutate(design, mu=self.mu, uniform=self.uniform, rng=self.random)

    def _change_one_gene(self, design: Designs) -> None:
        chromosome = self.random.integers(len(design))
        gene = self.random.choice(np.flatnonzero(np.array(self.alleles) > 1))
        old = design[chromosome, gene]
        new = self.array.mutate(design[chromosome], mu=1, uniform=self.uniform, rng=self.random)[
            gene
        ]
        while new == old:
            new = self.random.integers(self.alleles[gene])
        design[chromosome, gene] = new

    def _without_clones(self, shown: Designs) -> Designs:
        suspects = list(range(min(self.size, self.designs) if self.remove_clones else 0))
        seen = set()
        while suspects:
            row = suspects.pop(0)
            if shown[row].tobytes() in seen:
                self._change_one_gene(shown[row])
                suspects.append(row)
            else:
                seen.add(shown[row].tobytes())
        return shown


def simulate(
    space: Any, algorithm: SGA, user: Any, *, runs: int, rounds: int = 50, seed: Any = None
) -> Designs:
    """Every design shown, (runs, rounds, size, chromosomes, genes). `user` gets no context."""
    random, played = generator(seed), []
    for _ in range(runs):
        shown = [algorithm.start(space.alleles.tolist(), space.chromosomes, random)]
        while len(shown) < rounds:
            ranking = np.lexsort((random.random(algorithm.size), -user(shown[-1], None)))
            shown.append(algorithm.step(shown[-1][ranking[: algorithm.picks]]))
        played.append(shown)
    return np.array(played)
