"""The unordered tasks on which the algorithms were tuned, and those on which they are reported.

The two sets share no space and no table.
"""

import numpy as np

import fastiea as fi
from fastiea.tasks import Task, unordered

TUNING_SHAPES = [([20, 10, 10, 10], 5), ([6, 6, 6], 4), ([12, 8, 5, 5, 3], 8)]
REPORT_SHAPES = [([16, 12, 8, 6], 6), ([10, 10, 10], 4), ([24, 9, 7, 4, 4], 5)]
ONE_CHROMOSOME = {
    "tuning": [[8] * 12, [2] * 40],
    "report": [[15, 10, 10, 6, 6, 4, 4, 3] * 2, [3] * 30],
}


def additive(name, alleles, chromosomes, random, shared=False):
    space = fi.Space(alleles, chromosomes=chromosomes)
    return Task(name, space, unordered.additive(space, random, shared=shared))


def tasks(purpose, tables=1):
    """The tasks for "tuning" or for the "report"."""
    random = np.random.default_rng(["tuning", "report"].index(purpose))
    for alleles, chromosomes in (TUNING_SHAPES if purpose == "tuning" else REPORT_SHAPES) * tables:
        space = fi.Space(alleles, chromosomes=chromosomes)
        yield from (
            Task(kind, space, make(space, random)) for kind, make in unordered.USERS.items()
        )
    for alleles in ONE_CHROMOSOME[purpose] * tables:
        yield additive("one chromosome", alleles, 1, random)
