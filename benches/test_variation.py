"""`reproduce`, `count` and `dot`."""

import itertools
import random
from functools import partial

import numpy as np
import pytest

import fastiea as fi
from benches import baselines
from benches.harness import Case, suite

TUNED = "tuned NumPy"


def population(size, length):
    return fi.PackedBits.random(size, length, rng=1)


def ours(form, size, length, chi, mu, threads=1):
    packed, rng = population(size, length), fi.Rng(2)
    s = packed if form == "packed" else packed.unpack()
    return lambda: fi.reproduce(s, chi=chi, mu=mu, threads=threads, rng=rng)


def tuned_numpy(form, size, length, chi, mu):
    packed = population(size, length)
    if form == "packed":
        return partial(baselines.reproduce_packed, packed.words, chi, mu)
    return partial(baselines.reproduce_bool, packed.unpack(), chi, mu)


def deap(size, length, chi, mu):
    tools = pytest.importorskip("deap.tools")
    s = population(size, length).unpack(int).tolist()

    def generation():
        children = [list(parent) for parent in random.choices(s, k=size)]
        for a, b in zip(children[::2], children[1::2], strict=True):
            tools.cxUniform(a, b, chi)
        for child in children:
            tools.mutFlipBit(child, mu)

    return generation


def pymoo(size, length, chi, mu):
    pytest.importorskip("pymoo")
    from pymoo.core.problem import Problem
    from pymoo.operators.crossover.ux import UniformCrossover
    from pymoo.operators.mutation.bitflip import BitflipMutation

    s, problem = population(size, length).unpack(), Problem(n_var=length)
    cross, flip, rng = UniformCrossover(), BitflipMutation(prob_var=mu), np.random.default_rng(2)

    def generation():  # on bare arrays, which spares pymoo its Population objects
        children = cross._do(problem, s[rng.integers(size, size=(2, size // 2))], random_state=rng)
        return flip._do(problem, children.reshape(size, length), random_state=rng)

    return generation


def reproduction(form, size, length, chi, mu, target):
    work, plain = (size, length, chi, mu), (chi, mu) == (0.5, 1 / length)
    case = Case(
        f"`reproduce`, {form}, {size:,} x {length:,}, chi {chi}, mu {mu:.2g}",
        partial(ours, form, *work),
        {TUNED: partial(tuned_numpy, form, *work)},
        {TUNED: target},
        headline=size == 1000 and (plain or (form, chi, mu) == ("packed", 0.3, 0.05)),
    )
    if plain and size == 1000 and form == "packed":
        case.rivals.update(DEAP=partial(deap, *work), pymoo=partial(pymoo, *work))
    if plain and size == 10_000 and form == "packed":
        case.rivals["copying the population"] = lambda: population(size, length).words.copy
        case.targets["copying the population"] = 0.5
    return case


def numpy_count():
    words = population(1000, 10_000).words
    return lambda: np.bitwise_count(words).sum(1, dtype=np.uint16)


WEIGHTS = np.random.default_rng(3).random(10_000)


def numpy_dot():
    dot = partial(baselines.dot_by_table, population(1000, 10_000).words, WEIGHTS)
    np.testing.assert_allclose(dot(), population(1000, 10_000).dot(WEIGHTS))
    return dot


def cases():
    for size, chi in itertools.product((1000, 10_000), (0.5, 0.3)):
        for mu in (1 / size, 0.05):
            yield reproduction("packed", size, size, chi, mu, 6)
    yield reproduction("packed", 1300, 777, 0.41, 0.013, 6)
    yield reproduction("packed", 1300, 777, 0.5, 0.001, 6)
    for size, target in ((1000, 3), (10_000, 2)):
        yield reproduction("bool", size, size, 0.5, 1 / size, target)
        yield reproduction("bool", size, size, 0.3, 0.05, target)
    for form in ("packed", "bool"):
        yield reproduction(form, 10, 100, 0.5, 0.01, 4)
    work = ("packed", 10_000, 10_000, 0.3, 0.05)
    yield Case(
        "Two threads, packed, 10,000 x 10,000, chi 0.3, mu 0.05",
        partial(ours, *work, threads=2),
        {"one thread": partial(ours, *work)},
        {"one thread": 1.6},
    )
    yield Case(
        "`count`, 1,000 x 10,000",
        lambda: population(1000, 10_000).count,
        {TUNED: numpy_count},
        {TUNED: 2},
    )
    yield Case(
        "`dot`, 1,000 x 10,000",
        lambda: partial(population(1000, 10_000).dot, WEIGHTS),
        {TUNED: numpy_dot},
        {TUNED: 10},
    )


test_variation = suite("variation", cases())
