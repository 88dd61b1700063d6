import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import fastiea as fi
from fastiea.commands.self_test import expect_law, numbered

pytestmark = pytest.mark.bounds

RATES = [1e-5, 0.001, 0.013, 1 / 32, 0.05, 0.25, 0.3, 0.4999, 0.5, 0.5001, 0.77, 0.999]


def constant(bit, *shape):
    return fi.pack(np.full(shape, bit, bool))


def bits_of(random, *shape):
    return random.integers(2, size=shape, dtype=bool)


def flips_and_coins(p, *shape):
    zeros = constant(0, *shape)
    return fi.mutate(zeros, mu=p, rng=1), fi.crossover(constant(1, *shape), zeros, chi=p, rng=2)


@pytest.mark.parametrize("p", RATES)
def test_rates_are_unrounded_and_rows_are_binomial(p):
    for mask in flips_and_coins(p, 20_000, 1001):
        assert stats.binomtest(mask.count().sum(), 20_000 * 1001, p).pvalue > 1e-6
        expect_law("ones in a row", mask.count(), stats.binom.pmf(np.arange(1002), 1001, p))


@pytest.mark.parametrize("p", [0.004, 0.3, 0.5, 0.9])
def test_bits_are_independent_across_genes_words_rows_and_blocks(p):
    for mask in flips_and_coins(p, 4096, 1024):
        bits = mask.unpack()
        assert stats.chisquare(bits.sum(0)).pvalue > 1e-6
        for lag in (1, 64, 512, 1024, 64 * 2048):
            pairs = bits.reshape(-1, 2, lag)
            expect_law("pairs", 2 * pairs[:, 0] + pairs[:, 1], np.outer(*[[1 - p, p]] * 2))


@pytest.mark.parametrize("p", [0.01, 0.3, 0.8])
@pytest.mark.parametrize("length", [1, 3, 8, 17, 32, 33])
def test_short_rows_that_share_random_words_are_independent(p, length):
    for mask in flips_and_coins(p, 64 * 1001, length):
        bits = mask.unpack()
        expect_law("ones in a row", mask.count(), stats.binom.pmf(np.arange(length + 1), length, p))
        for lag in (1, 2, 4, 8, 32):
            pairs = bits.reshape(-1, 2, lag, length)
            for later in (pairs[:, 1], pairs[:, 1, :, ::-1]):
                expect_law("pairs", 2 * pairs[:, 0] + later, np.outer(*[[1 - p, p]] * 2))


@pytest.mark.parametrize("p", [0.003, 0.3])
def test_small_calls_have_the_right_rate(p):
    rng, zeros = fi.Rng(1), np.zeros((3, 50), bool)
    flips = [fi.mutate(zeros, mu=p, rng=rng).sum() for _ in range(20_000)]
    expect_law("flips in a call", flips, stats.binom.pmf(np.arange(151), 150, p))


@given(st.integers(1, 300), st.integers(1, 1300))
def test_extreme_rates_are_exact_and_padding_stays_zero(rows, length):
    a, b = (fi.PackedBits.random(rows, length, rng=seed) for seed in (1, 2))
    assert fi.crossover(a, b, chi=1) == a == fi.mutate(a, mu=0) == fi.mutate(a, mu=1e-300)
    assert fi.crossover(a, b, chi=0) == b
    assert fi.mutate(a, mu=1) == fi.pack(~a.unpack())
    child = fi.crossover(a, b, rng=3).words
    assert not ((child ^ a.words) & (child ^ b.words)).any()
    children = fi.reproduce(a, chi=0.7, mu=0.6, rng=4)
    assert children == fi.pack(children.unpack())


@pytest.mark.parametrize("module", [fi, fi.reference])
@pytest.mark.parametrize("selection", [None, [3, 0, 1], [1e308, 1e308, 1e307], [5e-324, 0, 1e-323]])
def test_children_follow_the_offspring_distribution(module, selection):
    s, rates = [[0, 0, 1, 1], [0, 1, 0, 1], [1, 1, 1, 0]], {"chi": 0.2, "mu": 0.05}
    law = fi.reference.offspring_distribution(s, selection=selection, **rates)
    if module is fi.reference and selection:
        selection = np.divide(selection, max(selection))
    children = module.reproduce(s, selection=selection, size=20_000, rng=1, **rates)
    expect_law("children", numbered(children), law)


def test_many_skewed_weights_are_honoured(random):
    weights = random.random(500) ** 8 * (random.random(500) < 0.7)
    children = fi.reproduce(
        np.arange(500)[:, None], mu=0, selection=weights, size=500_000, alleles=500, rng=1
    )
    expect_law("parents", children, weights / weights.sum())


