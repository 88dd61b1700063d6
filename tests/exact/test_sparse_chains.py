import itertools
import operator

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from fastiea.commands.self_test import expect_law
from fastiea.exact import Chain, ConvergenceError, matrices
from fastiea.exact.chains import reduction

pytestmark = pytest.mark.bounds


def with_loops(moves):
    return sparse.csr_array(moves + sparse.diags_array((1 - moves.sum(axis=1)).clip(0)))


def line(states, up, down):
    return with_loops(sparse.diags_array([up, down], offsets=[1, -1], shape=(states,) * 2).tocsr())


N = 30_001


def test_long_lines_have_their_closed_forms():
    k = np.arange(N)
    assert np.array_equal(Chain(line(N, 1.0, 0.0)).hitting_time([N - 1]), k[::-1])
    steps = 2 * k[::-1] - 3.0**-k + 3.0 ** -(N - 1)
    assert_allclose(Chain(line(N, 0.75, 0.25)).hitting_time([N - 1]), steps, 1e-10)
    fair = Chain(line(N, 1e-17, 1e-17))
    assert_allclose(fair.hitting_time([0, N - 1]), k * k[::-1] / 2e-17, 1e-10)
    assert_allclose(fair.hitting_probability([N - 1], avoid=[0]), k / (N - 1), 1e-10)
    with pytest.raises(FloatingPointError):
        Chain(line(N, 0.25, 0.75)).hitting_time([N - 1])


@pytest.mark.parametrize(
    ("up", "down"), [(0.25, 0.75), (0.5, 1e-17), (0.499, 0.5), (1e-200, 1e-200)]
)
def test_a_long_queue_has_a_geometric_law(up, down, random):
    logs, order = (np.arange(N) - (N - 1) * (up > down)) * np.log(up / down), random.permutation(N)
    law = np.exp(logs[order]) / np.exp(logs).sum()
    assert_allclose(Chain(line(N, up, down)[order][:, order]).stationary()[0], law, 1e-9, 1e-290)


def test_a_hub_and_a_grid_keep_their_accuracy():
    k = np.arange(N - 1)
    resets = sparse.coo_array(
        ([0.999] * (N - 1) + [0.001] * (N - 1), (np.r_[k, k + 1], np.r_[k + 1, 0 * k]))
    )
    law = Chain(with_loops(resets)).stationary()[0]
    assert_allclose(law[:-1], law[0] * 0.999**k, 1e-9)
    side, same = line(105, 1e-9, 2e-9), sparse.eye_array(105)
    grid = Chain((sparse.kron(side, same) + sparse.kron(same, side)) / 2)
    expected = np.outer(*[0.5 ** np.arange(105)] * 2).ravel()
    assert_allclose(grid.stationary()[0], expected / expected.sum(), 1e-9)


def test_a_chain_that_fills_in_is_iterated(random):
    shuffles = (sparse.eye_array(N, format="csr")[random.permutation(N)] for _ in range(5))
    chain = Chain(sum(shuffles) / 5)
    assert_allclose(chain.stationary()[0], 1 / N, 1e-6)
    back = 1 + chain.propagate(0) @ chain.hitting_time([0])
    assert_allclose(back, N, 1e-6)


def test_classes_of_all_sizes_agree_with_the_dense_solver(random):
    labels = np.repeat(np.arange(70), [*random.integers(1, 9, 66), 64, 65, 400, 1])[::-1]
    weights = random.random((len(labels),) * 2) * (random.random((len(labels),) * 2) < 0.05)
    weights = weights * (labels[:, None] >= labels) + (labels[:, None] == labels) * 0.1
    weights[:, -1] += 1e-3
    order = random.permutation(len(labels))
    matrix = (weights / weights.sum(1, keepdims=True))[np.ix_(order, order)]
    thin, full, end = Chain(sparse.csr_array(matrix)), Chain(matrix), [order.argmax()]
    assert_allclose(thin.hitting_moments(end), full.hitting_moments(end), 1e-9)
    assert_allclose(thin.hitting_probability([3]), full.hitting_probability([3]), 1e-9)
    assert sorted(map(len, thin.communicating_classes())) == sorted(np.bincount(labels))


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_classes_periods_and_return_times(form):
    matrix = np.eye(8)[[1, 4, 3, 5, 1, 2, 0, 7]]
    matrix[7, [7, 2]] = 0.5
    chain = Chain(form(matrix))
    assert [*map(list, chain.communicating_classes())] == [[0], [1, 4], [2, 3, 5], [6], [7]]
    assert [*map(list, chain.recurrent_classes())] == [[1, 4], [2, 3, 5]]
    assert [*map(chain.period, range(8)), chain.period()] == [0, 2, 3, 3, 2, 3, 0, 1, 6]
    assert_allclose(chain.return_time(), [np.inf, 2, 3, 3, 2, 3, np.inf, np.inf])
    assert_allclose(chain.return_time([5, 1]), [3, 2])
    assert_allclose(np.array(chain.hitting_moments([2]))[:, 7], [2, 6])


def test_a_return_time_beyond_floats_raises():
    queue = Chain(line(N, 0.25, 0.75))
    assert_allclose(queue.return_time(0), [1.5])
    with pytest.raises(FloatingPointError):
        queue.return_time()


