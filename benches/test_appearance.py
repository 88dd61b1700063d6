"""CAPM's array, in two worn states. A fresh array is uniform, and would prove nothing."""

import math
from functools import cache, partial

import numpy as np
from numba import njit

import fastiea as fi
from benches import baselines
from benches.harness import Batch, Case, suite

SMALL, HUGE = (20, 10, 10, 10), (10_000, 10_000, 100_000, 1_000_000)
ALPHA, STEPS = 0.005, 500
EARLY, LATE = "after 50 rounds", "10,000 cells hold 90%"


@cache
def worn(alleles, state):
    array, rng = fi.AppearanceArray(alleles, alpha=ALPHA), np.random.default_rng(1)
    if state == EARLY:
        for _ in range(50):
            array.update(array.sample(2, rng=rng))
        return array
    cells = rng.permutation(np.unique(rng.integers(alleles, size=(20_000, 4)), axis=0))[:10_000]
    for _ in range(math.ceil(math.log(9 * (array.size - 10_000) / 10_000, 1 + ALPHA))):
        array.update(cells)
    return array


def from_python(alleles, state):
    rng = fi.Rng(2)

    def steps(array):
        drawn = array.sample(10, rng=rng)
        for _ in range(STEPS):
            array.update(drawn[:2])
            drawn = array.sample(10, rng=rng)

    return Batch(steps, lambda: (worn(alleles, state).copy(),), STEPS)


def _our_steps(state, drawn, rng):
    for _ in range(STEPS):
        fi.kernels.appearance_update(state, drawn[:2])
        fi.kernels.appearance_sample(state, rng, drawn)


@njit
def _tree_steps(tree, drawn):
    for _ in range(STEPS):
        baselines.sum_tree_step(tree, drawn, ALPHA)


def compiled(state):
    array, rng = worn(SMALL, state), fi.Rng(2)
    return Batch(
        _our_steps,
        lambda: (array.kernel_state(room=2 * STEPS), array.sample(10, rng=rng), rng),
        STEPS,
        rounds=200,
    )


def sum_tree(state):
    weights, tree = worn(SMALL, state).to_dense().ravel(), baselines.sum_tree(20_000)
    leaves = len(tree) // 2
    tree[leaves : leaves + len(weights)] = weights
    for node in range(leaves - 1, 0, -1):
        tree[node] = tree[2 * node] + tree[2 * node + 1]
    return Batch(_tree_steps, lambda: (tree.copy(), np.arange(10)), STEPS, rounds=200)


def alias_urn(state):
    from scipy.stats.sampling import DiscreteAliasUrn

    weights, table = (
        worn(SMALL, state).to_dense().ravel(),
        np.indices(SMALL).reshape(4, -1).T.copy(),
    )
    urn = DiscreteAliasUrn(weights, random_state=np.random.Generator(np.random.SFC64(2)))
    return lambda: table.take(urn.rvs(10**6), 0)


def cases(state):
    for alleles, cells in ((SMALL, "20,000"), (HUGE, "1e19")):
        yield Case(
            f"Reward 2, draw 10, from Python, T = {cells}, {state}",
            partial(from_python, alleles, state),
            on_page=state == EARLY,
        )
    yield Case(
        f"Reward 2, draw 10, compiled, T = 20,000, {state}",
        partial(compiled, state),
        {"dense sum tree": partial(sum_tree, state)},
        {"dense sum tree": 2},
        headline=True,
    )
    yield Case(
        f"A million draws, T = 20,000, {state}",
        lambda: partial(worn(SMALL, state).sample, 10**6, rng=fi.Rng(2)),
        {"SciPy's alias urn": partial(alias_urn, state)},
        {"SciPy's alias urn": 2},
    )


test_appearance = suite("appearance", [*cases(EARLY), *cases(LATE)])
