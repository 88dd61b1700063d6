import pickle

import cffi
import numpy as np
import pytest
from numba import njit
from scipy import stats

import fastiea as fi
from fastiea.commands.self_test import expect_law
from fastiea.users import CFunction, Context, Drifting, Fluctuating, Noisy, Utility
from tests.outside import first_gene, restless

pytestmark = pytest.mark.bounds

SPACE = fi.Space([4, 2, 3], chromosomes=2)
FIRST, LAST = np.random.default_rng(1).normal(size=(2, 2, 3, 4))
SHOWN = np.random.default_rng(2).integers([4, 2, 3], size=(13, 2, 3))


def simulate(user, algorithm=None, **options):
    return fi.simulate(
        SPACE, algorithm or fi.SGA(), user, **{"runs": 9, "rounds": 6, "seed": 1} | options
    )


def summed(table):
    return np.take_along_axis(table[None], SHOWN[..., None], 3).sum((1, 2, 3))


def test_a_utility_is_the_plain_sum_with_its_pairs():
    matrix = np.arange(12.0).reshape(4, 3)
    user = Utility(FIRST, pairs={((0, 0), (1, 2)): matrix})
    np.testing.assert_allclose(user(SHOWN), summed(FIRST) + matrix[SHOWN[:, 0, 0], SHOWN[:, 1, 2]])


def test_entries_past_a_genes_alleles_are_ignored():
    padded = np.where(np.arange(4) < SPACE.alleles[:, None], FIRST, np.nan)
    assert np.array_equal(simulate(Utility(padded)).best, simulate(Utility(FIRST)).best)


def test_drift_is_linear_and_then_stops():
    user = Drifting(FIRST, LAST, until=5)
    for round_, share in ((1, 0), (2, 0.25), (5, 1), (9, 1)):
        expected = summed((1 - share) * FIRST + share * LAST)
        np.testing.assert_allclose(user(SHOWN, Context(0, round_, fi.Rng(1))), expected)


def test_one_table_is_drawn_for_each_round():
    user = Fluctuating([np.full((2, 3, 4), k / 6) for k in range(3)], chances=[0.2, 0.5, 0.3])
    expect_law("tables", simulate(user, runs=2000).best.round().astype(int), [0.2, 0.5, 0.3])


def test_picks_follow_the_noise_and_results_record_the_utility():
    user = Utility(FIRST, noise=2)
    errors = user(np.tile(SHOWN, (500, 1, 1)), Context(0, 1, fi.Rng(1))) - np.tile(
        summed(FIRST), 500
    )
    assert stats.kstest(errors / 2, "norm").pvalue > 1e-4
    result = simulate(user, runs=300, keep_populations=True)
    assert np.array_equal(result.best, user.utility(result.populations).max(2))
    assert (result.best < result.best_so_far).any()


@pytest.mark.parametrize(
    "user",
    [
        Utility(FIRST, noise=1),
        Drifting(FIRST, LAST, until=4),
        Fluctuating([FIRST, LAST], chances=[0.5, 0.5], noise=1),
    ],
)
def test_a_built_in_user_gives_the_same_runs_when_called_from_python(user):
    assert np.array_equal(simulate(Noisy(user, user.utility)).best, simulate(user).best)


def test_an_njit_user_gives_the_same_runs_as_its_python_function():
    assert np.array_equal(simulate(njit(restless)).best, simulate(restless, threads=2).best)
    compiled, plain = Noisy(njit(restless), njit(first_gene)), Noisy(restless, first_gene)
    assert np.array_equal(simulate(compiled).best, simulate(plain).best)


def test_a_subclass_is_asked_for_its_own_scores():
    class Doubled(Utility):
        def utility(self, shown, context=None):
            return 2 * self(shown, context)

    assert np.array_equal(simulate(Doubled(FIRST)).best, 2 * simulate(Utility(FIRST)).best)


def test_a_subclass_that_only_rescores_has_those_scores_recorded():
    class Negated(Utility):
        def __call__(self, shown, context=None):
            return -super().__call__(shown, context)

    assert np.array_equal(simulate(Negated(FIRST)).best, simulate(Utility(-FIRST)).best)
    with pytest.raises(TypeError, match="must define utility"):
        simulate(Negated(FIRST, noise=1))


def test_every_algorithm_meets_the_same_user():
    def draws(shown, context):
        return np.full(len(shown), context.rng.random())

    met = simulate(draws).best
    assert np.array_equal(simulate(draws, fi.PBIL(size=3)).best, met)
    assert len(np.unique(met)) == met.size


def test_rng_methods_agree_in_python_and_compiled_code():
    def draw(rng):
        scalars = [
            rng.random(),
            rng.integers(7),
            rng.integers(-3, 3),
            rng.normal(),
            rng.normal(scale=2),
        ]
        return scalars, rng.random((2, 3)), rng.integers(5, size=9000), rng.normal(1.0, 2.0, size=4)

    compiled = njit(draw)(fi.Rng(1))
    assert all(map(np.array_equal, compiled, draw(fi.Rng(1)), strict=True))
    expect_law("integers", compiled[2], [0.2] * 5)


