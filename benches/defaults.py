"""The search behind the algorithms' default rates: `python -m benches.defaults`.

A setting's merit is its mean best over rounds 1 to 50, averaged over the tuning tasks, a tiny one
and a large one. The mutation rate is `mu20 * (20 / genes in a design) ** power`.
"""

import functools
import math

import numpy as np

import fastiea as fi
from benches.tasks import additive, tasks
from fastiea.algorithms.classic import HIGHEST_DEFAULT_MU

MUTATION = {
    "mu20": [0.02, 0.035, 0.05, 0.07, 0.1, 0.14, 0.2, 0.25, 0.3, 0.4, 0.5, 0.7],
    "power": [0, 0.25, 0.5, 0.75, 1],
}
CHOICES = {
    fi.SGA: MUTATION,
    fi.FPGA: MUTATION,
    fi.PBIL: MUTATION | {"alpha": [0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6]},
    fi.CAPM: MUTATION | {"alpha": [0.1, 0.5, 1, 2, 5, 20], "uniform": [0, 0.3, 0.5, 0.7, 0.85]},
}


def all_tasks():
    yield from tasks()
    random = np.random.default_rng(2)
    for alleles, chromosomes in (([30, 20], 2), ([6] * 10, 20)):
        for shared in (True, False):
            yield additive("extreme size", alleles, chromosomes, random, shared)


@functools.cache
def merit(kind, mu20, power, **others):
    means = []
    for _, space, user in all_tasks():
        mu = min(mu20 * (20 / math.prod(space.shape)) ** power, HIGHEST_DEFAULT_MU)
        means.append(fi.simulate(space, kind(mu=mu, **others), user, runs=300, seed=1).best.mean())
    return float(np.mean(means))


def ascend(kind, choices):
    """Improve one parameter at a time, until none can be improved."""
    best, previous = {name: values[len(values) // 2] for name, values in choices.items()}, None
    while best != previous:
        previous = best
        for name, values in choices.items():
            best = max((best | {name: value} for value in values), key=lambda s: merit(kind, **s))
    return best | {"merit": merit(kind, **best)}


if __name__ == "__main__":
    print(fi.Table({"algorithm": kind.__name__} | ascend(kind, CHOICES[kind]) for kind in CHOICES))
