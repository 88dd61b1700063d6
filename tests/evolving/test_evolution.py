import _thread
import multiprocessing
import threading
import time
import tracemalloc
from concurrent import futures

import ioh
import numpy as np
import pytest
from numba import njit
from scipy import sparse, stats

import fastiea as fi
from fastiea import kernels, problems, reference
from fastiea.commands.self_test import expect_law

pytestmark = pytest.mark.bounds

ALGORITHMS = [
    {},
    {"mu": 0.3},
    {"offspring": 5},
    {"offspring": 2, "survival": "comma"},
    {"survival": "comma"},
    {"size": 5},
    {"size": 4, "crossover": 0.6, "tournament": 2, "chi": 0.2},
    {"size": 4, "offspring": 7, "crossover": 1, "points": 2},
    {"size": 3, "offspring": 8, "survival": "comma", "crossover": 0.5, "mu": 0.2},
    {"size": 6, "offspring": 6, "survival": "comma", "crossover": 1, "tournament": 3},
]
each_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS, ids=str)


def everything(runs):
    return runs.improvements(), runs.table(), runs.strings


def traits(strings):
    """For each run: how its scores rise, and how each string differs from the nearest before it."""
    strings = np.reshape(strings, (-1, 45, 24))
    apart = strings[:, :, None] != strings[:, None]
    distances = np.where(np.tri(45, k=-1, dtype=bool), apart.sum(3), 99)
    changed = np.take_along_axis(apart, distances.argmin(2)[..., None, None], 2)[:, 6:, 0]
    scores, genes = strings.sum(2) // 2, np.arange(24)
    spans = (changed * genes).max(2) - np.where(changed, genes, 23).min(2)
    early, late = slice(0, 15), slice(-10, None)
    measures = scores, changed.sum(2), np.square(changed.sum(2)), spans.clip(0)
    return np.array([each[:, part].mean(1) for each in measures for part in (early, late)])