def test_paths_follow_the_chain_and_repeat():
    matrix, start = np.array([[0, 0.3, 0.7], [1, 0, 0], [0.2, 0.2, 0.6]]), np.array([0.5, 0, 0.5])
    paths = Chain(matrix).sample(start, 2, paths=50_000, rng=1)
    expect_law("paths", paths @ [9, 3, 1], np.einsum("a,ab,bc->abc", start, matrix, matrix))
    assert np.array_equal(
        paths, Chain(sparse.csr_array(matrix)).sample(start, 2, paths=50_000, rng=1)
    )
    assert Chain(line(N, 1.0, 0.0)).sample(7, 3).tolist() == [7, 8, 9, 10]


def landscape(up, down):
    """A line with these rates, and its law by detailed balance in high precision."""
    with mpmath.workdps(30):
        weights = [
            *itertools.accumulate(
                (mpmath.mpf(a) / b for a, b in zip(up, down, strict=True)), operator.mul, initial=1
            )
        ]
        total = sum(weights)
        law = np.array([float(weight / total) for weight in weights])
    return with_loops(sparse.diags_array([up, down], offsets=[1, -1]).tocsr()), law


WELLS = np.repeat(np.resize([0.45, 0.00045], 7), [110, 110, 70, 20, 90, 150, 90])
RIDGES = [np.repeat([0.375, 0.125, 0.375], [900, 700, 600]), np.repeat([0.125, 0.375], [10, 1000])]
DRIFTS = [
    np.random.default_rng(seed).uniform([[0.05], [0.1]], [[0.3], [0.5]], (2, 3000))
    for seed in (11, 17)
]


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize(
    "rates", [(WELLS, 0.45045 - WELLS), *((up, 0.5 - up) for up in RIDGES), *DRIFTS]
)
def test_wells_deeper_than_a_floats_range_keep_their_shares(rates, dense):
    matrix, law = landscape(*rates)
    chain = Chain(matrix.toarray() if dense else matrix)
    assert_allclose(chain.stationary()[0], law, 1e-9, 1e-300)
    assert_allclose(chain.hitting_probability([0]), 1, 1e-9)


def test_an_iterated_law_is_not_inverted_beyond_its_bound(monkeypatch):
    monkeypatch.setattr(matrices, "DENSE_STATES", 4)
    monkeypatch.setattr(reduction, "_MOST_PASSES", 0)
    chain = Chain(line(12, 0.01, 0.5))
    assert_allclose(chain.return_time([0]), 1 / 0.98)
    with pytest.raises(ConvergenceError):
        chain.return_time([11])


def grid(side, up=0.5, down=0.5):
    one, same = line(side, up, down), sparse.eye_array(side)
    return sparse.csr_array((sparse.kron(one, same) + sparse.kron(same, one)) / 2)


@pytest.mark.parametrize("rate", [0.5, 1e-17])
def test_a_grid_is_factored_and_keeps_its_accuracy(rate, monkeypatch):
    monkeypatch.setattr(reduction, "_Reduction", None)
    chain, rows = Chain(grid(120, rate, rate)), np.arange(120).repeat(120)
    ends = (rows == 0) | (rows == 119)
    assert_allclose(chain.hitting_time(ends), rows * (119 - rows) / rate, 1e-12)
    assert_allclose(chain.hitting_probability(rows == 119, avoid=ends), rows / 119, 1e-12)
    assert_allclose(chain.stationary()[0], 1 / 120**2, 1e-12)


def test_factors_that_have_lost_their_digits_are_not_believed():
    times = np.cumsum(4 * (3.0 ** np.arange(1, 40) - 1)[::-1])[::-1]  # against the drift
    found = Chain(grid(40, 0.25, 0.75)).hitting_time(range(39 * 40, 1600))
    assert_allclose(found[: 39 * 40 : 40], times, 1e-9)


def test_a_limit_needs_no_row_for_each_class():
    chain = Chain(sparse.eye_array(100_000))
    assert np.array_equal(chain.limit(7), np.eye(1, 100_000, 7)[0])
    assert_allclose(chain.limit(np.full(100_000, 1e-5)), 1e-5)
    k = np.arange(3000)  # state k moves on, or ends in a class of two states
    moves = sparse.coo_array(
        (
            np.repeat([0.999, 0.001, 1, 0.25], 3000),
            (np.r_[k, k, k + 3000, k + 6000], np.r_[(k + 1) % 3000, k + 3000, k + 6000, k + 3000]),
        )
    )
    ends = 0.999**k / (0.999**k).sum()
    assert_allclose(Chain(with_loops(moves)).limit(0), np.r_[0 * k, ends / 5, ends * 0.8], 1e-9)


def test_a_sparse_chain_is_exported_as_it_is(tmp_path):
    Chain(line(100_000, 0.25, 0.75)).to_drn(tmp_path / "queue", labels={"full": [99_999]})
    assert (tmp_path / "queue").read_text().split("state ")[-1].split() == (
        ["99999", "[1]", "full", "action", "0", "[0]", "99998", ":", "0.75", "99999", ":", "0.25"]
    )
