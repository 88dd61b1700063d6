"""Chains on counts of ones, against tables, exact arithmetic and simulation."""

import itertools

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import fastiea as fi
from fastiea import problems
from fastiea.exact import Automaton, Best, Proportional

pytestmark = pytest.mark.bounds

KINDS = [
    {"picks": picks, "elitism": elitism, "pairing": pairing}
    for picks, pairing in ((1, "independent"), (2, "independent"), (2, "distinct"))
    for elitism in (False, True)
]
SGA = KINDS[-1]
each_kind = pytest.mark.parametrize(
    "kind", KINDS, ids=lambda kind: "-".join(map(str, kind.values()))
)


def table_of(problem):
    return problem(np.array([*itertools.product((0, 1), repeat=problem.length)]))


def answers(chain):
    """Everything, with a value for each state taken to one for each pair of counts and overlap."""
    bits = chain.populations
    counts = np.sort(bits.sum(2), axis=1)
    _, key = np.unique(np.c_[counts, bits.min(1).sum(1)], axis=0, return_inverse=True)
    first = np.unique(key, return_index=True)[1]
    return np.hstack(
        [
            chain.expected_best(9),
            chain.chance_of_optimum(9),
            chain.rounds_to_optimum(),
            chain.rounds_variance(),
            chain.rounds_quantiles([0.3, 0.9], horizon=50),
            np.bincount(key.ravel(), chain.first_round),
            np.bincount(key.ravel(), chain.stationary().sum(0)),
            chain.hitting_time(counts[:, -1] >= bits.shape[2] - 1)[first],
        ]
    )


def expect_as_the_table(model, problem, kind, tolerance=1e-9):
    automaton = Automaton(length=problem.length, **model)
    counted, listed = (automaton.chain(Best(each, **kind)) for each in (problem, table_of(problem)))
    assert_allclose(
        answers(counted), answers(listed), tolerance, 1e-12 * (tolerance > 1e-9) + 1e-300
    )


@each_kind
@pytest.mark.parametrize("problem", [problems.OneMax(8), problems.Jump(8, 3)], ids=repr)
def test_length_8_equals_the_table(kind, problem):
    expect_as_the_table({"size": 10, "mu": 1 / 8}, problem, kind)


@each_kind
@pytest.mark.parametrize(
    "model",
    [
        {"size": 3, "chi": 0.2, "mu": 0.3},
        {"size": 5, "chi": 1, "mu": 0.9},
        {"size": 4, "chi": 1e-9, "mu": 1e-12},
    ],
    ids=str,
)
def test_ties_traps_and_odd_rates_equal_the_table(kind, model):
    expect_as_the_table(model, problems.Unitation([2, 1, 1, -4, 2, 3]), kind)


@pytest.mark.parametrize("kind", KINDS[2:], ids=str)
def test_the_ways_for_large_chains_equal_the_table(kind, tolerance):
    expect_as_the_table({"size": 6, "mu": 0.2}, problems.Jump(4, 2), kind, 10 * tolerance)


@each_kind
@pytest.mark.parametrize(("size", "mu"), [(2, 0.1), (4, 0), (4, 1)])
def test_searches_that_may_never_end(kind, size, mu):
    automaton, problem = Automaton(length=3, size=size, mu=mu), problems.OneMax(3)
    ours, theirs = (
        [chain.rounds_to_optimum(), chain.rounds_variance(), *chain.expected_best(5)]
        for chain in (automaton.chain(Best(each, **kind)) for each in (problem, table_of(problem)))
    )
    assert_allclose(ours, theirs, 1e-10)


def test_one_elite_agrees_with_high_precision_at_length_60():
    n, values = 60, problems.Jump(60, 20).values
    with mpmath.workdps(80):
        mu, order = mpmath.mpf(1) / 64, np.argsort(values).tolist()  # no two counts tie

        def flips(genes, k):
            return mpmath.binomial(genes, k) * mu**k * (1 - mu) ** (genes - k) * (k >= 0)

        def best_of(children, law):
            up_to = [0, *itertools.accumulate(law[ones] for ones in order)]
            return dict(
                zip(
                    order,
                    (b**children - a**children for a, b in itertools.pairwise(up_to)),
                    strict=True,
                )
            )

        times = {n: 0}
        for ones in order[-2::-1]:
            law = [
                sum(flips(ones, k) * flips(n - ones, new - ones + k) for k in range(ones + 1))
                for new in range(n + 1)
            ]
            chances = best_of(4, law)
            times[ones] = (1 + sum(chances[k] * times[k] for k in times)) / sum(
                chances[k] for k in times
            )
        first = best_of(5, [mpmath.binomial(n, k) / 2**n for k in range(n + 1)])
        expected = float(1 + sum(first[k] * times[k] for k in times))
    chain = Automaton(length=n, size=5, mu=1 / 64).chain(
        Best(problems.Jump(n, 20), picks=1, elitism=True)
    )
    assert expected > 1e35
    assert_allclose(chain.rounds_to_optimum(), expected, 1e-11)


def expect_rounds(chain, rounds):
    assert abs(rounds.mean() - chain.rounds_to_optimum()) < 4 * stats.sem(rounds)
    squares = (rounds - rounds.mean()) ** 2
    assert abs(squares.mean() - chain.rounds_variance()) < 4 * stats.sem(squares)
    late = chain.rounds_quantiles(0.9)
    assert (rounds < late).mean() - 0.03 < 0.9 < (rounds <= late).mean() + 0.03


