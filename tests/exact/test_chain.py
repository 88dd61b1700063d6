import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import fastiea as fi
from fastiea.exact import Chain, ConvergenceError, matrices
from fastiea.exact.chains import reduction, solving
from fastiea.reference import exact as slow

pytestmark = pytest.mark.bounds


def walk(states, up, down):
    """A birth-and-death chain."""
    matrix = up * np.eye(states, k=1) + down * np.eye(states, k=-1)
    return matrix + np.diag(1 - matrix.sum(1))


def test_tiny_rates_keep_their_relative_accuracy_where_a_plain_solve_fails():
    matrix = fi.transition_matrix(length=2, size=2, chi=0.3, mu=1e-17)
    assert_allclose(Chain(matrix).stationary(), slow.Chain(matrix).stationary(), 1e-13)
    times = slow.Chain(matrix).hitting_time([6])
    assert_allclose(Chain(matrix).hitting_time([6]), times, 1e-13)
    inside = np.arange(16) != 6
    plain = np.linalg.lstsq((np.eye(16) - matrix)[inside][:, inside], np.ones(15), rcond=None)[0]
    assert not np.allclose(plain, times[inside], 0.5)


@pytest.mark.parametrize(("up", "down"), [(1e-17, 2e-17), (0.5, 0.1), (1e-17, 0.5), (0.5, 1e-17)])
def test_a_long_walk_has_a_geometric_law(up, down):
    logs = np.arange(700) * np.log(up / down)
    law = np.exp(logs - logs.max())
    assert_allclose(Chain(walk(700, up, down)).stationary()[0], law / law.sum(), 1e-10, 1e-200)


def test_gamblers_ruin_has_its_closed_forms():
    chain, k = Chain(walk(601, 1e-17, 1e-17)), np.arange(601)
    assert_allclose(chain.hitting_time([0, 600]), k * (600 - k) / 2e-17, 1e-12)
    assert_allclose(chain.hitting_probability([600], avoid=[0]), k / 600, 1e-12)
    uphill = Chain(walk(301, 0.1, 0.5)).hitting_probability([300], avoid=[0])
    assert_allclose(uphill, (5.0 ** k[:301] - 1) / (5.0**300 - 1), 1e-12)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, sparse.coo_matrix])
def test_classes_periods_and_unreachable_targets(form, tolerance):
    matrix = [
        [0.5, 0.1, 0, 0.4, 0],
        [0, 0, 0, 0, 1],
        [1, 0, 0, 0, 0],
        [0, 0, 0, 1, 0],
        [0, 1, 0, 0, 0],
    ]
    chain = Chain(form(matrix))
    assert chain.stationary().tolist() == [[0, 0.5, 0, 0, 0.5], [0, 0, 0, 1, 0]]
    assert chain.hitting_time([4]).tolist() == [np.inf, 1, np.inf, np.inf, 0]
    assert chain.hitting_time([0]).tolist() == [0, np.inf, 1, np.inf, np.inf]
    assert_allclose(chain.hitting_time({1, 3}), [2, 0, 3, 0, 1])
    assert_allclose(chain.hitting_probability(np.arange(5) == 4), [0.2, 1, 0.2, 0, 1])
    assert_allclose(chain.limit(2), [0, 0.1, 0, 0.8, 0.1])
    assert_allclose(chain.propagate(2, 2), matrix[0])
    assert chain.hitting_time([]).tolist() == [np.inf] * 5


def test_a_random_chain_agrees_with_linear_algebra(random, tolerance):
    matrix = random.dirichlet(np.full(450, 0.05), 450)
    chain, system = Chain(sparse.csr_array(matrix)), np.eye(448) - matrix[2:, 2:]
    assert_allclose(chain.stationary()[0], np.linalg.matrix_power(matrix, 64)[0], tolerance)
    assert_allclose(
        chain.hitting_time([0, 1])[2:], np.linalg.solve(system, np.ones(448)), tolerance
    )
    chances = chain.hitting_probability([0], avoid=[1])[2:]
    assert_allclose(chances, np.linalg.solve(system, matrix[2:, 0]), tolerance)


def test_an_iteration_that_cannot_vouch_for_its_answer_raises(monkeypatch):
    monkeypatch.setattr(matrices, "DENSE_STATES", 4)
    monkeypatch.setattr(reduction, "_MOST_PASSES", 0)
    monkeypatch.setattr(solving, "SMALL_CLASS", 1)
    chain = Chain(sparse.csr_array(fi.transition_matrix(length=2, size=2, mu=1e-17)))
    for call in (
        chain.stationary,
        lambda: chain.hitting_time([6]),
        lambda: chain.hitting_probability([6], avoid=[9]),
    ):
        with pytest.raises(ConvergenceError, match="did not converge"):
            call()


def test_a_time_beyond_floats_raises():
    with pytest.raises(FloatingPointError):
        Chain(walk(30, 1e-17, 0.5)).hitting_time([29])


def test_rounding_in_row_sums_is_fine():
    assert_allclose(Chain(np.full((3, 3), 1 / 3, np.float32)).stationary(), [[1 / 3] * 3])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Chain([[1, 0], [0.5, 0.4]]), r"matrix\[1\] must sum to 1, not 0.9"),
        (lambda: Chain(sparse.csr_array([[1, 0], [0.5, 0.4]])), r"matrix\[1\] must sum to 1"),
        (lambda: Chain([[1.5, -0.5], [0, 1]]), "negative"),
        (lambda: Chain([[np.nan, 1], [0, 1]]), "finite"),
        (lambda: Chain([[1, 0]]), "square"),
        (lambda: Chain([[1]]).hitting_time([1]), r"targets\[0\] is 1"),
        (lambda: Chain([[1]]).hitting_time([True, False]), "mask"),
        (lambda: Chain([[1]]).to_drn("x", labels={"a b\n": [0]}), "identifier"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