def differs_from(expected, algorithm):
    seen = []
    plateaus = problems.Batch(lambda bits: seen.extend(bits) or bits.sum(1) // 2, length=24)
    fi.evolve(plateaus, runs=600, evaluations=45, seed=1, **algorithm)
    return stats.ttest_ind(traits(seen), expected, axis=1, equal_var=False).pvalue.min() < 2e-5


@each_algorithm
def test_runs_agree_in_law_with_the_reference_and_each_setting_matters(algorithm):
    seen = []
    options = algorithm | {"length": 24, "runs": 400, "evaluations": 45, "seed": 1}
    reference.evolve(lambda bits: seen.append(bits) or bits.sum() // 2, **options)
    expected = traits(seen)
    assert not differs_from(expected, algorithm)
    for name in algorithm:
        ignored = {name, "chi", "points"} if name == "crossover" else {name}
        others = {key: value for key, value in algorithm.items() if key not in ignored}
        if name == "offspring" and "survival" in algorithm:
            others["offspring"] = 2 * algorithm[name]  # comma survival needs as many as `size`
        assert differs_from(expected, others), name


@pytest.mark.parametrize("setting", [{"points": 2}, {"chi": 0.3}])
def test_a_kind_of_crossover_needs_a_crossover(setting):
    with pytest.raises(ValueError, match="no effect while crossover is 0"):
        fi.evolve(problems.OneMax(50), size=10, **setting)
    assert fi.evolve(problems.OneMax(9), crossover=1, **setting).label() == "(1+1) EA"


@njit
def own_function(words):
    return kernels.count_ones(words) // 3 - 2.5 * kernels.bit_at(words, 7)


def every_kind(length, random):
    weights = random.normal(size=length)
    yield problems.Unitation(random.integers(-3, 3, length + 1) - np.arange(length + 1))
    yield problems.LeadingOnes(length)
    yield problems.Linear(weights * 10.0 ** random.integers(140, 148, length))
    yield problems.Linear(np.round(weights, 1))
    yield problems.Knapsack(weights, random.random(length), length / 5)
    yield problems.Quadratic(random.normal(size=(length, length)))
    yield problems.Quadratic(
        sparse.random(length, length, 0.02, random_state=1) - sparse.eye(length)
    )
    yield problems.Function(own_function, length=length)


@each_algorithm
@pytest.mark.parametrize("length", [9, 333])
def test_scoring_the_flips_gives_the_very_run_that_full_scores_give(algorithm, length, random):
    for problem in every_kind(length, random):
        in_full = problems.Batch(problem, length=length, optimum=problem.optimum)
        fast, slow = (
            fi.evolve(each, evaluations=701, runs=2, seed=1, **algorithm)
            for each in (problem, in_full)
        )
        assert everything(fast) == everything(slow), problem
        assert np.array_equal(problem(fast.strings), fast.best)


@pytest.mark.parametrize(("size", "length"), [(3, 140_001), (900, 200), (2100, 3)])
@pytest.mark.parametrize("mu", [None, 0.4])
def test_populations_past_a_block(size, length, mu, random):
    problem = problems.Knapsack(random.random(length), random.random(length), length / 4)
    options = {"size": size, "offspring": size + 1, "crossover": 0.8, "mu": mu, "seed": 1}
    runs = fi.evolve(problem, evaluations=5 * size, **options)
    in_full = fi.evolve(problems.Batch(problem, length=length), evaluations=5 * size, **options)
    assert everything(runs) == everything(in_full)


def expect_mean(sample, mean):
    assert abs(sample.mean() - mean) < 4 * stats.sem(sample)


@pytest.mark.parametrize(("n", "mu"), [(1, 0.3), (10, 0.1), (70, 0.003), (70, 1 / 70), (12, 0.45)])
def test_leading_ones_takes_its_exact_mean(n, mu):
    runs = fi.evolve(problems.LeadingOnes(n), mu=mu, runs=4000, seed=1)
    expect_mean(runs.evaluations_to(n), 1 + ((1 - mu) ** (1 - n) - (1 - mu)) / (2 * mu**2))


@pytest.mark.parametrize("problem", [problems.OneMax(40), problems.Jump(12, 2)], ids=repr)
def test_counting_problems_take_the_mean_of_their_chain(problem):
    n, values = problem.length, problem.values
    flips = [stats.binom.pmf(np.arange(k + 1), k, 1 / n) for k in range(n + 1)]
    moves = np.array([np.convolve(flips[k][::-1], flips[n - k]) for k in range(n + 1)])
    moves *= values >= values[:, None]
    times = np.linalg.solve((np.diag(moves.sum(1)) - moves)[:n, :n], np.ones(n))
    runs = fi.evolve(problem, runs=20_000, seed=1)
    expect_mean(runs.evaluations, 1 + stats.binom.pmf(np.arange(n), n, 0.5) @ times)


@pytest.mark.parametrize(("length", "mu"), [(3, 0.9), (100, 0.03), (100, 0.2), (5000, 0.001)])
def test_each_child_has_independent_flips(length, mu):
    walk = []
    flat = problems.Batch(lambda bits: walk.extend(bits) or [0], length=length)
    fi.evolve(flat, mu=mu, evaluations=4001, seed=1)  # every child ties, and so is the next parent
    flips = np.diff(walk, axis=0)
    expect_law("counts", flips.sum(1), stats.binom.pmf(np.arange(length + 1), length, mu))
    expect_law("places", flips.nonzero()[1] % 100, np.ones(min(length, 100)) / min(length, 100))


def test_extreme_rates_and_length_one():
    for mu in (0, 5e-324, 1e-200):
        still = fi.evolve(problems.OneMax(99), mu=mu, evaluations=10**15, seed=1)
        assert (len(still.improvements()), still.evaluations[0]) == (1, 10**15)
    assert set(fi.evolve(problems.OneMax(1), runs=50, seed=1).evaluations) == {1, 2}
    hopeless = fi.evolve(problems.Batch(lambda bits: [-np.inf], length=4), evaluations=9)
    assert hopeless.table() == [{"run": 0, "best": -np.inf, "found_at": 1, "evaluations": 9}]


@pytest.mark.parametrize("target", [None, 24])
def test_an_ioh_problem_is_called_as_often_as_the_evaluations_say(target):
    theirs = ioh.get_problem("OneMax", 1, 30, ioh.ProblemClass.PBO)
    options = {
        "size": 4,
        "offspring": 7,
        "evaluations": 200,
        "runs": 3,
        "seed": 1,
        "target": target,
    }
    runs = fi.evolve(problems.Batch(theirs, length=30), **options)
    assert theirs.state.evaluations == runs.evaluations[-1]
    assert (runs.evaluations == 200).all() == (target is None)
    assert theirs.state.current_best.y == runs.best[-1]


def test_run_k_depends_on_the_seed_and_k_alone():
    def play(runs=40, **options):
        return fi.evolve(problems.OneMax(900), size=3, crossover=0.5, runs=runs, seed=1, **options)

    alone = play(threads=1)
    assert len(alone.improvements()) > 10_000  # more than a thread keeps
    assert everything(play(threads=3)) == everything(alone)
    assert play(runs=5).table() == alone.table()[:5]
    with futures.ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert everything(play(executor=pool)) == everything(alone)


def test_memory_does_not_follow_the_evaluations():
    fi.evolve(problems.Jump(50, 9), evaluations=10)
    tracemalloc.start()
    fi.evolve(problems.Jump(50, 9), evaluations=10**7)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6


@pytest.mark.parametrize("size", [1, 20])
def test_ctrl_c_ends_a_long_run(size):
    fi.evolve(problems.OneMax(2))
    threading.Timer(0.2, _thread.interrupt_main).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        fi.evolve(problems.Jump(500, 50), size=size, evaluations=10**14)
    assert time.monotonic() - start < 20


def test_a_subclass_keeps_its_own_scores():
    class ZeroMax(problems.OneMax):
        def __call__(self, bits):
            return -super().__call__(bits)

    assert fi.evolve(ZeroMax(9), target=0, seed=1).strings.count() == 0


@njit
def fails_late(words):
    if kernels.count_ones(words) > 30:
        raise KeyError("too many")
    return kernels.count_ones(words)


@njit
def nan_late(words):
    return np.nan if kernels.count_ones(words) > 30 else kernels.count_ones(words)


@pytest.mark.parametrize("size", [1, 5])
@pytest.mark.parametrize(
    ("kind", "function", "error", "message"),
    [
        (problems.Function, fails_late, KeyError, "too many"),
        (problems.Function, nan_late, ValueError, "NaN"),
        (problems.Function, njit(lambda words: words), TypeError, "one number"),
        (problems.Function, njit(lambda: 0), TypeError, "one packed row"),
        (problems.Batch, lambda bits: 1 / 0, ZeroDivisionError, "Run 0 had spent 0"),
        (problems.Batch, lambda bits: bits.sum(), ValueError, "a score for each row"),
        (problems.Batch, lambda bits: bits.sum(1) * np.nan, ValueError, "NaN"),
        (problems.Batch, lambda bits: [None] * len(bits), TypeError, "numbers"),
    ],
)
def test_a_faulty_function_is_named(size, kind, function, error, message):
    with pytest.raises(error, match=message):
        fi.evolve(kind(function, length=40), size=size, offspring=3, seed=1)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"points": 5}, ValueError, "only 4 gaps"),
        ({"size": 3, "offspring": 2, "survival": "comma"}, ValueError, "offspring is only 2"),
        ({"size": 3, "evaluations": 2}, ValueError, "first 3 strings"),
        ({"survival": "+"}, ValueError, "survival"),
        ({"target": np.nan}, ValueError, "target"),
        ({"runs": 10**13}, MemoryError, "results"),
        ({"size": 2**32, "evaluations": 2**33}, MemoryError, "populations"),
    ],
)
def test_bad_input(options, error, message):
    with pytest.raises(error, match=message):
        fi.evolve(problems.OneMax(5), **options)