C_USER = """void user(const int64_t *shown, int64_t size, int64_t chromosomes, int64_t genes,
                      int64_t run, int64_t round, uint64_t seed, double *scores)"""
C_BODY = """{
    for (int k = 0; k < size; k++)
        scores[k] = shown[(k + 1) * chromosomes * genes - 1] + run * round;
}"""


def test_a_c_function_gives_the_same_runs_but_stays_in_its_process(compile_c):
    ffi = cffi.FFI()
    ffi.cdef(C_USER + ";")
    library = ffi.dlopen(
        str(compile_c(f"#include <stdint.h>\n{C_USER}{C_BODY}", "-shared", "-fPIC"))
    )
    expected = simulate(lambda shown, context: shown[:, -1, -1] + context.run * context.round)
    assert np.array_equal(simulate(library.user, threads=2).best, expected.best)
    with pytest.raises(TypeError, match="own process"):
        pickle.dumps(CFunction(library.user))
    with pytest.raises(TypeError, match="cffi pointer"):
        simulate(ffi.callback("int(int)", abs))


def raising(shown, context):
    if context.round == 3:
        raise KeyError("tired")
    return np.zeros(len(shown))


def meddling(shown, context):
    shown[:] = 99
    return np.zeros(len(shown))


@pytest.mark.parametrize("form", [lambda user: user, njit], ids=["python", "njit"])
@pytest.mark.parametrize(
    ("user", "error", "message"),
    [
        (raising, KeyError, "tired"),
        (lambda shown, context: np.zeros(3), ValueError, "shape"),
        (lambda shown, context: np.zeros((10, 2)), (ValueError, TypeError), "shape"),
        (lambda shown, context: 1.0, (ValueError, TypeError), "array"),
        (lambda shown, context: np.full(10, np.nan), ValueError, "(?i)nan"),
    ],
)
def test_a_faulty_user_is_reported(form, user, error, message):
    with pytest.raises(error, match=message):
        simulate(form(user))


def test_a_user_cannot_change_the_round():
    assert simulate(meddling, keep_populations=True).populations.max() < 4
    with pytest.raises(TypeError, match="leave shown unchanged"):
        simulate(njit(meddling))


@pytest.mark.parametrize(
    ("user", "message"),
    [
        (lambda: Utility(FIRST[0]), r"shape \(chromosomes, genes, alleles\)"),
        (lambda: Utility(FIRST[..., :3]), r"needs \(2, 3, 4\)"),
        (lambda: Utility(FIRST * np.nan), "must be finite"),
        (lambda: Utility(FIRST, noise=-1), "noise"),
        (lambda: Utility(FIRST, pairs={((0, 0), (2, 0)): [[1]]}), "places"),
        (lambda: Utility(FIRST, pairs={((0, 0), (1, 0)): [[1]]}), "4 x 4"),
        (lambda: Fluctuating([FIRST, LAST], chances=[0.5, 0.6]), "sum to 1"),
        (lambda: Drifting(FIRST, LAST[0], until=5), "differ in shape"),
    ],
)
def test_bad_tables(user, message):
    with pytest.raises(ValueError, match=message):
        simulate(user())


def test_a_small_pair_beside_a_large_gene_takes_little_memory():
    space, table = fi.Space([2, 2, 10_000]), np.zeros((1, 3, 10_000))
    user = Utility(table, pairs={((0, 0), (0, 1)): [[1, 2], [3, 4]]})
    assert len(pickle.dumps(user)) < 2 * table.nbytes
    assert fi.simulate(space, fi.SGA(), user, runs=2, seed=1).best.max() == 4
    with pytest.raises(ValueError, match="3 x 1 alleles"):
        user([[2, 0, 0]])


MIXED = fi.Space({"hue": fi.Real(0, 360, cyclic=True), "cut": fi.Real(1, 100, log=True), "font": 3})


def test_an_ideal_point_scores_by_weighted_distance(random):
    user = fi.users.IdealPoint(
        MIXED, MIXED.encode({"hue": 350, "cut": 10, "font": 2}), {"font": 0.25}
    )
    designs = random.integers(MIXED.alleles, size=(20_000, 1, 3))
    hue, cut, font = MIXED.values(designs)[:, 0].T
    squares = (
        (((hue + 190) % 360 - 180) / 360) ** 2 + (np.log10(cut) / 2 - 0.5) ** 2 + 0.25 * (font != 2)
    )
    np.testing.assert_allclose(
        user(designs), 100 - 100 * np.sqrt(squares / (1 / 6 + 1 / 6)), atol=1e-3
    )
    with pytest.raises(ValueError, match="other genes"):
        simulate(user)


@pytest.mark.parametrize("form", [lambda user: user, njit], ids=["python", "njit"])
def test_a_user_is_given_the_values(form):
    user = form(lambda shown, context: context.values[:, 0, 1] + context.values[:, 0, 2])
    result = fi.simulate(MIXED, fi.SGA(), user, runs=3, rounds=4, seed=1, keep_populations=True)
    assert np.array_equal(result.best, MIXED.values(result.populations)[..., 0, 1:].sum(3).max(2))
