"""The search behind the algorithms' default rates: `python -m benches.defaults`.

A setting's merit is its mean best over rounds 1 to 50, averaged over the tuning tasks. Mutation is
given as k in mu = k / (genes in a design + k), beside the best fixed mu.
"""

import itertools
import math

import numpy as np

import fastiea as fi
from benches.tasks import tasks

MUTATIONS = [0.25, 0.5, 1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 12, 20, 40]
FIXED = [0.01, 0.02, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.45, 0.7]
OTHERS = {
    fi.SGA: {},
    fi.FPGA: {},
    fi.PBIL: {"alpha": [0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5]},
    fi.CAPM: {"alpha": [0.1, 0.5, 1, 2, 5, 20], "uniform": [0, 0.3, 0.5, 0.7, 0.85]},
}


def merit(kind, rate, others, runs=150):
    means = []
    for _, space, user in tasks("tuning"):
        algorithm = kind(mu=rate(math.prod(space.shape)), **others)
        means.append(fi.simulate(space, algorithm, user, runs=runs, seed=1).best.mean())
    return float(np.mean(means))


def main():
    for kind, values in OTHERS.items():
        settings = [dict(zip(values, row, strict=True)) for row in itertools.product(*values.values())]
        rows = [
            {"k": k, **others, "merit": merit(kind, lambda genes, k=k: k / (genes + k), others)}
            for k, others in itertools.product(MUTATIONS, settings)
        ]
        rows.sort(key=lambda row: -row["merit"])
        best = {name: rows[0][name] for name in values}
        fixed = max((merit(kind, lambda _, mu=mu: mu, best), mu) for mu in FIXED)
        print(kind.__name__, fi.Table(rows[:5]), f"best fixed mu: {fixed[1]} ({fixed[0]:.2f})\n", sep="\n")


if __name__ == "__main__":
    main()
