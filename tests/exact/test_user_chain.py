import itertools
import math

import numpy as np
import pytest
import stormpy
from numpy.testing import assert_allclose

import fastiea as fi
from fastiea import exact
from fastiea.commands.self_test import expect_law
from fastiea.exact import Automaton, Best, Policy, Proportional
from fastiea.reference import exact as slow

pytestmark = pytest.mark.bounds


def ones(length):
    return np.array([string.bit_count() for string in range(2**length)], float)


def favourite_or_first(population):
    x = np.zeros(len(population), int)
    x[0] += 1
    x[population.sum(1).argmax()] += len(x) - 1
    return x


def agrees(model, name, fitness, *args, tolerance=1e-10, **options):
    fast, twin = (
        module.Automaton(**model).chain(getattr(module, name)(fitness, *args, **options))
        for module in (exact, slow)
    )
    assert_allclose(fast.expected_best(5), twin.expected_best(5), 1e-12)
    assert_allclose(fast.chance_of_optimum(5), twin.chance_of_optimum(5), 1e-12)
    if not (options.get("elitism") and options["picks"] == model["size"]):
        assert_allclose(fast.rounds_to_optimum(), twin.rounds_to_optimum(), tolerance)
        best = np.take(fitness, fast.populations @ 2 ** np.arange(model["length"])[::-1]).max(1)
        assert_allclose(
            fast.stationary() @ best,
            np.linalg.matrix_power(twin.matrix, 2**14)[0] @ twin.best,
            max(tolerance, 1e-9),
        )


@pytest.mark.parametrize(
    "fitness", [[0, 1, 1, 2], [3, 0, 5, 1], [1, 0, 0, 0], [2, 2, 0, 2], [1, 1, 0, 4]], ids=str
)
@pytest.mark.parametrize("picks", [1, 2, 3, 4])
@pytest.mark.parametrize(
    ("elitism", "pairing"),
    [(False, "independent"), (False, "distinct"), (True, "independent"), (True, "distinct")],
)
def test_the_best_k_agree_with_brute_force(fitness, picks, elitism, pairing):
    model = {"length": 2, "size": 4, "chi": 0.3, "mu": 0.1}
    agrees(model, "Best", fitness, picks=picks, elitism=elitism, pairing=pairing)


@pytest.mark.parametrize(
    "fitness", [ones(3), [4, 1, 0, 3, 3, 7, 2, 5], [2, 1, 1, 0, 1, 0, 0, 3]], ids=str
)
@pytest.mark.parametrize(
    ("name", "args", "options"),
    [
        ("Best", (), {}),
        ("Best", (), {"picks": 2, "elitism": True}),
        ("Proportional", (), {}),
        ("Policy", (favourite_or_first,), {}),
    ],
)
def test_every_policy_agrees_with_brute_force_both_ways(fitness, name, args, options, tolerance):
    model = {"length": 3, "size": 3, "chi": 0.3, "mu": 0.15}
    agrees(model, name, fitness, *args, tolerance=tolerance, **options)


def test_values_from_independent_calculations():
    automaton = Automaton(length=8, size=10, mu=0.05)
    chain = automaton.chain(Best(ones(8)))
    assert_allclose(chain.expected_best(4), [6.11832808, 6.82180826, 7.24262436, 7.4964443], 1e-8)
    assert_allclose(chain.rounds_to_optimum(), 4.825636219, 1e-9)
    assert_allclose(
        automaton.chain(Best(ones(8), pairing="distinct")).rounds_to_optimum(), 4.242005225, 1e-9
    )
    trap = Best(np.where(ones(8) == 8, 8, 7 - ones(8)))
    assert_allclose(
        Automaton(length=8, size=10, mu=0.01).chain(trap).rounds_to_optimum(), 9.616089554e14, 1e-9
    )


@pytest.mark.parametrize(
    "user", [Best(ones(2)), Best([3, 0, 1, 5], elitism=True), Proportional([1, 2, 2, 4])]
)
def test_tiny_rates_agree_with_exact_fractions(user):
    chain = Automaton(length=2, size=3, mu=1e-17).chain(user)
    twin, last = slow.Chain(chain.unlumped.matrix), [chain.populations.sum((1, 2)).argmax()]
    assert_allclose(chain.stationary(), twin.stationary(), 1e-12)
    assert_allclose(chain.hitting_time(last), twin.hitting_time(last), 1e-12)


