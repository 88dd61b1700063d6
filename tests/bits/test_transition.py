import itertools
import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastiea as fi
from fastiea import reference
from fastiea.commands.self_test import expect_close

pytestmark = pytest.mark.bounds

CHIS = [0.0, 1e-300, 1e-9, 0.3, 0.5, 1 - 1e-12, 1.0]
MUS = [0.0, 1e-300, 1e-17, 1e-5, 0.01, 0.4999, 0.5, 0.8, 1 - 1e-15, 1.0]


def bits_of(random, *shape):
    return random.integers(2, size=shape, dtype=bool)


def agrees(s, t, **options):
    got, wanted = (m.transition_probability(s, t, log=True, **options) for m in (fi, reference))
    expect_close(f"log m_ss' at {options}", got, wanted, floor=1)


@pytest.mark.parametrize("module", [fi, reference])
def test_the_papers_matrix(module):
    mu = 0.125
    same = [(1 - mu) ** 2, mu * (1 - mu), mu * (1 - mu), mu**2]
    matrix = module.transition_matrix(length=1, size=2, mu=mu)
    assert matrix.tolist() == [same, [0.25] * 4, [0.25] * 4, same[::-1]]


def test_the_reference_matches_a_gene_by_gene_product_in_mpmath(random):
    s, t, chi, mu = bits_of(random, 3, 40), bits_of(random, 2, 40), 0.3, 1e-30
    with mpmath.workdps(80):
        c, m = mpmath.mpf(chi), mpmath.mpf(mu)

        def gene(parent, child):
            return 1 - m if parent == child else m

        def pair(i, j, h):
            return mpmath.fprod(
                c * gene(*x[::2]) + (1 - c) * gene(*x[1:]) for x in zip(i, j, h, strict=True)
            )

        exact = sum(mpmath.log(sum(pair(i, j, h) for i in s for j in s) / 9) for h in t)
    assert reference.transition_probability(s, t, chi=chi, mu=mu, log=True) == float(exact)


@pytest.mark.parametrize("length", [1, 65, 100_000])
@pytest.mark.parametrize("chi", CHIS)
def test_logs_are_accurate_at_every_rate(length, chi, random):
    spread = bits_of(random, 3, length)
    near = spread[:1] ^ (random.random((3, length)) < 2 / length)
    for mu, s in itertools.product(MUS, (spread, near, spread[[0, 0, 0]], near ^ [[0], [0], [1]])):
        children = fi.reproduce(s, chi=chi, mu=mu, size=2, rng=1)
        for t in (s, children, spread[2] ^ near[1]):
            agrees(s, t, chi=chi, mu=mu)


@given(
    st.tuples(st.integers(1, 11), st.integers(1, 11), st.integers(1, 400)),
    st.sampled_from(CHIS) | st.floats(0, 1),
    st.sampled_from(MUS) | st.floats(0, 1),
    st.sampled_from([0, 1, 300]),
)
def test_any_shape_rates_and_skewed_selection(shape, chi, mu, decades):
    (size, children, length), random = shape, np.random.default_rng(shape)
    s = bits_of(random, 1, length) ^ (random.random((size, length)) < random.random() ** 3)
    selection = 10 ** random.uniform(-decades, decades, size) * (np.arange(size) % 3 < 2)
    t = fi.reproduce(s, chi=chi, mu=mu, size=children, rng=1)
    agrees(s, t, chi=chi, mu=mu, selection=selection)


def test_a_large_population_agrees_with_a_sum_over_pairs(random):
    s = bits_of(random, 300, 200)
    t = fi.reproduce(s, mu=0.01, size=20, rng=1)
    pairs = fi.offspring_probability(s[:, None], s, t[:, None, None], mu=0.01)
    expected = np.log(pairs.mean((1, 2))).sum()
    assert fi.transition_probability(s, t, mu=0.01, log=True) == pytest.approx(expected, rel=1e-12)


def test_clones_have_a_closed_form_even_by_the_million():
    s = fi.pack(np.zeros((1_000_000, 70), bool))
    log = fi.transition_probability(s, s, mu=1e-6, log=True)
    assert log == pytest.approx(70e6 * math.log1p(-1e-6), rel=1e-11)


