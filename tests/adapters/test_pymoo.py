import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.duplicate import DefaultDuplicateElimination
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.operators.crossover.ux import UniformCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.operators.sampling.rnd import BinaryRandomSampling
from pymoo.optimize import minimize
from scipy import stats

from fastiea.adapters import pymoo as fast
from fastiea.commands.self_test import expect_law

pytestmark = pytest.mark.bounds

PROBLEM = Problem(n_var=70)


def binomial_or_none(prob, rate):
    return prob * stats.binom.pmf(np.arange(71), 70, rate) + (1 - prob) * np.eye(71)[0]


@pytest.mark.parametrize("kind", [fast.UniformCrossover, UniformCrossover])
@pytest.mark.parametrize("dtype", [bool, float, object])
def test_crossover_law_and_prob(kind, dtype, random):
    parents = Population.new(X=np.repeat([[0], [1]], 70, axis=1).astype(dtype))
    children = (
        kind(prob=0.7)
        .do(PROBLEM, parents, np.tile([0, 1], (1500, 1)), random_state=random)
        .get("X")
    )
    assert children.dtype == dtype
    assert (children[:1500] != children[1500:]).all()
    expect_law(
        "genes from the second", children[:1500].sum(1).astype(int), binomial_or_none(0.7, 0.5)
    )


@pytest.mark.parametrize("kind", [fast.BitflipMutation, BitflipMutation])
@pytest.mark.parametrize(
    ("options", "law"), [({}, (1, 1 / 70)), ({"prob": 0.6, "prob_var": 0.2}, (0.6, 0.2))]
)
def test_mutation_law_prob_and_prob_var(kind, options, law, random):
    population = Population.new(X=np.zeros((2000, 70), bool))
    assert kind(**options).do(PROBLEM, population, random_state=random) is population
    expect_law("flips", population.get("X").sum(1), binomial_or_none(*law))


@pytest.mark.parametrize("dtype", [bool, np.uint8, int, float, object])
def test_a_rate_for_each_individual_and_bits_stay_bits_in_any_dtype(dtype, random):
    population = Population.new(X=np.array([[0, 1]] * 3, dtype))
    mutation = fast.BitflipMutation(prob_var=np.array([1, 0, 1]))
    mutants = mutation.do(Problem(n_var=2), population, random_state=random).get("X")
    assert repr(mutants) == repr(np.array([[1, 0], [0, 1], [1, 0]], dtype))


@given(
    st.sampled_from(
        [[False, True], [0, 1, -1], [0.0, -0.0, 1.0], [0.0, 1e-17, 0.5], [np.nan, 1.0]]
    ),
    st.sampled_from([1e-16, 0, 1.0]),
    st.integers(0, 99),
)
def test_duplicates_are_exactly_the_hosts(values, epsilon, seed):
    random = np.random.default_rng(seed)
    new, old = (Population.new(X=random.choice(values, (size, 3))) for size in (12, 4))
    more = Population.new(X=np.ones((1, 3)))
    ours, theirs = (
        kind(epsilon=epsilon).do(new, old, more, return_indices=True)[1:]
        for kind in (fast.DuplicateElimination, DefaultDuplicateElimination)
    )
    assert ours == theirs


class OneMax(Problem):
    def _evaluate(self, x, out, *args, **kwargs):
        out["F"] = -x.sum(axis=1)


def test_a_whole_run_repeats_under_its_seed():
    def run(seed):
        operators = {"crossover": fast.UniformCrossover(), "mutation": fast.BitflipMutation()}
        algorithm = GA(
            30,
            BinaryRandomSampling(),
            eliminate_duplicates=fast.DuplicateElimination(),
            **operators,
        )
        return minimize(OneMax(n_var=40, xl=0, xu=1), algorithm, ("n_gen", 40), seed=seed).pop.get(
            "X"
        )

    population = run(1)
    assert np.array_equal(population, run(1))
    assert not np.array_equal(population, run(2))
    assert (population.sum(1).max(), len(np.unique(population, axis=0))) == (40, 30)
