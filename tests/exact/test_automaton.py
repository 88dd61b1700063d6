import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastiea as fi
from fastiea.commands.self_test import expect_law, numbered
from fastiea.exact import Automaton
from fastiea.reference import exact as slow

pytestmark = pytest.mark.bounds

PAPER = Automaton(length=1, size=2, mu=1 / 8)
ZEROS, MIXED, ONES = [49, 7, 7, 1], [16] * 4, [1, 7, 7, 49]


def test_the_papers_tables_with_the_erratum():
    assert PAPER.inputs() == [(2, 0), (1, 1), (0, 2)]
    assert [PAPER.selection_matrix(x).argmax(1).tolist() for x in PAPER.inputs()] == [
        [0, 0, 3, 3],
        [0, 1, 2, 3],
        [0, 3, 0, 3],
    ]
    assert [(64 * PAPER.matrix([x])).tolist() for x in PAPER.inputs()] == [
        [ZEROS, ZEROS, ONES, ONES],
        [ZEROS, MIXED, MIXED, ONES],
        [ZEROS, ONES, ZEROS, ONES],
    ]
    assert np.array_equal(PAPER.matrix((1, 1)), PAPER.variation_matrix())
    assert np.array_equal(PAPER.matrix([]), np.eye(4))


@pytest.mark.parametrize(("length", "size"), [(3, 1), (2, 2), (1, 4)])
@pytest.mark.parametrize("mu", [0, 1e-17, 0.1, 1])
def test_agrees_with_the_reference(length, size, mu, random):
    fast, twin = (
        kind(length=length, size=size, chi=0.3, mu=mu) for kind in (Automaton, slow.Automaton)
    )
    word, f = random.choice(twin.inputs(), 3), random.random(fast.states)
    p = random.dirichlet(np.ones(fast.states))
    assert fast.inputs() == twin.inputs()
    assert np.array_equal(fast.selection_matrix(word[0]), twin.selection_matrix(word[0]))
    assert_allclose(fast.matrix(word), twin.matrix(word), 1e-12)
    assert_allclose(fast.propagate(p, word), twin.propagate(p, word), 1e-12)
    assert_allclose(fast.expectation(f, p, word), twin.expectation(f, p, word), 1e-12)


@pytest.mark.parametrize(("length", "size"), [(5, 2), (3, 3), (2, 5), (1, 9)])
def test_matrix_free_and_dense_give_the_same(length, size, random):
    automaton = Automaton(length=length, size=size, chi=0.2, mu=0.03)
    word, p = random.choice(automaton.inputs(), 4), random.dirichlet(np.ones(automaton.states))
    assert_allclose(automaton.propagate(p, word), p @ automaton.matrix(word), 1e-12)


def test_a_million_states_agree_with_the_transition_product(random):
    automaton, x = Automaton(length=4, size=5, mu=0.05), (0, 2, 1, 0, 2)
    start, *others = random.integers(2**20, size=20).tolist()
    ends = [automaton.population(state) for state in others]
    expected = fi.transition_probability(automaton.population(start), ends, mu=0.05, selection=x)
    assert_allclose(automaton.propagate(start, [x])[others], expected, 1e-12)


def test_agrees_with_reproduce_by_sampling():
    automaton, word, rng = (
        Automaton(length=2, size=3, chi=0.3, mu=0.1),
        [(2, 0, 1), (0, 1, 2)],
        fi.Rng(1),
    )
    ends = []
    for _ in range(5000):
        population = automaton.population(0b001011)
        for x in word:
            population = fi.reproduce(population, chi=0.3, mu=0.1, selection=x, rng=rng)
        ends.append(population.ravel())
    expect_law("populations", numbered(np.array(ends)), automaton.propagate(0b001011, word))


def test_states_and_populations_convert_at_any_size():
    automaton = Automaton(length=8, size=10, mu=0.1)
    assert automaton.population(2**79 + 1).nonzero()[1].tolist() == [0, 7]
    assert automaton.state(automaton.population(3**50)) == 3**50


@pytest.mark.parametrize("mu", [0, 0.1, 1])
def test_the_limit_is_where_repeating_the_word_leads(mu, random):
    automaton, word = Automaton(length=2, size=3, chi=0.3, mu=mu), [(1, 2, 0), (1, 1, 1)]
    f, p = random.random(64), random.dirichlet(np.ones(64))
    assert_allclose(automaton.limit(f, word, p), automaton.expectation(f, p, word * 200), 1e-10)


def test_the_limit_by_iteration_and_at_a_tiny_rate(tolerance):
    def ones(population):
        return population.sum()

    assert_allclose(Automaton(length=2, size=3, mu=0.2).limit(ones, (3, 0, 0)), 3, tolerance)
    assert_allclose(Automaton(length=1, size=2, mu=1e-17).limit(ones, (1, 1)), 1, 1e-12)


@pytest.mark.parametrize(
    ("length", "size", "mu"), [(1, 2, 0.125), (1, 3, 0.8), (2, 2, 0.5), (2, 2, 0)]
)
def test_dobrushins_coefficient_is_exact_and_bounds_every_word(length, size, mu, random):
    def spread(matrix):
        return abs(matrix[:, None] - matrix).sum(2).max() / 2

    automaton = Automaton(length=length, size=size, chi=0.3, mu=mu)
    for x in automaton.inputs():
        assert spread(automaton.matrix(x)) == pytest.approx(automaton.dobrushin())
    assert automaton.forgetting(4) == pytest.approx(automaton.dobrushin() ** 4)
    assert (
        spread(automaton.matrix(random.choice(automaton.inputs(), 4)))
        <= automaton.forgetting(4) + 1e-12
    )


BIG = Automaton(length=8, size=10, mu=0.1)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: PAPER.matrix([(2, 1)]), ValueError, "sum to N = 2"),
        (lambda: PAPER.selection_matrix((3, -1)), ValueError, "sum to N = 2"),
        (lambda: PAPER.propagate([0.5, 0.6, 0, 0], []), ValueError, "p must sum to 1"),
        (lambda: PAPER.propagate([1.5, -0.5, 0, 0], []), ValueError, "negative"),
        (lambda: PAPER.propagate([1, 0], []), ValueError, "each of 4 states"),
        (lambda: PAPER.expectation([1, 2], 0, []), ValueError, "f must have one value"),
        (lambda: PAPER.limit([0] * 4, []), ValueError, "empty"),
        (lambda: PAPER.population(4), ValueError, "state"),
        (lambda: PAPER.state([[2], [0]]), ValueError, "out of range"),
        (lambda: Automaton(length=1, size=2, mu=2), ValueError, "mu"),
        (lambda: BIG.matrix([]), MemoryError, r"1.21e\+24 states.*length 1 would fit"),
        (lambda: BIG.propagate(0, []), MemoryError, "length 2 would fit"),
        (lambda: BIG.decompose(), MemoryError, "no length fits"),
        (lambda: Automaton(length=1, size=99, mu=0).inputs(), MemoryError, "inputs"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
