"""The preference learner's log posterior, literally.

`kinds` is 0 for an unordered gene, 1 for an ordered and 2 for a cyclic one.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_CEILINGS = (12, 12, 1e3, 1e3, 1e3, 4, 1e5, 1, 1)


class Answer(NamedTuple):
    """Designs, each of which beat all those of a lower score, so many rounds ago.

    A gene that does not apply has the allele -1.
    """

    designs: NDArray[Any]
    scores: Sequence[float]
    age: int


def prior(
    alleles: list[int], kinds: list[int], chromosomes: int
) -> tuple[list[float], list[float]]:
    """The mean and the deviation of each coordinate, in the order in which `Taste` takes them."""
    labels, axes = (
        chromosomes * sum(bool(kind) == side for kind in kinds) for side in (False, True)
    )
    share = labels / (labels + axes)
    scales = [
        (0.45 / max(labels / 20, 1), 1),  # of the shared points
        (1.16, 0.7),  # of each chromosome's own
        (50 * max(1 - share, 0.1) ** 2 / math.sqrt(max(axes, 1)), 1),  # steepness
        (0.7 + 2 * share, 1.5),  # of the slopes
        (1, 1.1),  # bluntness
        (min(0.75 / math.sqrt(labels + axes), 0.6), 1),  # disparity
        (4.5, 2.5),  # cohesion
        (0.011, 1),  # forgetting
        (0.015, 1.2),  # slip
    ]
    deviations = [width for _, width in scales]
    for count, kind in zip(alleles, kinds, strict=True):
        deviations += [] if kind else [1] * (1 + count + chromosomes * count)
    for kind in filter(None, kinds * chromosomes):
        deviations += [math.inf if kind == 2 else 1 / math.sqrt(10), 1, 1, 1, 1]
    means = [math.log(median) for median, _ in scales]
    return means + [0] * (len(deviations) - len(means)), deviations


class Taste:
    """One point of the model's space, from its coordinates."""

    def __init__(
        self, coordinates: NDArray[Any], alleles: list[int], kinds: list[int], chromosomes: int
    ) -> None:
        self.coordinates, self.alleles, self.kinds = coordinates, alleles, kinds
        self.labelled = [gene for gene, kind in enumerate(kinds) if not kind]
        self.ordered = [gene for gene, kind in enumerate(kinds) if kind]
        self.chromosomes, rest = range(chromosomes), iter(coordinates)
        shared_scale, own_scale, steepness, slope_scale, *others = (
            1 / (np.exp(-next(rest)) + 1 / ceiling) for ceiling in _CEILINGS
        )
        self.bluntness, disparity, self.cohesion, self.forgetting, self.slip = others

        def relevance() -> Any:
            return np.maximum(0, 1 + disparity * next(rest)) / np.sqrt(1 + disparity**2)

        relevances = {gene: relevance() for gene in self.labelled}
        shared = {gene: [next(rest) for _ in range(alleles[gene])] for gene in self.labelled}
        self.points = [
            {
                gene: [
                    relevances[gene] * (shared_scale * common + own_scale * next(rest))
                    for common in shared[gene]
                ]
                for gene in self.labelled
            }
            for _ in self.chromosomes
        ]
        self.axes = [(c, gene) for c in self.chromosomes for gene in self.ordered]
        tilt_scale = 1.2 / math.sqrt(len(self.axes)) if chromosomes * kinds.count(1) > 1 else 0
        self.centres, self.weights, self.slopes, self.tilts = {}, {}, {}, {}
        for axis in self.axes:
            straight = kinds[axis[1]] == 1
            self.centres[axis], root = next(rest), steepness * relevance()
            self.weights[axis], self.slopes[axis] = root**2, slope_scale * next(rest) * straight
            self.tilts[axis] = np.array([next(rest), next(rest)]) * root * tilt_scale * straight

    def utility(self, design: NDArray[Any]) -> float:
        """The points of the labels and slopes, less the distance from the ideal point."""
        points, squares, leans = 0.0, self.bluntness**2, np.zeros(2)
        for (c, gene), allele in np.ndenumerate(design):
            if allele >= 0 and not self.kinds[gene]:
                points += self.points[c][gene][allele]
            elif allele >= 0:
                cyclic = self.kinds[gene] == 2
                level = allele / max(self.alleles[gene] - (not cyclic), 1) - 0.5
                offset = level - self.centres[c, gene]
                offset = math.remainder(offset, 1) if cyclic else offset
                points += self.slopes[c, gene] * level
                squares += self.weights[c, gene] * offset**2
                leans += self.tilts[c, gene] * offset
        return points - math.sqrt(squares + (leans**2).sum())

    def log_prior(self) -> float:
        """Up to a constant."""
        means, deviations = prior(self.alleles, self.kinds, len(self.chromosomes))
        total = -(((self.coordinates - means) / deviations) ** 2).sum() / 2
        for gene in self.ordered:
            centres = np.array([self.centres[c, gene] for c in self.chromosomes])
            if self.kinds[gene] == 2:
                centres = np.array([math.remainder(each - centres[0], 1) for each in centres])
            total -= self.cohesion * ((centres - centres.mean()) ** 2).sum() / 2
            total += (len(centres) - 1) * math.log(10 + self.cohesion) / 2
        return total

    def log_likelihood(self, answer: Answer) -> float:
        """Each design wins a contest with all those of a lower score, on merit or by a slip."""
        sharpness, total = math.exp(-self.forgetting * answer.age), 0.0
        utilities = [sharpness * self.utility(design) for design in answer.designs]
        for own, score in zip(utilities, answer.scores, strict=True):
            beaten = [u for u, other in zip(utilities, answer.scores, strict=True) if other < score]
            share = min(1, 2 * len(beaten) / (list(answer.scores).count(score) + 1))
            on_merit = math.exp(own - np.logaddexp.reduce([own, *beaten]))
            total += share * math.log((1 - self.slip) * on_merit + self.slip / (1 + len(beaten)))
        return total

    def log_posterior(self, answers: Sequence[Answer]) -> float:
        """Up to a constant."""
        return self.log_prior() + sum(map(self.log_likelihood, answers))
