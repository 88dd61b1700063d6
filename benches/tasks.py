"""Spaces and simulated users with freshly drawn tables, on which algorithms are tuned and judged.

Every task runs from 0 points for its worst design to 100 for its best, so scores compare.
"""

import itertools
from typing import NamedTuple

import numpy as np

import fastiea as fi

TUNING_SHAPES = [([20, 10, 10, 10], 5), ([6, 6, 6], 4), ([12, 8, 5, 5, 3], 8)]
REPORT_SHAPES = [([16, 12, 8, 6], 6), ([10, 10, 10], 4), ([24, 9, 7, 4, 4], 5)]
ONE_CHROMOSOME = {
    "tuning": [([8] * 12, 1), ([2] * 40, 1)],
    "report": [([15, 10, 10, 6, 6, 4, 4, 3] * 2, 1), ([3] * 30, 1)],
}


class Task(NamedTuple):
    kind: str
    space: fi.Space
    user: object


def tastes(alleles, chromosomes, shared, random):
    """Points that favour a few alleles, more or less sharply, in genes of unequal weight."""
    table = np.zeros((1 if shared else chromosomes, len(alleles), max(alleles)))
    for row, (gene, count) in itertools.product(table, enumerate(alleles)):
        points = random.random(count) ** random.uniform(1, 4)
        row[gene, :count] = random.uniform(0.5, 1.5) * (points - points.min()) / np.ptp(points)
    table = np.broadcast_to(table, (chromosomes, *table.shape[1:]))
    return 100 * table / table.max(2).sum()


def interacting(alleles, chromosomes, random):
    """Half of the points come from how the first two genes of each chromosome go together."""
    table, matrix = tastes(alleles, chromosomes, True, random), random.random(alleles[:2]) ** 3
    matrix *= 100 / chromosomes / matrix.max()
    joint = matrix + table[0, 0, : alleles[0], None] + table[0, 1, : alleles[1]]
    scale = 100 / chromosomes / (joint.max() + table[0, 2:].max(1).sum())
    pairs = {((c, 0), (c, 1)): scale * matrix for c in range(chromosomes)}
    return fi.users.Utility(scale * table, pairs=pairs)


def tasks(purpose, tables=1):
    """The tasks for "tuning" or for the "report". They share no space and no table."""
    random = np.random.default_rng(["tuning", "report"].index(purpose))
    shapes = TUNING_SHAPES if purpose == "tuning" else REPORT_SHAPES
    for _, (alleles, chromosomes) in itertools.product(range(tables), shapes):
        space = fi.Space(alleles, chromosomes=chromosomes)

        def table(shared=True):
            return tastes(alleles, chromosomes, shared, random)  # noqa: B023 (called at once)

        yield Task("shared taste", space, fi.users.Utility(table()))
        yield Task("separate tastes", space, fi.users.Utility(table(shared=False)))
        yield Task("noisy, shared", space, fi.users.Utility(table(), noise=5))
        yield Task("noisy, separate", space, fi.users.Utility(table(shared=False), noise=5))
        yield Task("drifting", space, fi.users.Drifting(table(), table(), until=40))
        yield Task("interacting genes", space, interacting(alleles, chromosomes, random))
    for _, (alleles, _) in itertools.product(range(tables), ONE_CHROMOSOME[purpose]):
        user = fi.users.Utility(tastes(alleles, 1, True, random))
        yield Task("one chromosome", fi.Space(alleles), user)