def test_a_mid_sized_chain_is_as_accurate_iterated_as_eliminated(random, monkeypatch):
    for mu in (0.05, 1e-6):  # at the second, iteration must give way
        chain = Automaton(length=6, size=10, mu=mu).chain(Best(random.random(64)))
        quick = chain.rounds_to_optimum()
        with monkeypatch.context() as patch:
            patch.setattr(exact.chains.iteration, "expected_gains", lambda *_, **__: (None, np.inf))
            assert_allclose(quick, chain.rounds_to_optimum(), 1e-9)


def test_one_bit_at_a_tiny_rate_has_a_closed_form():
    chain = Automaton(length=1, size=10, mu=1e-17).chain(Best([0, 1]))
    assert_allclose(
        chain.rounds_to_optimum(), 1 + 2**-10 / -math.expm1(10 * math.log1p(-1e-17)), 1e-12
    )
    assert_allclose(Automaton(length=1, size=150, mu=0.1).chain(Best([0, 1])).expected_best(2), 1)


def test_underflow_does_not_pass_for_impossible():
    automaton, trap = Automaton(length=4, size=4, mu=1e-90), np.where(ones(4) == 4, 4, 3 - ones(4))
    for call in (
        automaton.chain(Best(trap)).rounds_to_optimum,
        automaton.chain(Best(trap, elitism=True)).stationary,
        lambda: (
            Automaton(length=1, size=20, mu=1e-17).chain(Best([0, 1], picks=1)).hitting_time([0])
        ),
    ):
        with pytest.raises(FloatingPointError, match="too rare"):
            call()
    elitist = Automaton(length=1, size=2, mu=0.1).chain(Best([0, 1], picks=1, elitism=True))
    assert elitist.hitting_time([0]).tolist() == [0, np.inf]


def test_an_asymmetric_target_is_not_lumped():
    chain = Automaton(length=3, size=4, mu=0.1).chain(Best(ones(3)))
    assert_allclose(
        chain.hitting_time([4]), slow.Chain(chain.unlumped.matrix).hitting_time([4]), 1e-12
    )


def test_without_mutation_the_optimum_may_never_come(tolerance):
    chain = Automaton(length=2, size=3, mu=0).chain(Best(ones(2)))
    assert chain.rounds_to_optimum() == np.inf
    if tolerance < 1e-6:
        assert len(chain.stationary()) == 4


@pytest.mark.parametrize(
    ("fitness", "classes"),
    [
        (ones(4), 22),
        (ones(4)[np.arange(16) ^ 0b0110], 22),  # any target string is as good as all ones
        (np.add.outer(*[[1, 0, 0, 2]] * 2).ravel(), 34),  # two blocks that can swap
        (np.zeros(16), 5),
        (np.arange(16), 136),
    ],
)
def test_symmetries_are_found(fitness, classes):
    def orbit(pair):
        images = []
        for order, mask in itertools.product(itertools.permutations(range(4)), range(16)):
            moved = [
                sum((s >> k & 1) << to for k, to in enumerate(order)) ^ mask for s in range(16)
            ]
            if np.array_equal(fitness[moved], fitness):
                images.append(moved)
        return {min(tuple(sorted(moved[s] for s in each)) for moved in images) for each in pair}

    expected = len(orbit(list(itertools.combinations_with_replacement(range(16), 2))))
    assert Automaton(length=4, size=5, mu=0.1).chain(Best(fitness)).classes == expected == classes


def test_an_unordered_policy_gives_the_same_chain():
    def fittest(population):
        return len(population) * np.eye(len(population), dtype=int)[(population @ [2, 1]).argmax()]

    automaton, fitness = Automaton(length=2, size=5, mu=0.1), [0, 1, 2, 3]
    expected = automaton.chain(Best(fitness, picks=1)).rounds_to_optimum()
    for unordered in (False, True):
        assert_allclose(
            automaton.chain(Policy(fitness, fittest, unordered=unordered)).rounds_to_optimum(),
            expected,
        )


@pytest.mark.parametrize("picks", [1, 2])
def test_agrees_with_the_simulated_sga(picks):
    weights = np.array([1, 1, 2, 1, 3, 1])
    fitness = (np.arange(64)[:, None] >> np.arange(6)[::-1] & 1) @ weights
    chain = Automaton(length=6, size=5, mu=0.08).chain(
        Best(fitness, picks=picks, elitism=True, pairing="distinct")
    )
    user, sga = fi.users.Utility([np.outer(weights, [0, 1])]), fi.SGA(size=5, picks=picks, mu=0.08)
    result = fi.simulate(fi.Space([2] * 6), sga, user, runs=200_000, rounds=12, seed=1)
    low, high = result.interval(confidence=1 - 1e-6)
    assert ((low < chain.expected_best(12)) & (chain.expected_best(12) < high)).all()
    law = np.diff(chain.chance_of_optimum(12), prepend=0, append=1)
    expect_law("rounds to the optimum", np.minimum(result.rounds_to(9), 13).astype(int) - 1, law)


