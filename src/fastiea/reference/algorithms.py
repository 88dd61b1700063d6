"""The comparative study's four algorithms, step by step, and the loop that plays them.

Parameters are those of the fast classes, except that every rate must be given.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastiea.reference import scales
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
    ordered_mu: float | None = None

    def start(
        self,
        alleles: list[int],
        chromosomes: int,
        random: np.random.Generator,
        kinds: list[int] | None = None,
    ) -> Designs:
        """Forget any earlier search, and return the first round."""
        self.alleles, self.random, self.kinds = alleles, random, kinds or [0] * len(alleles)
        self.genes = list(zip(alleles, self.kinds, strict=True))
        self.ordered = [
            (c, g) for c in range(chromosomes) for g, kind in enumerate(self.kinds) if kind
        ]
        self.spread, self.kept = scales.first_spread(len(self.ordered)), 0
        self.step_chance = self.mu if self.ordered_mu is None else self.ordered_mu
        return self._begin(random.integers(alleles, size=(self.size, chromosomes, len(alleles))))

    def step(self, picks: Designs, winner: int = 0) -> Designs:
        """The round that follows the picked designs, the first of which stood at place `winner`."""
        self.spread = scales.adapted_spread(self.spread, winner, self.kept, self.size)
        self.kept = len(picks)
        return self._next(picks)

    def _begin(self, shown: Designs) -> Designs:
        return shown

    def _next(self, picks: Designs) -> Designs:
        return self._breed(picks, self.size)

    def _stepped(self, design: Designs, chance: float, least: float) -> Designs:
        for c, g in self.ordered:
            design[c, g] = scales.step(
                design[c, g], *self.genes[g], chance, least, self.spread, self.random
            )
        return design

    def _breed(self, picks: Designs, count: int) -> Designs:
        crosses = (
            crossover(picks[0], picks[-1], rng=self.random) for _ in range(count - len(picks))
        )
        return np.array([*picks, *map(self._mutate, crosses)])

    def _mutate(self, design: Designs) -> Designs:
        mutant = mutate(design, mu=self.mu, alleles=self.alleles, rng=self.random)
        return self._stepped(np.where(self.kinds, design, mutant), self.step_chance, self.mu)


@dataclass(kw_only=True)
class FPGA(SGA):
    """Section 2.1."""

    population: int | None = None

    def _next(self, picks: Designs) -> Designs:
        population = self._breed(picks, self.population or 10 * self.size)
        predicted = [-min(self._distance(x, pick) for pick in picks) for x in population]
        return population[sorted(range(len(population)), key=lambda k: -predicted[k])[: self.size]]

    def _distance(self, a: Designs, b: Designs) -> float:
        if not self.ordered:
            return math.dist(a.flat, b.flat)
        return math.hypot(
            *(
                scales.way(x, y, count, kind) / max(count - (kind != 2), 1)
                for x, y, (count, kind) in zip(a.flat, b.flat, self.genes * len(a), strict=True)
            )
        )


@dataclass(kw_only=True)
class PBIL(SGA):
    """Section 2.2."""

    alpha: float
    shift: float = 0.05
    shared: bool = False

    def _begin(self, shown: Designs) -> Designs:
        def uniform(k: int, kind: int) -> Any:  # equation (1); for a scale, its centre and variance
            return [(k - 1) / 2, k**2 / (4 if kind == 2 else 12)] if kind else np.full(k, 1.0 / k)

        matrices = 1 if self.shared else shown.shape[1]
        self.p = [[uniform(*gene) for gene in self.genes] for _ in range(matrices)]
        return shown

    def _next(self, picks: Designs) -> Designs:
        best = picks[0]
        for c, matrix in enumerate(self.p):
            for gene, (k, kind) in enumerate(self.genes):
                seen = best[:, gene] if self.shared else best[c : c + 1, gene]
                if kind:
                    self._move_bell(matrix[gene], seen, k, kind)
                    continue
                m = np.eye(k)[seen].mean(0)
                matrix[gene] = matrix[gene] * (1.0 - self.alpha) + self.alpha * m  # equation (2)
                if self.random.random() < self.mu:
                    toward = np.eye(k)[self.random.integers(k)]
                    matrix[gene] = matrix[gene] * (1.0 - self.shift) + self.shift * toward
        drawn = [
            [
                self._draw(p, *gene)
                for p, gene in zip(self.p[0 if self.shared else c], self.genes, strict=True)
            ]
            for c in range(len(best))
        ]
        return np.transpose(drawn, (2, 0, 1))

    def _move_bell(self, bell: list[float], seen: Designs, k: int, kind: int) -> None:
        """Equation (2) on the first two moments: the mixture of the bell and of what was seen."""

        def mix(way: float, rate: float) -> None:
            variance = (1 - rate) * bell[1] + rate * (1 - rate) * way**2
            bell[:] = bell[0] + rate * way, max(variance, (0.005 * k) ** 2, 0.3**2)

        weight = 1 - self.alpha
        for level in seen:
            weight += self.alpha / len(seen)
            mix(scales.way(bell[0], level, k, kind), self.alpha / len(seen) / weight)
        if self.random.random() < self.mu:
            narrowing = min(math.sqrt(bell[1] / (k**2 / 12)), 1)
            mix(narrowing * scales.way(bell[0], self.random.integers(k), k, kind), self.shift)

    def _draw(self, p: Any, k: int, kind: int) -> Any:
        if not kind:
            return self.random.choice(k, self.size, p=p)
        levels = (p[0] + math.sqrt(p[1]) * scales.bell(self.random) for _ in range(self.size))
        return [scales.onto_scale(level, k, kind) for level in levels]


@dataclass(kw_only=True)
class CAPM(SGA):
    """Section 2.3."""

    alpha: float
    uniform: float
    oriented: bool = True
    remove_clones: bool = True
    mutate_elites: bool = True

    def _begin(self, shown: Designs) -> Designs:
        self.bins = np.array([min(k, scales.BINS) if kind else k for k, kind in self.genes])
        self.array = AppearanceArray(self.bins, alpha=self.alpha)
        self.designs = math.prod(self.alleles) ** shown.shape[1]
        return self._without_clones(shown)

    def _next(self, picks: Designs) -> Designs:
        if self.oriented:
            self.array.update(picks * self.bins // self.alleles)
        shown = self._breed(picks, self.size)
        if self.mutate_elites and self.designs > 1:
            for elite in shown[: len(picks)]:
                self._change_one_gene(elite)
        return self._without_clones(shown)

    def _mutate(self, design: Designs) -> Designs:
        if not self.oriented:
            return super()._mutate(design)
        for c, g in np.argwhere(self.random.random(design.shape) < self.mu):
            design[c, g] = self._referred(design[c, g], g)
        return self._stepped(design, self.step_chance - self.mu, 0)

    def _referred(self, allele: int, gene: int) -> int:
        """Equation (4) for one gene."""
        blank = np.zeros(len(self.bins), int)
        cell = self.array.mutate(blank, mu=1, uniform=self.uniform, rng=self.random)[gene]
        if not self.kinds[gene]:
            return cell
        return scales.step_toward_bin(allele, cell, *self.genes[gene], self.spread, self.random)

    def _change_one_gene(self, design: Designs) -> None:
        chromosome = self.random.integers(len(design))
        gene = int(self.random.choice(np.flatnonzero(np.array(self.alleles) > 1)))
        old = design[chromosome, gene]
        new = self._referred(old, gene)
        while new == old:
            new = int(self.random.integers(self.alleles[gene]))
        design[chromosome, gene] = new

    def _without_clones(self, shown: Designs) -> Designs:
        suspects = list(range(min(self.size, self.designs))) if self.remove_clones else []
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
        shown = [
            algorithm.start(space.alleles.tolist(), space.chromosomes, random, space.kinds.tolist())
        ]
        while len(shown) < rounds:
            ranking = np.lexsort((random.random(algorithm.size), -user(shown[-1], None)))
            shown.append(algorithm.step(shown[-1][ranking[: algorithm.picks]], ranking[0]))
        played.append(shown)
    return np.array(played)
