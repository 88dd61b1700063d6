import pickle

import cloudpickle
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymoo.algorithms.moo.moead import MOEAD
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.moo.sms import SMSEMOA
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.duplicate import DefaultDuplicateElimination
from pymoo.core.individual import calc_cv
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.operators.crossover.pntx import PointCrossover, TwoPointCrossover
from pymoo.operators.crossover.ux import UniformCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.operators.sampling.rnd import BinaryRandomSampling
from pymoo.optimize import minimize
from pymoo.problems import get_problem
from pymoo.util.ref_dirs import get_reference_directions
from scipy import stats

from fastiea.adapters import pymoo as fast
from fastiea.adapters.pymoo.population import new_population, quick
from fastiea.commands.self_test import expect_law, numbered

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


class Knapsack(Problem):
    def _evaluate(self, x, out, *args, **kwargs):
        value, weight = x @ np.arange(1, self.n_var + 1), x @ (np.arange(self.n_var) % 7 + 1)
        out["F"] = np.column_stack([-value, weight][: self.n_obj])
        out["G"], out["H"] = weight - 2 * self.n_var, 1e-4 * x[:, :2].sum(axis=1)


def knapsack(objectives):
    return Knapsack(30, objectives, n_ieq_constr=1, n_eq_constr=1, xl=0, xu=1, vtype=bool)


def binary(kind, **options):
    return kind(
        20,
        BinaryRandomSampling(),
        crossover=TwoPointCrossover(),
        mutation=BitflipMutation(),
        **options,
    )


@pytest.mark.parametrize(("kind", "objectives"), [(GA, 1), (NSGA2, 2)])
def test_minimize_agrees_with_the_host_in_law_and_repeats(kind, objectives):
    def best(run, seed):
        result = run(knapsack(objectives), binary(kind), ("n_gen", 6), seed=seed)
        assert type(result.pop) is type(result.algorithm.pop) is Population
        assert len(np.unique(result.pop.get("X"), axis=0)) == 20
        for each in result.pop:
            assert calc_cv(each.G, each.H) == each.CV
        return result.pop.get("F")[:, 0].mean()

    ours, theirs = ([best(run, seed) for seed in range(25)] for run in (fast.minimize, minimize))
    assert stats.ttest_ind(ours, theirs).pvalue > 1e-3
    assert best(fast.minimize, 0) == ours[0]


@pytest.mark.parametrize("copied", [True, False])
def test_the_callers_objects_are_left_as_they_were_even_after_an_error(copied):
    seen = []

    def adapt(algorithm):
        seen.append(type(algorithm.mating.crossover).__module__)
        pickle.loads(pickle.dumps((algorithm.mating.crossover, algorithm.pop)))
        assert type(GA().mating.selection).__module__.startswith("pymoo")  # a shared default
        if algorithm.n_gen == 3:
            raise KeyError

    algorithm = binary(GA)
    parts = [algorithm.mating, algorithm.survival, *vars(algorithm.mating).values()]
    with pytest.raises(KeyError):
        fast.minimize(
            knapsack(1), algorithm, copy_algorithm=copied, callback=adapt, save_history=True
        )
    assert all(name.startswith("fastiea") for name in seen)
    assert parts == [algorithm.mating, algorithm.survival, *vars(algorithm.mating).values()]
    assert algorithm.is_initialized != copied


@pytest.mark.parametrize(
    "make",
    [
        NSGA2,
        SMSEMOA,
        lambda size: MOEAD(
            get_reference_directions("uniform", 2, n_partitions=size), n_neighbors=5
        ),
    ],
)
def test_other_algorithms_and_real_genes_still_converge(make):
    result = fast.minimize(get_problem("zdt1", n_var=3), make(16), ("n_gen", 60), seed=1)
    assert np.median(result.F[:, 1] - (1 - np.sqrt(result.F[:, 0]))) < 0.1


@pytest.mark.parametrize("points", [1, 2, 9])
def test_point_crossover_law(points, random):
    parents = Population.new(X=np.repeat([[0], [1]], 5, axis=1))[np.tile([0, 1], (2000, 1))]
    ours, theirs = (
        kind(points, prob=0.7).do(Problem(n_var=5), quick(parents), random_state=random).get("X")
        for kind in (fast.variation.PointCrossover, PointCrossover)
    )
    assert (ours[:2000] != ours[2000:]).all()
    counts = np.array([np.bincount(numbered(each[:2000]), minlength=32) for each in (ours, theirs)])
    assert stats.chi2_contingency(counts[:, counts.any(axis=0)]).pvalue > 1e-4


@pytest.mark.parametrize(("kind", "objectives"), [(GA, 1), (NSGA2, 2)])
def test_tournaments_have_the_hosts_possible_winners(kind, objectives, random):
    algorithm = binary(kind).setup(knapsack(objectives), seed=1)
    algorithm.next()
    pairs, stock = random.integers(20, size=(60, 2)), algorithm.mating.selection.func_comp
    stock = cloudpickle.loads(cloudpickle.dumps(stock))  # as in a checkpoint
    twin = fast.selection.TournamentSelection(stock).func_comp

    def winners(compare):
        drawn = [
            compare(quick(algorithm.pop), pairs, algorithm=algorithm, random_state=random)
            for _ in range(25)
        ]
        return [*map(set, np.hstack(drawn))]

    assert twin is not stock
    assert winners(twin) == winners(stock)


@pytest.mark.parametrize("scale", [None, np.arange(1.0, 4.0)])
def test_a_quick_population_answers_as_the_hosts_does(scale, random):
    values = {"X": random.random((9, 2)), "G": random.normal(size=(9, 3)), "own": np.arange(9)}
    ours, theirs = new_population(values["X"]), Population.new(X=values["X"])
    for population in (ours, theirs):
        population.set(**values, n_gen=4, text="a").set("H", values["X"] / 5e3)
        population[0].config["cv_ieq"]["scale"] = scale
    for key in ("feas", "FEAS", "cv", "CV", "X", "F", "own", "n_gen", "text", "missing"):
        assert repr(ours.get(key)) == repr(theirs.get(key))
    assert repr(vars(ours[3])) == repr(vars(theirs[3]))