def test_zero_means_impossible():
    assert fi.offspring_probability([0, 1], [0, 0], [1, 1], mu=0) == 0
    assert fi.transition_probability([[0, 1], [0, 0]], [[0, 0], [1, 1]], mu=0, log=True) == -np.inf
    assert fi.transition_probability([[0], [1]], [1], mu=0, selection=[2, 0]) == 0
    for call in (
        lambda: fi.offspring_probability([0] * 200, [0] * 200, [1] * 200, mu=0.001),
        lambda: fi.transition_probability([0] * 200, [1] * 200, mu=0.001),
        lambda: reference.transition_probability([0] * 200, [1] * 200, mu=0.001),
    ):
        with pytest.raises(FloatingPointError, match="log=True"):
            call()


def test_leading_axes_broadcast(random):
    s, t, selection = (
        bits_of(random, 2, 1, 3, 4),
        bits_of(random, 5, 9, 4),
        random.random((6, 1, 1, 3)),
    )
    for name, args, options in (
        ("transition_probability", (s, t), {}),
        ("transition_probability", (s, t), {"selection": selection}),
        ("offspring_distribution", (s,), {"selection": selection}),
        ("offspring_probability", (s, s[0, 0, 0], t[:, :3]), {}),
    ):
        got, wanted = (getattr(m, name)(*args, chi=0.3, mu=0.1, **options) for m in (fi, reference))
        expect_close(name, got, wanted)


def test_packed_inputs_give_the_same_float(random):
    s, t = bits_of(random, 2, 4, 70)
    packed = fi.transition_probability(fi.pack(s), fi.pack(t), mu=0.1)
    assert type(packed) is float
    assert packed == fi.transition_probability(s, t, mu=0.1)


def test_the_first_gene_is_the_most_significant_bit():
    assert fi.offspring_distribution([1, 1, 0], mu=0).argmax() == 0b110
    assert fi.transition_matrix(length=2, size=2, mu=0)[0b1010].argmax() == 0b1010


def test_a_long_distribution_sums_to_one_and_matches_single_strings(random):
    s = bits_of(random, 30, 18)
    law, numbers = fi.offspring_distribution(s, chi=0.3, mu=1e-9), random.integers(2**18, size=50)
    strings = numbers[:, None, None] >> np.arange(18)[::-1] & 1
    expect_close("entries", law[numbers], fi.transition_probability(s, strings, chi=0.3, mu=1e-9))
    expect_close("the sum", law.sum(), 1.0)


@pytest.mark.parametrize(("length", "size"), [(1, 1), (4, 1), (1, 4), (2, 2), (3, 4), (6, 2)])
def test_the_matrix_holds_the_transition_probabilities(length, size, random):
    matrix = fi.transition_matrix(length=length, size=size, chi=0.2, mu=0.07)
    rows, columns = numbers = random.integers(len(matrix), size=(2, 30))
    s, t = (numbers[..., None] >> np.arange(length * size)[::-1] & 1).reshape(2, 30, size, length)
    expect_close(
        "M", matrix[rows, columns], reference.transition_probability(s, t, chi=0.2, mu=0.07)
    )
    expect_close("row sums", matrix.sum(1), np.ones(len(matrix)))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: fi.transition_probability([0, 1], [0], mu=0.1), ValueError, "s has 2, t has 1"),
        (lambda: fi.transition_probability([0], [2], mu=0.1), ValueError, r"t\[0\] is 2"),
        (lambda: fi.transition_probability([0], [1], mu=np.nan), ValueError, "mu"),
        (
            lambda: fi.transition_probability([[[0]]] * 2, [[[1]]] * 3, mu=0),
            ValueError,
            "broadcast",
        ),
        (lambda: fi.offspring_distribution([0], mu=0, selection=[0]), ValueError, "all zero"),
        (lambda: fi.offspring_distribution([0] * 45, mu=0), MemoryError, "35,184,372,088,832"),
        (lambda: fi.offspring_distribution([0] * 500, mu=0), MemoryError, r"2\*\*500"),
        (lambda: fi.transition_matrix(length=5, size=4, mu=0), MemoryError, "1,048,576 x"),
        (lambda: fi.transition_matrix(length=10**9, size=10**9, mu=0), MemoryError, "states"),
        (lambda: fi.transition_matrix(length=0, size=1, mu=0), ValueError, "length"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
