import math
import pickle

import ioh
import numpy as np
import pytest
from numba import njit
from scipy import sparse

import fastiea as fi
from fastiea import kernels, problems

pytestmark = pytest.mark.bounds


def strings(length, random):
    """Of every density, with long runs of leading ones too."""
    dense = random.random((60, length)) < np.linspace(0, 1, 60)[:, None]
    return np.vstack([dense, dense | (np.arange(length) < random.integers(length, size=(60, 1)))])


@pytest.mark.parametrize("length", [1, 63, 64, 65, 128, 700])
def test_scores_are_those_of_ioh(length, random):
    bits = strings(length, random)
    for problem in (
        problems.OneMax(length),
        problems.LeadingOnes(length),
        problems.Linear(range(1, length + 1)),
    ):
        theirs = ioh.get_problem(problem.name, 1, length, ioh.ProblemClass.PBO)
        expected = [theirs(row) for row in bits.astype(int).tolist()]
        assert problem(bits).tolist() == problem(fi.pack(bits)).tolist() == expected
        assert pickle.loads(pickle.dumps(problem))(bits[7]) == expected[7]
        assert problem.optimum == theirs.optimum.y


def test_jump_has_its_gap():
    assert problems.Jump(6, 3)(np.tri(7, 6, -1)).tolist() == [3, 4, 5, 6, 2, 1, 9]
    assert problems.Jump(6, 3).optimum == 9


@pytest.mark.parametrize("spread", [0, 2, 4])
def test_sums_are_right_to_their_last_digits(spread, random):
    weights = random.normal(size=300) * 10.0 ** random.integers(-spread, spread + 1, 300)
    bits = np.vstack([strings(300, random), np.eye(300, dtype=bool)])
    exact = [math.fsum(weights[row]) for row in bits]
    np.testing.assert_allclose(problems.Linear(weights)(bits), exact, rtol=5e-16)


def test_a_knapsack_ranks_all_that_fit_above_all_that_do_not():
    bits = [[0, 0, 0], [1, 1, 0], [0, 1, 1], [1, 1, 1]]
    assert problems.Knapsack([5, 2, 9], [1, 2, 3], 3)(bits).tolist() == [0, 7, -2, -3]
    assert problems.Knapsack([-5, -2, 9], [1, 2, 3], 3)(bits).tolist() == [0, -7, -23, -31]
    forbidding = problems.Knapsack([-1e18, 1, 1], [1, 1, 1], 1)
    assert forbidding([1, 0, 0]) > forbidding([0, 1, 1]) > forbidding([1, 1, 1])
    assert problems.Knapsack([1, 1], [0.1, 0.2], 0.3)([1, 1]) == 2


@pytest.mark.parametrize(("length", "density"), [(1, 1), (5, 0), (131, 1), (200, 0.02)])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array, sparse.coo_matrix, sparse.lil_array])
def test_quadratic_forms(length, density, form, random):
    matrix = random.normal(size=(length, length)) * (random.random((length, length)) < density)
    bits = strings(length, random)
    exact = [math.fsum(matrix[np.ix_(row, row)].ravel()) for row in bits]
    np.testing.assert_allclose(problems.Quadratic(form(matrix))(bits), exact, rtol=5e-16)


def test_repeated_sparse_entries_add_up():
    assert (
        problems.Quadratic(sparse.coo_array(([1, 2, 4], ([0, 0, 0], [1, 1, 0])), (2, 2)))([1, 1])
        == 7
    )


@njit("int64(uint64[::1])")
def wiping(words):
    ones = kernels.count_ones(words)
    words[:] = 0
    return ones


@pytest.mark.parametrize("function", [wiping, wiping.py_func])
def test_a_function_cannot_change_its_string(function):
    packed = fi.PackedBits.random(5, 100, rng=1)
    assert np.array_equal(problems.Function(function, length=100)(packed), packed.count())
    assert packed.count().all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: problems.OneMax(0), "length must be at least 1"),
        (lambda: problems.OneMax(2**33), "length must be at most"),
        (lambda: problems.Jump(5, 6), "k must be at most 5"),
        (lambda: problems.Unitation([1]), "0 to length ones"),
        (lambda: problems.Linear([1, np.inf]), r"weights\[1\] is inf"),
        (lambda: problems.Linear([1e308, 1e308]), "add up to at most"),
        (lambda: problems.Knapsack([1], [1, 2], 1), "1 values, but 2 weights"),
        (lambda: problems.Knapsack([1], [1], np.nan), "capacity"),
        (lambda: problems.Quadratic(np.ones((2, 3))), "square"),
        (lambda: problems.Quadratic(sparse.csr_array([[np.nan]])), "must be finite"),
        (lambda: problems.OneMax(3)([1, 0]), r"shape \(rows, 3\)"),
        (lambda: problems.OneMax(2)([1, 2]), "only 0 and 1"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "make",
    [
        problems.Linear,
        lambda weights: problems.Linear(-weights),
        lambda weights: problems.Quadratic(np.diag(weights)),
        lambda weights: problems.Knapsack(weights, 0 * weights, 1),
        lambda weights: problems.Knapsack(weights**0, weights, weights.sum()),
    ],
)
def test_binval_is_solved_while_a_score_holds_it_and_then_refused(make):
    runs = fi.evolve(make(2.0 ** np.arange(53)), evaluations=20_000, runs=30, seed=1)
    assert set(runs.strings.count()) in ({53}, {0})
    for length in (54, 100):
        with pytest.raises(ValueError, match="would be lost in a sum"):
            make(2.0 ** np.arange(length))


def test_whole_numbers_that_a_score_would_round_are_refused():
    large = 2**53 + 1
    for call in (
        lambda: problems.Linear([large]),
        lambda: problems.Unitation([large - 1, large]),
        lambda: fi.evolve(problems.Batch(lambda bits: [large], length=1)),
        lambda: fi.evolve(problems.Function(njit(lambda words: large), length=1)),
    ):
        with pytest.raises(ValueError, match="53 binary digits"):
            call()
