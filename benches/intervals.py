"""How often the 90% intervals of `Search.taste` hold the truth: `python -m benches.intervals`."""

import itertools

import numpy as np

import fastiea as fi
from fastiea.tasks.unordered import random_table

SEARCHES = 30


def searched(space, algorithm, user, rounds, seed):
    search, rng = fi.Search(space, algorithm, seed=seed), fi.Rng(seed + 1000)
    for _ in range(rounds):
        scores = user(search.ask(), fi.users.Context(0, search.round, rng))
        search.tell(np.argsort(-scores)[: algorithm.picks])
    return search


def held(search, user, best, random):
    """For each row, whether it holds the true cost of moving that gene alone from the best."""
    space = search.space
    typical = user.utility(random.integers(space.alleles, size=(4000, *space.shape))).mean()
    for (chromosome, name), group in itertools.groupby(
        search.taste(), lambda row: (row["chromosome"], row["gene"])
    ):
        rows = list(group)
        designs = np.tile(best, (len(rows), 1, 1))
        designs[:, chromosome, space.place_of(name)] = [
            space.locate({name: row["label"]})[0][1] for row in rows
        ]
        points = user.utility(designs) * 100 / (user.utility(best) - typical)
        for row, truth in zip(rows, points - points.mean(), strict=True):
            yield row["low"] <= truth <= row["high"]


def coverage(space, algorithm, random):
    hits = []
    for seed in range(SEARCHES):
        noise, rounds = random.uniform(2, 10), random.integers(10, 40)
        if space.kinds.any():
            best = random.integers(space.alleles, size=space.shape)
            user = fi.users.IdealPoint(space, best, random.uniform(0.1, 1, space.shape), noise)
        else:
            table = random_table(space, random, shared=seed % 2)
            best, user = table.argmax(2), fi.users.Utility(table, noise=noise)
        hits += held(searched(space, algorithm, user, rounds, seed), user, best, random)
    return f"{np.mean(hits):.0%}"


if __name__ == "__main__":
    random = np.random.default_rng(1)
    spaces = {
        "6 unordered genes": fi.Space([7, 5, 9, 4, 6, 3]),
        "16 unordered genes": fi.Space([10, 6, 6, 4], chromosomes=4),
        "4 Real genes": fi.Space({f"x{k}": fi.Real(0, 1, cyclic=k == 0) for k in range(4)}),
        "9 Real genes": fi.Space({f"x{k}": fi.Real(0, 1) for k in range(3)}, chromosomes=3),
    }
    algorithms = fi.PreferenceLearner(), fi.PreferenceLearner(size=4, picks=1), fi.SGA()
    print(
        fi.Table(
            {"space": name} | {each.label(): coverage(space, each, random) for each in algorithms}
            for name, space in spaces.items()
        )
    )
