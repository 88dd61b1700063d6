"""The unordered tasks on which the algorithms' default rates were tuned."""

import numpy as np

import fastiea as fi
from fastiea.tasks import Task, unordered

SHAPES = [([20, 10, 10, 10], 5), ([6, 6, 6], 4), ([12, 8, 5, 5, 3], 8)]
ONE_CHROMOSOME = [[8] * 12, [2] * 40]


def additive(name, alleles, chromosomes, random, shared=False):
    space = fi.Space(alleles, chromosomes=chromosomes)
    return Task(name, space, unordered.additive(space, random, shared=shared))


def tasks():
    random = np.random.default_rng(0)
    for alleles, chromosomes in SHAPES:
        space = fi.Space(alleles, chromosomes=chromosomes)
        yield from (
            Task(kind, space, make(space, random)) for kind, make in unordered.USERS.items()
        )
    for alleles in ONE_CHROMOSOME:
        yield additive("one chromosome", alleles, 1, random)