@pytest.mark.parametrize(
    "user", [Best(ones(4)), Best(np.sin(np.arange(16)), elitism=True), Proportional(ones(4))]
)
def test_storm_finds_the_same_from_the_export(user, tmp_path):
    chain = Automaton(length=4, size=3, mu=0.1).chain(user)
    chain.to_drn(tmp_path / "chain.drn")
    model = stormpy.build_model_from_drn(str(tmp_path / "chain.drn"))
    found = [
        stormpy.model_checking(model, formula).get_value(model.initial_states[0])
        for formula in stormpy.parse_properties('R=? [F "optimum"]; P=? [F<=7 "optimum"]')
    ]
    assert_allclose(found, [chain.rounds_to_optimum(), chain.chance_of_optimum(7)[-1]], 1e-6)


@pytest.mark.parametrize("fitness", [ones(2), [2, 1, 0, 3], [2, 1, 1, 3], [1, 0, 0, 1]], ids=str)
def test_the_optimal_user_matches_value_iteration_over_all_inputs(fitness):
    automaton = Automaton(length=2, size=3, chi=0.3, mu=0.2)
    matrices = np.array([automaton.matrix(x) for x in automaton.inputs()])
    best = np.array([max(np.take(fitness, automaton.population(s) @ [2, 1])) for s in range(64)])
    found, optimal = best == best.max(), automaton.optimal(fitness)
    value, chance, steps = best, found, np.zeros(64)
    for expected in zip(optimal.expected_best(5), optimal.chance_of_optimum(5), strict=True):
        assert_allclose([value.mean(), chance.mean()], expected)
        value, chance = (matrices @ value).max(0), np.where(found, 1, (matrices @ chance).max(0))
    for _ in range(600):
        steps = np.where(found, 0, 1 + (matrices @ steps).min(0))
    assert_allclose(optimal.rounds_to_optimum(), 1 + steps.mean())
    assert optimal.rounds_to_optimum() <= automaton.chain(Best(fitness)).rounds_to_optimum() + 1e-12


def test_the_optimal_user_at_extreme_rates():
    def rounds(mu):
        return Automaton(length=2, size=2, mu=mu).optimal(ones(2)).rounds_to_optimum()

    assert rounds(0) == rounds(1) == np.inf
    with pytest.raises(exact.ConvergenceError):
        rounds(1e-17)


SMALL, BIG = Automaton(length=2, size=3, mu=0.1), Automaton(length=16, size=10, mu=0.1)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Best([0, np.nan]), ValueError, r"fitness\[1\] is nan"),
        (lambda: Best([0, 1, 2]), ValueError, r"2\*\*length values"),
        (lambda: SMALL.chain(Best([0, 1])), ValueError, "fitness has 2 values, but length 2"),
        (lambda: SMALL.optimal([0, 1]), ValueError, "fitness has 2 values, but length 2"),
        (lambda: SMALL.chain(Best(ones(2), picks=4)), ValueError, "picks must be at most 3"),
        (lambda: Best(ones(2), pairing="both"), ValueError, "pairing"),
        (lambda: Proportional([-1, 1]), ValueError, "negative"),
        (lambda: SMALL.chain(Policy(ones(2), lambda _: (1, 1, 0))), ValueError, "policy's input"),
        (lambda: SMALL.chain(ones(2)), TypeError, "Best"),
        (lambda: SMALL.chain(Best(ones(2))).expected_best(0), ValueError, "rounds"),
        (
            lambda: BIG.chain(Best(ones(16))),
            MemoryError,
            r"2,147,516,416 states.*length \d+ would fit",
        ),
        (lambda: BIG.chain(Proportional(ones(16))), MemoryError, "would fit"),
        (lambda: BIG.chain(Policy(ones(16), sum)), MemoryError, "would fit"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_storm_knows_a_label_that_no_state_has(tmp_path):
    fi.exact.Chain([[0.5, 0.5], [0, 1]]).to_drn(tmp_path / "c", labels={"none": [], "end": [1]})
    model = stormpy.build_model_from_drn(str(tmp_path / "c"))
    formulas = stormpy.parse_properties('P=? [F "none"]; R=? [F "end"]')
    assert_allclose(
        [stormpy.model_checking(model, each).get_value(0) for each in formulas], [0, 2], 1e-6
    )
