"""How often `taste` and `regret` hold the truth, at 90%: `python -m benches.intervals`."""

import argparse
import itertools

import numpy as np

import fastiea as fi
from fastiea.web.result import taste_summary

FORMS = (6, 1, 12), (9, 1, 10), (4, 1, 20), (10, 2, 20)  # the size, picks and rounds of a search
FIRST_SEED = 1000  # the model was tuned on lower ones


def searched(space, user, seed):
    size, picks, rounds = FORMS[seed % len(FORMS)]
    search = fi.Search(space, fi.PreferenceLearner(size=size, picks=picks), seed=seed)
    rng = fi.Rng(seed + 10**6)
    for _ in range(rounds):
        scores = user(search.ask(), fi.users.Context(0, search.round, rng))
        search.tell(np.argsort(-scores)[:picks])
    return search


def truths(search, worth, best):
    """For each gene, its rows and the true points of moving it alone from the best design."""
    space = search.space
    by_gene = itertools.groupby(search.taste(), lambda row: (row["chromosome"], row["gene"]))
    for (chromosome, name), group in by_gene:
        rows = list(group)
        designs = np.tile(best, (len(rows), 1, 1))
        alleles = [space.locate({name: row["label"]})[0][1] for row in rows]
        designs[:, chromosome, space.place_of(name)] = alleles
        points = worth(designs)
        yield rows, (points - points.mean()).round(9)


def one_search(kind, seed):
    """Whether each interval held; the bound and the true regret; and ignored genes' widths."""
    random = np.random.default_rng(seed)
    ordered = kind in fi.tasks.KINDS[6:]
    space = (
        fi.Space([fi.Real(0, 1)] * random.integers(2, 8))
        if ordered
        else fi.Space([5, 3, 6], chromosomes=2)
    )
    user = fi.tasks.task(kind, space, seed=seed).user
    search = searched(space, user, seed)
    now = fi.users.Context(0, search.round - 1, 0)
    if ordered:
        best, unit = user.ideal, 1
    else:
        every = np.indices(np.tile(space.alleles, 2)).reshape(6, -1).T.reshape(-1, *space.shape)
        utilities = user.utility(every, now)
        best, unit = every[utilities.argmax()], 100 / (utilities.max() - utilities.mean())

    def worth(designs):
        return unit * user.utility(designs, now)

    held, widths = [], []
    for rows, points in truths(search, worth, best):
        held += [row["low"] <= true <= row["high"] for row, true in zip(rows, points, strict=True)]
        if not points.any() and search.algorithm.size == 6:
            widths += [row["high"] - row["low"] for row in rows]
    return held, (search.regret(), worth(best) - worth(search.best())), widths


def row(kind, seeds):
    held, regrets, widths = zip(*(one_search(kind, seed) for seed in seeds), strict=True)
    (bounds, true), widths = np.transpose(regrets), np.concatenate(widths)
    return {
        "Taste": kind,
        "Intervals hold": f"{np.concatenate(held).mean():.0%}",
        "`regret` holds": f"{np.mean(bounds >= true - 1e-6):.0%}",
        "Its mean, and the true one": f"{bounds.mean():.0f}, {true.mean():.0f}",
        "Width for an ignored gene": f"{widths.mean():.0f}" if widths.size else "",
    }


def falsely_sure(space, seeds):
    """The share of people who pick at random, for whom the page has a sure line."""
    searches = (searched(space, lambda shown, now: now.rng.random(len(shown)), k) for k in seeds)
    return np.mean([any(line["sure"] for line in taste_summary(each)) for each in searches])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--searches", type=int, default=120, help="of each kind")
    seeds = range(FIRST_SEED, FIRST_SEED + parser.parse_args().searches)
    print(fi.Table(row(kind, seeds) for kind in fi.tasks.KINDS))
    for space in (fi.trademark.space(), fi.Space([fi.Real(0, 1)] * 3)):
        print(f"Random pickers with a sure line, in {space}: {falsely_sure(space, seeds):.0%}")
