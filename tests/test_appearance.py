import copy
import math
import pickle
from collections import Counter

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastiea as fi
from fastiea.commands.self_test import expect_close, expect_law, numbered

pytestmark = pytest.mark.bounds


def twins(alleles, alpha, picks):
    cells = np.random.default_rng(picks).integers(alleles, size=(picks, len(alleles)))
    arrays = [module.AppearanceArray(alleles, alpha=alpha) for module in (fi, fi.reference)]
    for array in arrays:
        array.update(cells)
    return *arrays, cells


def samples(array, count, batch):
    rng = fi.Rng(1)
    return np.concatenate([array.sample(batch, rng=rng) for _ in range(count // batch)])


def test_one_update_as_in_the_papers_figure():
    array = fi.AppearanceArray([4, 10], alpha=0.005)
    array.update([2, 7])
    delta = 0.005 / 40
    assert (array.shape, array.size) == ((4, 10), 40)
    expect_close("the picked cell", array.probability([2, 7]), (1 / 40 + delta) / (1 + delta))
    expect_close("another", array.probability([0, 0]), 1 / 40 / (1 + delta))


@given(
    st.lists(st.integers(1, 7), min_size=1, max_size=4),
    st.sampled_from([0, 1e-12, 0.005, 2]),
    st.integers(1, 400),
)
def test_agrees_with_the_dense_reference(alleles, alpha, picks):
    array, twin, cells = twins(alleles, alpha, picks)
    expect_close("the dense view", array.to_dense(), twin.to_dense())
    expect_close("cells", array.probability(cells[None]), twin.probability(cells[None]))
    for gene in (0, -1):
        expect_close("a marginal", array.marginal(gene), twin.marginal(gene))


@pytest.mark.parametrize("batch", [7, 200, 70_000])
@pytest.mark.parametrize(
    ("alleles", "picks"), [([5], 3), ([300, 1, 4], 900), ([2] * 11, 9000), ([3, 2, 2], 5000)]
)
def test_samples_follow_the_array(alleles, picks, batch):
    array, twin, _ = twins(alleles, 0.2, picks)
    expect_law("samples", numbered(samples(array, 70_000, batch), alleles), twin.to_dense())


@pytest.mark.parametrize("uniform", [0, 0.3, 1])
@pytest.mark.parametrize("side", [0, 1])
def test_oriented_mutation_takes_each_gene_from_its_own_reference(uniform, side):
    *arrays, _ = twins([3, 4], 1.0, 30)
    x = np.tile(np.int8([2, 1]), (3000, 3, 1))
    mutants = arrays[side].mutate(x, mu=0.6, uniform=uniform, rng=1)
    laws = [
        0.4 * np.eye(n)[x[0, 0, g]] + 0.6 * (uniform / n + (1 - uniform) * arrays[1].marginal(g))
        for g, n in enumerate([3, 4])
    ]
    assert (mutants.dtype, mutants.shape) == (x.dtype, x.shape)
    expect_law("mutants", numbered(mutants, [3, 4]), np.outer(*laws))


@pytest.mark.parametrize("alleles", [[20, 10, 10, 10] * 5, [10] * 400])
def test_any_number_of_cells(alleles):
    array, cell = fi.AppearanceArray(alleles, alpha=1), np.ones(len(alleles), int)
    picks = array.size.bit_length()
    array.update(np.tile(cell, (picks, 1)))
    total = array.size - 1 + 2**picks
    assert array.size == math.prod(alleles)
    expect_close("the picked cell", array.probability(cell), 2**picks / total)
    expect_close("another", array.probability(0 * cell, log=True), -math.log(total))
    for batch in (100, 5000):
        hits = (samples(array, 5000, batch) == cell).all(1)
        expect_law("hits", hits, [1 - 2**picks / total, 2**picks / total])


def test_a_floor_beyond_floats_is_uniform_and_does_not_pass_for_zero():
    array = fi.AppearanceArray([10] * 400, alpha=1)
    array.update([0] * 400)
    expect_close("a marginal", array.marginal(3), np.full(10, 0.1))
    for batch in (10, 500):
        expect_law("alleles", samples(array, 500, batch), np.full(10, 0.1))
    with pytest.raises(FloatingPointError, match="log=True"):
        array.probability([0] * 400)


@pytest.mark.parametrize("alpha", [0.005, 2, 1e300])
def test_nothing_overflows_and_a_cell_far_behind_catches_up(alpha):
    array, counts = fi.AppearanceArray([3], alpha=alpha), Counter()
    for cell, picks in ((0, 1_000_000), (1, 5), (1, 999_996)):
        array.update(np.full((picks, 1), cell))
        counts[cell] += picks
        with mpmath.workdps(40):
            weights = [(1 + mpmath.mpf(alpha)) ** counts[k] for k in range(3)]
            logs = [float(mpmath.log(weight / sum(weights))) for weight in weights]
        expect_close("logs", array.probability([[0], [1], [2]], log=True), logs, floor=1)
        expect_law("samples", samples(array, 2000, 100), np.exp(logs))
    assert len(pickle.dumps(array)) < 1000


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_copies_draw_the_same_and_then_go_their_own_way(clone):
    array, _, cells = twins([9, 9, 9], 0.3, 500)
    twin, before = clone(array), array.to_dense()
    assert np.array_equal(samples(twin, 500, 10), samples(array, 500, 10))
    twin.update(cells)
    assert np.array_equal(array.to_dense(), before)
    assert clone(fi.AppearanceArray([4], alpha=1)).to_dense().tolist() == [0.25] * 4


def test_a_full_kernel_state_reports_how_far_it_got():
    state = fi.AppearanceArray([100], alpha=1).kernel_state(room=8)
    assert fi.kernels.appearance_update(state, np.arange(20)[:, None]) == 8
    before = state.copy()
    assert fi.kernels.appearance_update(state, np.array([[50]])) == 0
    assert np.array_equal(state, before)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: a.update([[0, 0], [4, 0]]), ValueError, r"cells\[1, 0\] is 4"),
        (lambda a: a.update([[0, 0], [0, -1]]), ValueError, r"cells\[1, 1\] is -1"),
        (lambda a: a.update([0, 0.5]), ValueError, "cells must hold whole numbers"),
        (lambda a: a.update([0, 0, 0, 0]), ValueError, "cells has 4 genes"),
        (lambda a: a.probability([0, 300]), ValueError, "out of range"),
        (lambda a: a.sample(-1), ValueError, "count"),
        (lambda a: a.sample(10**14), MemoryError, "the sample"),
        (lambda a: a.marginal(2), ValueError, "gene"),
        (lambda a: a.mutate([0, 0], mu=2), ValueError, "mu"),
        (lambda a: a.mutate(np.uint8([0, 0]), mu=1), ValueError, "too narrow"),
        (lambda _: fi.AppearanceArray([], alpha=1), ValueError, "alleles is empty"),
        (lambda _: fi.AppearanceArray([2], alpha=-1), ValueError, "alpha"),
        (lambda _: fi.AppearanceArray([2], alpha=np.inf), ValueError, "alpha"),
        (lambda _: fi.AppearanceArray([10] * 400, alpha=1).to_dense(), MemoryError, r"1.00e\+400"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, error, message):
    array = fi.AppearanceArray([4, 300], alpha=1)
    with pytest.raises(error, match=message):
        call(array)
    assert np.ptp(array.to_dense()) == 0
