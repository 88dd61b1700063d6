"""The learner in three settings, each beside a specialist: `python -m benches.settings`.

A searcher has `ask`, `tell` and `best`. The learner was tuned on seeds below 1,000.
"""

import argparse

import numpy as np
from scipy.special import expit, logsumexp

import fastiea as fi


class Learner:
    """A `Search`, seen through `read`: the values of its designs, or their item numbers."""

    def __init__(self, space, size, seed, read=None, **options):
        self.search = fi.Search(
            space, fi.PreferenceLearner(size=size, picks=1), seed=seed, **options
        )
        self.read = read or (lambda designs: space.values(designs)[..., 0, :])

    def ask(self):
        return self.read(self.search.ask())

    def tell(self, place):
        self.search.tell(same=True) if place is None else self.search.tell([place])

    def best(self):
        return self.read(self.search.best())


class MirroredSteps:
    """Shows the pick and pairs of opposite steps that keep the normal law. It narrows on a loss."""

    def __init__(self, genes, size, seed):
        self.random, self.reach, self.pick = np.random.default_rng(seed), 0.6, None
        self.round = self.random.normal(size=(size, genes))

    def ask(self):
        return self.round

    def tell(self, place):
        if place == 0 and self.pick is not None:
            self.reach *= 0.75
        self.pick = self.round[place].copy()
        size, genes = self.round.shape
        half = self.reach * self.random.normal(size=(size // 2, genes))
        others = self.pick * np.sqrt(1 - self.reach**2) + np.r_[half, -half]
        self.round = np.r_[self.pick[None], others][:size]

    def best(self):
        return self.pick


class ParticleFilter:
    """Is told the shape of the taste and the noise, and so shows how much could be gained."""

    def __init__(self, draw, seed):
        self.random = np.random.default_rng(seed)
        self.ideals = draw(self.random, (30_000, 5))
        self.chances = np.ones(len(self.ideals)) / len(self.ideals)

    def ask(self):
        first, second = self.random.choice(self.ideals, 2, p=self.chances)
        step = first - second + self.random.normal(0, 0.1, len(first))
        step *= 1.5 / abs(step).max()
        self.pair = np.array([self.best() + step, self.best() - step])
        return self.pair

    def tell(self, place):
        to_a, to_b = (np.linalg.norm(self.ideals - each, axis=1) for each in self.pair)
        a_wins = expit(2 * (to_b - to_a))
        likelihood = {0: a_wins, 1: 1 - a_wins, None: 4 * a_wins * (1 - a_wins)}[place]
        self.chances = self.chances * (0.05 + 0.9 * likelihood)
        self.chances /= self.chances.sum()

    def best(self):
        return self.chances @ self.ideals


class ItemPosterior:
    """Weighs every item as the one that is sought, and shows the pick and draws of those."""

    def __init__(self, features, size, seed):
        self.random, self.weights = np.random.default_rng(seed), np.zeros(len(features))
        self.features = features / (0.04 * np.sqrt(2 * features.var(0).sum()))
        self.round = self.random.permutation(len(features))[:size]

    def ask(self):
        return self.round

    def tell(self, place):
        logits = -np.array(
            [np.linalg.norm(self.features - self.features[k], axis=1) for k in self.round]
        )
        self.weights += logits[place] - logsumexp(logits, axis=0)
        drawn = self.weights + self.random.gumbel(size=len(self.weights))
        drawn[self.round[place]] = np.inf
        self.round = np.argsort(-drawn)[: len(self.round)]

    def best(self):
        return self.weights.argmax()


def scores_of_best(searcher, worth, rounds, random):
    for _ in range(rounds):
        shown = worth(searcher.ask())
        searcher.tell(int((shown + random.normal(0, 3, len(shown))).argmax()))
        yield worth(searcher.best())


def latent(searcher, genes, seed):
    """Six hidden directions of standard normal genes matter. The score in rounds 10, 15 and 25."""
    random = np.random.default_rng([seed, 1])
    hidden = np.linalg.qr(random.normal(size=(genes, 6))).Q * 0.8 ** np.arange(6)
    ideal = random.normal(size=genes) @ hidden
    typical = np.sqrt(np.square(hidden).sum() + ideal @ ideal)

    def worth(designs):
        return 100 * (1 - np.linalg.norm(designs @ hidden - ideal, axis=-1) / typical)

    return np.take([*scores_of_best(searcher, worth, 25, random)], [9, 14, 24])


def fitting(searcher, seed):
    """Five gains, after 25 pairs with ties and slips: the error in dB, and 100 if it has grown."""
    random = np.random.default_rng([seed, 2])
    ideal = random.normal(0, 3, 5).clip(-9, 9)
    for _ in range(25):
        lead = np.subtract(*np.linalg.norm(searcher.ask() - ideal, axis=1)) + random.normal(0, 0.7)
        meant = int(lead > 0) if abs(lead) >= 0.5 else None
        searcher.tell(int(random.integers(2)) if random.random() < 0.05 else meant)
    error = np.linalg.norm(searcher.best() - ideal)
    return error, 100 * (error > np.linalg.norm(ideal))


def hunt(make, seed):
    """5,000 items of 32 features in 30 clusters: 100 if it is found, in rounds 5, 10 and 15."""
    random = np.random.default_rng([seed, 3])
    clusters = random.normal(size=(30, 32))
    features = random.normal(random.choice(clusters, 5000), 0.5)
    distances = np.linalg.norm(features - random.choice(features), axis=1)
    worths = -100 * distances / np.sqrt(np.square(distances).mean())
    found = [*scores_of_best(make(features), worths.__getitem__, 15, random)]
    return 100 * (np.take(found, [4, 9, 14]) == 0)


def catalogue_learner(features, seed):
    space = fi.Space.from_items(features)
    return Learner(space, 9, seed, space.item_numbers)


def rows(seeds):
    def row(setting, measure, *plays):
        cells = (
            ", ".join(f"{x:.3g}" for x in np.mean([*map(play, seeds)], 0).round(1))
            for play in plays
        )
        return {"Setting": setting, "Measure": measure} | dict(
            zip(("The learner", "The specialist"), cells, strict=True)
        )

    for genes in (32, 128, 512):
        space = fi.Space([fi.Normal()] * genes)
        for size in (4, 9):
            yield row(
                f"{genes} latent genes, 1 of {size}",
                "Score in rounds 10, 15, 25",
                lambda k, space=space, size=size: latent(
                    Learner(space, size, k), space.shape[1], k
                ),
                lambda k, genes=genes, size=size: latent(MirroredSteps(genes, size, k), genes, k),
            )
    for name, gene, draw in (
        ("`Real`", fi.Real(-12, 12), lambda random, shape: random.uniform(-12, 12, shape)),
        (
            "`Normal`",
            fi.Normal(0, 4, low=-12, high=12),
            lambda random, shape: random.normal(0, 4, shape),
        ),
    ):
        space = fi.Space([gene] * 5)
        start = dict.fromkeys(space.names, 0)
        yield row(
            f"25 pairs, five {name} gains",
            "Error in dB; % who end worse",
            lambda k, space=space, start=start: fitting(Learner(space, 2, k, initial=start), k),
            lambda k, draw=draw: fitting(ParticleFilter(draw, k), k),
        )
    yield row(
        "5,000 items, 1 of 9",
        "% found in rounds 5, 10, 15",
        lambda k: hunt(lambda features: catalogue_learner(features, k), k),
        lambda k: hunt(lambda features: ItemPosterior(features, 9, k), k),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--searches", type=int, default=300, help="in each setting")
    print(fi.Table(rows(range(1000, 1000 + parser.parse_args().searches))))