def test_named_parents_keep_their_order(random):
    s, parents = bits_of(random, 9, 700), random.integers(9, size=(500, 2))
    for chi, side in ((1, 0), (0, 1)):
        assert np.array_equal(fi.reproduce(s, chi=chi, mu=0, parents=parents), s[parents[:, side]])


def test_a_child_that_spans_blocks_keeps_its_parents():
    s = fi.pack(np.repeat([[0], [1]], 400_000, axis=1))
    assert set(fi.reproduce(s, chi=1, mu=0, size=40, rng=1).count().tolist()) == {0, 400_000}


@pytest.mark.parametrize("shape", [(1, 1), (10, 100), (3000, 7), (333, 1001), (2, 300_001)])
@pytest.mark.parametrize("chi", [0.5, 0.3])
def test_one_seed_gives_the_same_children_in_every_form(shape, chi, random):
    bits, options = bits_of(random, *shape), {"chi": chi, "mu": 0.02, "rng": 1}
    expected = fi.reproduce(fi.pack(bits), **options).unpack()
    frozen = bits.copy()
    frozen.flags.writeable = False
    forms = [bits, frozen, np.asfortranarray(bits), np.repeat(bits, 2, axis=1)[:, ::2]]
    forms += [bits.astype(dtype) for dtype in ("i1", "f2", ">u4", "f8", np.longdouble)]
    for form in forms:
        for alleles in (None, 2):
            children = fi.reproduce(form, alleles=alleles, **options)
            assert children.dtype == form.dtype
            assert np.array_equal(children, expected)
        assert np.array_equal(form, bits)
    assert np.array_equal(fi.reproduce(bits.tolist(), **options), expected)


@pytest.mark.parametrize("alleles", [None, 5])
def test_the_thread_count_changes_nothing(alleles, random):
    s = random.integers(alleles or 2, size=(9001, 1001), dtype=np.uint8)
    one, *others = (
        fi.reproduce(s, chi=0.3, mu=0.05, alleles=alleles, threads=threads, rng=1)
        for threads in (1, 2, 7, None)
    )
    assert all(np.array_equal(one, other) for other in others)


def test_a_one_dimensional_input_is_one_individual():
    assert fi.mutate([0, 1, 1], mu=1).tolist() == [1, 0, 0]
    assert fi.crossover([0, 1], [1, 0], chi=1).tolist() == [0, 1]
    assert fi.reproduce([0, 1], mu=0).tolist() == [0, 1]
    assert fi.reproduce([0, 1], mu=0, size=2).tolist() == [[0, 1], [0, 1]]


@pytest.mark.parametrize("module", [fi, fi.reference])
@pytest.mark.parametrize("dtype", ["i2", "u8", "f4"])
def test_a_mutation_gives_a_different_allele(module, dtype):
    alleles, x = [300, 1, 3], np.tile([299, 0, 1], (12_000, 1)).astype(dtype)
    mutants = module.mutate(x, mu=0.6, alleles=alleles, rng=1)
    assert mutants.dtype == dtype
    law = np.outer([*[0.6 / 299] * 299, 0.4], [0.3, 0.4, 0.3])
    expect_law("mutants", numbered(mutants, alleles), law)


def test_a_dtype_is_usable_to_its_last_value():
    for dtype, count in (("u1", 256), ("i1", 128)):
        mutants = fi.mutate(np.zeros((9000, 1), dtype), mu=1, alleles=count, rng=1)
        assert np.unique(mutants).tolist() == list(range(1, count))


def test_crossover_of_mixed_dtypes_loses_nothing():
    child = fi.crossover(np.uint8([200]), np.int16([300]), chi=0, alleles=400)
    assert child.tolist() == [300]


@pytest.mark.parametrize("form", [np.array, fi.pack])
@pytest.mark.parametrize("rows", [slice(None), slice(None, None, 2)])
def test_out_is_written_through_and_may_be_the_input(form, rows, random):
    a, b = bits_of(random, 2, 60, 2500)
    for operator in (
        lambda x, **out: fi.mutate(x, mu=0.1, rng=1, **out),
        lambda x, **out: fi.crossover(x, form(b[rows]), rng=1, **out),
        lambda x, **out: fi.crossover(form(b[rows]), x, rng=1, **out),
    ):
        whole = form(a)
        expected, out = operator(whole[rows]), whole[rows]
        assert operator(whole[rows], out=out) is out
        assert np.array_equal(whole[rows], expected)