def test_the_sga_agrees_with_simulate_at_length_30():
    user = fi.users.Utility(np.tile([0, 1], (1, 30, 1)))
    result = fi.simulate(
        fi.Space([2] * 30), fi.SGA(mu=0.04), user, runs=5000, rounds=400, target=30, seed=1
    )
    expect_rounds(
        Automaton(length=30, size=10, mu=0.04).chain(Best(problems.OneMax(30), **SGA)),
        result.rounds_to(30),
    )


@pytest.mark.parametrize(("length", "picks"), [(300, 1), (25, 2)])
def test_comma_survival_agrees_with_evolve(length, picks):
    problem = problems.OneMax(length)
    options = {"size": picks, "offspring": 10, "survival": "comma", "crossover": 1, "chi": 0.3}
    needed = fi.evolve(problem, runs=4000, seed=1, **options).evaluations
    chain = Automaton(length=length, size=10, chi=0.3, mu=1 / length).chain(
        Best(problem, picks=picks)
    )
    bits = chain.populations
    # `evolve` starts from random parents, and not from the best of a first round.
    start = stats.binom.pmf(bits[:, 0].sum(1), length, 0.5)
    if picks == 2:
        cells = np.array(
            [((bits[:, 0] == a) & (bits[:, 1] == b)).sum(1) for a in (0, 1) for b in (0, 1)]
        ).T
        start = stats.multinomial.pmf(cells, length, [0.25] * 4) * (
            1 + (cells[:, 1] != cells[:, 2])
        )
    generations = (needed - picks) / 10
    expected = start @ chain.hitting_time((bits.sum(2) == length).any(1))
    assert abs(generations.mean() - expected) < 4 * stats.sem(generations)


def test_a_geometric_wait_has_its_variance_and_quantiles():
    chain = Automaton(length=1, size=1, mu=0.5).chain(Best(problems.OneMax(1), picks=1))
    assert_allclose(chain.rounds_variance(), 2)
    assert chain.rounds_quantiles([0, 0.5, 0.75, 0.8, 0.99], horizon=6).tolist() == [
        1,
        1,
        2,
        3,
        np.inf,
    ]
    assert chain.rounds_quantiles(1 - 2.0**-50) == 50
    with pytest.raises(ValueError, match="shares"):
        chain.rounds_quantiles(90)


def test_other_problems_and_users_list_their_strings():
    automaton, problem = Automaton(length=3, size=3, mu=0.1), problems.LeadingOnes(3)
    for solve in (
        lambda fitness: automaton.chain(Best(fitness)),
        lambda fitness: automaton.chain(Proportional(fitness)),
        automaton.optimal,
    ):
        assert (
            solve(problem).rounds_to_optimum()
            == solve([0, 0, 0, 0, 1, 1, 2, 3]).rounds_to_optimum()
        )


@pytest.mark.parametrize(
    "user",
    [
        Best(problems.OneMax(1000)),
        Best(problems.OneMax(1000), picks=3),
        Best(problems.LeadingOnes(1000), picks=1),
    ],
)
def test_a_model_too_large_is_refused_with_the_length_that_fits(user):
    with pytest.raises(MemoryError, match=r"length \d+ would fit"):
        Automaton(length=1000, size=10, mu=0.001).chain(user)
    with pytest.raises(ValueError, match="has 1000 bits, but the model has 9"):
        Automaton(length=9, size=10, mu=0.001).chain(user)


def one_pick(problem, size, mu):
    user = Best(problem, picks=1, elitism=True)
    return Automaton(length=problem.length, size=size, mu=mu).chain(user)


@pytest.mark.parametrize("squared", [1500, 0])
def test_quantiles_have_no_horizon(squared, monkeypatch):
    monkeypatch.setattr("fastiea.exact.chains.waiting._QUICKLY_SQUARED", squared)
    chain = one_pick(problems.Jump(30, 3), 10, 1 / 30)
    assert chain.rounds_quantiles([0.9]).tolist() == [17_266]
    assert chain.chance_of_optimum(17_266)[-2:].searchsorted(0.9) == 1
    assert chain.rounds_quantiles([0.9], horizon=17_265).tolist() == [np.inf]
    # A quarter of first rounds lack the one bit, which then comes with the chance mu.
    slow = one_pick(problems.OneMax(1), 2, 1e-17).rounds_quantiles([0.5, 0.9, 0.99])
    assert_allclose(slow, [1, np.log(2.5) * 1e17, np.log(25) * 1e17], 1e-9)


def test_quantiles_of_a_wait_in_several_slow_stages():
    # The better of two strings lacks one bit in 8 of 16 cases, and both bits in one.
    steps = one_pick(problems.OneMax(2), 2, 1e-12).rounds_quantiles(0.9) * 1e-12
    assert_allclose((8 * np.exp(-steps) + 2 * np.exp(-steps) - np.exp(-2 * steps)) / 16, 0.1, 1e-9)
    assert one_pick(problems.OneMax(2), 2, 0).rounds_quantiles([0.4, 0.5]).tolist() == [1, np.inf]
