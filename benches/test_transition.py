"""log m_ss' and M."""

from functools import partial

import numpy as np

import fastiea as fi
from benches import baselines
from benches.harness import Case, suite

DIRECT, FILL = "direct Numba loop", "filling an array"


def populations(kind, size, length, mu):
    s = fi.PackedBits.random(size, length, rng=1)
    if kind == "nearly converged":
        s = fi.mutate(s[[0] * size], mu=0.01, rng=2)
    if kind == "random":
        return s, fi.PackedBits.random(size, length, rng=3)
    return s, s if kind == "t = s" else fi.reproduce(s, mu=mu, rng=3)


def product(kind, size, length, chi, mu, target, headline=False):
    def ours():
        s, t = populations(kind, size, length, mu)
        return partial(fi.transition_probability, s, t, chi=chi, mu=mu, log=True)

    def direct():
        s, t = populations(kind, size, length, mu)
        return partial(baselines.log_transition, s.words, t.words, length, chi, mu)

    title = f"log m_ss', N = {size}, length {length:,}, chi {chi}, mu {mu}, {kind}"
    return Case(
        title,
        ours,
        {DIRECT: direct},
        {DIRECT: target},
        headline,
        on_page=size == 100 and kind != "nearly converged",
    )


def matrix(length, size):
    return Case(
        f"M, 4,096 states, length {length}, N = {size}",
        lambda: partial(fi.transition_matrix, length=length, size=size, mu=0.05, threads=1),
        {FILL: lambda: partial(np.full, (4096, 4096), 0.5)},
        {FILL: 1 / 1.5},
        on_page=length == 4,
    )


test_transition = suite(
    "transition",
    [
        product("random", 100, 1024, 0.5, 0.01, 40, headline=True),
        product("children of random", 100, 1024, 0.5, 0.001, 40),
        product("t = s", 100, 1024, 0.5, 0.01, 40),
        product("nearly converged", 100, 1024, 0.5, 0.01, 20),
        product("random", 87, 1500, 0.3, 0.05, 40),
        *(matrix(*shape) for shape in ((3, 4), (4, 3), (6, 2))),
    ],
)
