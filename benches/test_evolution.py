"""`evolve`, beside whole runs written by hand in Numba. Times are per evaluation."""

from functools import partial

import numpy as np
from numba import njit

import fastiea as fi
from benches import whole_runs
from benches.harness import Batch, Case, suite
from fastiea import problems

BY_HAND = "hand-written Numba"


def weights_of(kind, length):
    return np.ones(length) if kind == "OneMax" else np.random.default_rng(1).uniform(1, 100, length)


def one_plus_one(kind, length):
    weights, runs = weights_of(kind, length), max(200_000 // length, 1)

    def ours():
        def play():
            problem = problems.OneMax(length) if kind == "OneMax" else problems.Linear(weights)
            return fi.evolve(problem, evaluations=10**10, runs=runs, seed=1, threads=1).evaluations

        return Batch(play, calls=int(play().sum()), rounds=7)

    def by_hand():
        play = partial(whole_runs.one_plus_one, weights, 1 / length, runs, 1)
        return Batch(play, calls=int(play().sum()), rounds=7)

    return Case(
        f"(1+1) EA, {kind}, {length:,} bits",
        ours,
        {BY_HAND: by_hand},
        {BY_HAND: 2},
        on_page=length in (100, 10**4, 10**6),
    )


def ga(problem, size, generations, runs=1, threads=1):
    """Runs that have no optimum to end them, as the rival's have none."""
    problem.optimum, evaluations = None, size * (generations + 1)
    options = {"survival": "comma", "tournament": 2, "crossover": 1.0, "seed": 1}
    options |= {"evaluations": evaluations, "runs": runs, "threads": threads}
    play = partial(fi.evolve, problem, size=size, offspring=size, **options)
    return Batch(play, calls=evaluations * runs, rounds=15)


def tournament_ga(size, length, generations):
    by_hand = partial(whole_runs.tournament_ga, size, length // 64, 1 / length, generations, 1)
    return Case(
        f"Generational GA, OneMax, {size:,} x {length:,}",
        lambda: ga(problems.OneMax(length), size, generations),
        {BY_HAND: lambda: Batch(by_hand, calls=size * (generations + 1), rounds=15)},
        {BY_HAND: 2},
    )


@njit
def own_one_max(words):
    ones = 0
    for word in words:
        ones += whole_runs._popcount(word)
    return ones


def numpy_one_max(bits):
    return bits.sum(axis=1)


def function_and_unpacking():
    packed = fi.PackedBits.random(100, 1000, rng=1)
    return Batch(lambda: [numpy_one_max(packed.unpack()) for _ in range(500)], calls=100 * 500)


def cases():
    for kind in ("OneMax", "Linear"):
        yield from (one_plus_one(kind, length) for length in (100, 1000, 10**4, 10**5, 10**6))
    for shape in ((100, 128, 5000), (100, 1024, 5000), (1000, 10_240, 300)):
        yield tournament_ga(*shape)
    yield Case(
        "An `@njit` OneMax of one's own, 100 x 1,024",
        lambda: ga(problems.Function(own_one_max, length=1024), 100, 5000),
        {"the built-in one": lambda: ga(problems.OneMax(1024), 100, 5000)},
        {"the built-in one": 1 / 1.5},
    )
    yield Case(
        "A NumPy `Batch`, 100 x 1,000",
        lambda: ga(problems.Batch(numpy_one_max, length=1000), 100, 500),
        {"the function and unpacking": function_and_unpacking},
        {"the function and unpacking": 1 / 1.5},
    )
    yield Case(
        "Two threads, 100 runs of 100 x 1,024",
        lambda: ga(problems.OneMax(1024), 100, 500, 100, 2),
        {"one thread": lambda: ga(problems.OneMax(1024), 100, 500, 100)},
        {"one thread": 1.8},
    )


test_evolution = suite("evolution", cases())