def test_out_may_be_another_part_of_the_same_array():
    pool = fi.PackedBits.random(20, 100, rng=1)
    for s, out in ((pool[:10], pool[10:]), (pool[::2], pool[1::2])):
        fi.reproduce(s, mu=0.1, rng=2, out=out)
        assert out == fi.reproduce(s, mu=0.1, rng=2)


S = np.array([[0, 1, 1], [1, 0, 1]])


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"mu": np.nan}, ValueError, "mu must be a probability"),
        ({"mu": -0.1}, ValueError, "mu must be a probability"),
        ({"chi": 1.5}, ValueError, "chi must be a probability"),
        ({"chi": "0.5"}, TypeError, "chi must be a number"),
        ({"s": S + 1}, ValueError, r"s\[0, 1\] is 2"),
        ({"s": S / 2, "out": None}, ValueError, r"s\[0, 1\] is 0.5"),
        ({"s": [[0], [0, 1]]}, ValueError, "s is ragged"),
        ({"s": [[]]}, ValueError, "s is empty"),
        ({"s": fi.pack(S)[:0]}, ValueError, "s is empty"),
        ({"s": S[None]}, ValueError, "s must have one or two axes"),
        ({"s": 1}, ValueError, "s must be an array"),
        ({"s": S * 1j}, TypeError, "s must hold"),
        ({"s": S * 3, "alleles": [4, 3, 4]}, ValueError, r"out of range: s\[0, 1\] is 3"),
        ({"s": -S.astype("i1"), "alleles": 128, "out": None}, ValueError, r"s\[0, 1\] is -1"),
        ({"s": S / 2, "alleles": 3, "out": None}, ValueError, "s must hold whole numbers"),
        ({"s": S.astype("u1"), "alleles": 257, "out": None}, ValueError, "too narrow"),
        ({"s": S.astype("f2"), "alleles": 5000, "out": None}, ValueError, "too narrow"),
        ({"s": fi.pack(S), "alleles": 3}, TypeError, "alleles must be None"),
        ({"alleles": [2, 2]}, ValueError, "2 allele counts"),
        ({"alleles": [2, 0, 2]}, ValueError, r"alleles\[1\] is 0"),
        ({"alleles": 2.5}, ValueError, "alleles must hold whole numbers"),
        ({"selection": [1, -1]}, ValueError, r"selection\[1\] is -1"),
        ({"selection": [np.nan, 1]}, ValueError, r"selection\[0\] is nan"),
        ({"selection": [np.inf, 1]}, ValueError, r"selection\[0\] is inf"),
        ({"selection": [0, 0]}, ValueError, "selection weights are all zero"),
        ({"selection": [1]}, ValueError, "selection has 1 weights"),
        ({"parents": [[0, 2], [0, 0]]}, ValueError, r"parents\[0, 1\] is 2"),
        ({"parents": [[0, -1], [0, 0]]}, ValueError, r"parents\[0, 1\] is -1"),
        ({"parents": [0, 1]}, ValueError, "parents must have shape"),
        ({"parents": [[0, 1]], "size": 2}, ValueError, "parents must have shape"),
        ({"parents": [[0, 1]], "selection": [1, 1]}, ValueError, "not both"),
        ({"size": 0}, ValueError, "size must be at least 1"),
        ({"size": 2.0}, TypeError, "size must be an integer"),
        ({"size": 10**15, "out": None}, MemoryError, "GiB"),
        ({"threads": 0}, ValueError, "threads"),
        ({"out": S[:1].copy()}, ValueError, "out must have shape"),
        ({"out": S.astype("i1")}, TypeError, "out must have dtype"),
        ({"out": fi.pack(S)}, TypeError, "out must be a ndarray"),
        ({"out": np.broadcast_to(0, (2, 3))}, ValueError, "out is read-only"),
        ({"out": S}, ValueError, "out overlaps s"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(change, error, message):
    rng, out = fi.Rng(1), np.full_like(S, 7)
    with pytest.raises(error, match=message):
        fi.reproduce(**{"s": S, "mu": 0.1, "rng": rng, "out": out} | change)
    assert (out == 7).all()
    assert rng.random() == fi.Rng(1).random()


def test_mismatched_parents_and_a_shifted_out_are_refused():
    with pytest.raises(ValueError, match="differ in shape"):
        fi.crossover(S, S[:1])
    with pytest.raises(TypeError, match="both be PackedBits"):
        fi.crossover(S, fi.pack(S))
    pool = fi.PackedBits.random(5, 9)
    with pytest.raises(ValueError, match="out overlaps x"):
        fi.mutate(pool[:4], mu=0.1, out=pool[1:])
