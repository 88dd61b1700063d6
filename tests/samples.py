"""Seeded samples of every kind, which are the same on every CPU: `python -m tests.samples`."""

import hashlib
import sys

import numpy as np

import fastiea as fi

PINNED = "1d12c518ff745c7c"


def digest_of_samples():
    rng, digest = fi.Rng(7), hashlib.sha256()
    s = fi.PackedBits.random(300, 1100, rng=rng)
    for chi, mu in [(0.5, 0.001), (0.3, 0.05), (0.97, 0.6)]:
        digest.update(fi.reproduce(s, chi=chi, mu=mu, selection=s.count(), rng=rng).words)
    digest.update(fi.mutate(s.unpack("u1"), mu=0.1, alleles=7, rng=rng))
    digest.update(s.dot(np.arange(1100) / 7))
    for options in {}, {"size": 9, "offspring": 20, "tournament": 2, "crossover": 0.5, "points": 2}:
        linear = fi.problems.Linear(np.arange(1100) / 7)
        digest.update(fi.evolve(linear, evaluations=3000, runs=3, seed=1, **options).best)
    array = fi.AppearanceArray([20, 10, 3], alpha=0.5)
    for count in [10] * 30 + [5000]:
        drawn = array.sample(count, rng=rng)
        array.update(drawn[:5])
        digest.update(drawn)
    space, user = fi.trademark.space(), fi.trademark.fluctuating_user()
    for algorithm in fi.SGA(), fi.FPGA(), fi.PBIL(), fi.CAPM(), fi.PreferenceLearner():
        digest.update(fi.simulate(space, algorithm, user, runs=4, seed=1).best)
    digest.update(rng.normal(size=99_999))
    long = fi.Space([7, 3], chromosomes=30)
    noisy = fi.users.Utility(rng.random((30, 2, 7)), noise=0.3)
    for algorithm in fi.CAPM(), fi.PreferenceLearner():
        digest.update(fi.simulate(long, algorithm, noisy, runs=2, seed=1).best)
    for _, space, user in fi.tasks.suite(seed=1)[5::2]:
        for algorithm in fi.SGA(), fi.FPGA(), fi.PBIL(), fi.CAPM(), fi.PreferenceLearner():
            digest.update(fi.simulate(space, algorithm, user, runs=1, rounds=9, seed=1).best)
    digest.update(fi.Space({"g": fi.Real(3, 999, log=True)}).values(np.arange(9999)[:, None]))
    genes = {"a": fi.Normal(1, 2), "n": fi.Integer(1, 999, log=True), "on": 2}
    mixed = fi.Space(genes, chromosomes=3, only_if={"n": {"on": 1}})
    items = fi.Space.from_items(rng.normal(size=(300, 5)))
    for space, max_step in (mixed, {"a": 1}), (items, None):
        search = fi.Search(space, fi.SGA(), seed=1, max_step=max_step)
        for _ in range(9):
            digest.update(space.values(search.ask()))
            search.tell([3, 5])
    digest.update(array.probability(drawn, log=True))
    return digest.hexdigest()[:16]


if __name__ == "__main__":
    found = digest_of_samples()
    print(f"The samples' digest is {found}, and the pinned one {PINNED}")
    sys.exit(found != PINNED)
