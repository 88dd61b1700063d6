"""The preference learner's log posterior, literally."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Answer(NamedTuple):
    """Designs, each of which beat all those of a lower score, so many rounds ago."""

    designs: NDArray[Any]
    scores: Sequence[float]
    age: int


class Taste:
    """One point of the model's space, from its coordinates.

    In order, those are seven scales, the shared points, each chromosome's own points, the centres,
    the weights and the tilts.
    `kinds` is 0 for an unordered gene, 1 for an ordered and 2 for a cyclic one.
    """

    def __init__(
        self, coordinates: NDArray[Any], alleles: list[int], kinds: list[int], chromosomes: int
    ) -> None:
        self.alleles, self.kinds, self.chromosomes = alleles, kinds, chromosomes
        self.labelled = [gene for gene, kind in enumerate(kinds) if not kind]
        self.ordered = [gene for gene, kind in enumerate(kinds) if kind]
        width, axes = sum(alleles[gene] for gene in self.labelled), chromosomes * len(self.ordered)
        cuts = np.cumsum([7, width, chromosomes * width, axes, axes])
        scales, shared, own, centres, weights, tilts = np.split(coordinates, cuts)
        self.standard_normals = np.concatenate([scales, shared, own, weights, tilts])

        def scale(k: int, median: float, width: float, ceiling: float) -> float:
            return 1 / (1 / (median * math.exp(width * scales[k])) + 1 / ceiling)

        labels = max(chromosomes * len(self.labelled) / 20, 1)
        shared_scale = scale(0, math.exp(-0.8) / labels, 1, 12)
        own_scale = scale(1, math.exp(0.3), 1, 12)
        self.forgetting = scale(2, math.exp(-4.5), 1, 1)
        steepness = scale(3, math.exp(8.5) / max(axes, 1), 1.25, 1e6)
        self.bluntness = scale(4, 1, 1.1, 1e3)
        self.cohesion = scale(5, math.exp(1.5), 2.5, 1e5)
        self.points = shared_scale * shared + own_scale * own.reshape(chromosomes, width)
        self.centres = centres.reshape(chromosomes, len(self.ordered))
        self.weights = steepness * np.exp(scale(6, 1, 0.6, 4) * weights).reshape(self.centres.shape)
        self.tilts = (
            tilts.reshape(2, *self.centres.shape) * 1.2 * np.sqrt(self.weights / max(axes, 1))
        )
        self.tilts *= [kinds[gene] == 1 for gene in self.ordered]

    def utility(self, design: NDArray[Any]) -> float:
        """The points of the unordered alleles, less the distance from the ideal point."""
        points, ways = 0.0, np.zeros(self.centres.shape)
        for c in range(self.chromosomes):
            start = 0
            for gene in self.labelled:
                points += self.points[c, start + design[c, gene]]
                start += self.alleles[gene]
            for k, gene in enumerate(self.ordered):
                cyclic = self.kinds[gene] == 2
                level = design[c, gene] / max(self.alleles[gene] - (not cyclic), 1)
                way = level - self.centres[c, k]
                ways[c, k] = math.remainder(way, 1) if cyclic else way
        squares = self.bluntness**2 + (self.weights * ways**2).sum()
        squares += sum((tilt * ways).sum() ** 2 for tilt in self.tilts)
        return points - math.sqrt(squares)

    def log_prior(self) -> float:
        """Up to a constant."""
        total = -(self.standard_normals**2).sum() / 2
        for centres, gene in zip(self.centres.T, self.ordered, strict=True):
            if self.kinds[gene] == 2:
                centres = np.array([math.remainder(each - centres[0], 1) for each in centres])
            else:
                total -= 10 * ((centres - 0.5) ** 2).sum() / 2
            total -= self.cohesion * ((centres - centres.mean()) ** 2).sum() / 2
            total += (self.chromosomes - 1) * math.log(10 + self.cohesion) / 2
        return total

    def log_likelihood(self, answer: Answer) -> float:
        """Each design wins a contest with all those of a lower score."""
        sharpness, total = math.exp(-self.forgetting * answer.age), 0.0
        utilities = [sharpness * self.utility(design) for design in answer.designs]
        for own, score in zip(utilities, answer.scores, strict=True):
            beaten = [u for u, other in zip(utilities, answer.scores, strict=True) if other < score]
            share = min(1, 2 * len(beaten) / (list(answer.scores).count(score) + 1))
            total += share * (own - np.logaddexp.reduce([own, *beaten]))
        return total

    def log_posterior(self, answers: Sequence[Answer]) -> float:
        """Up to a constant."""
        return self.log_prior() + sum(map(self.log_likelihood, answers))
