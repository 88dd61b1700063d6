"""A little of every part that leans on another library.

It needs nothing but a user's install, where it also runs with the oldest versions allowed.
"""

import random

import numpy as np
import pytest
from scipy import sparse

import fastiea as fi


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize(("states", "rate"), [(40, 0.5), (2000, 0.5), (2000, 1e-200)])
def test_sparse_chains(states, rate, index, tmp_path):
    k = np.arange(states, dtype=index)
    moves = sparse.coo_array(
        ([rate] * (2 * states - 2), (np.r_[k[1:], k[:-1]], np.r_[k[:-1], k[1:]]))
    )
    chain = fi.exact.Chain(moves + sparse.diags_array(1 - moves.sum(axis=1)))
    assert np.allclose(chain.hitting_time([0, states - 1]), k * k[::-1] / 2 / rate)
    assert np.allclose(chain.hitting_probability([0], avoid=[states - 1]), k[::-1] / (states - 1))
    assert np.allclose(chain.limit(0) * states, 1)
    assert (chain.period(), len(chain.communicating_classes())) == (1, 1)
    chain.to_drn(tmp_path / "chain")
    assert np.allclose(fi.exact.Chain(sparse.eye_array(states)).limit(k / k.sum()), k / k.sum())


def test_a_chain_that_is_iterated():
    shuffles = (np.random.default_rng(seed).permutation(11_000) for seed in range(5))
    matrix = sum(sparse.eye_array(11_000, format="csr")[order] for order in shuffles) / 5
    assert np.allclose(fi.exact.Chain(matrix).return_time([0]), 11_000)


@pytest.mark.parametrize("picks", [1, 2])
def test_the_exact_model(picks):
    automaton, problem = fi.exact.Automaton(length=4, size=4, mu=0.1), fi.problems.OneMax(4)
    by_counts, by_table = (
        automaton.chain(fi.exact.Best(fitness, picks=picks, elitism=True)).rounds_to_optimum()
        for fitness in (problem, [string.bit_count() for string in range(16)])
    )
    assert by_counts == pytest.approx(by_table)


def test_statistics_and_plots(tmp_path):
    tasks = fi.tasks.suite(seed=1)[:3]
    results = fi.benchmark([fi.SGA(), fi.SGA(mu=0), fi.CAPM()], tasks, runs=20, seed=1)
    assert results.ranks()[-1]["algorithm"] == "SGA(mu=0.0)"
    assert results.tests()[0]["p"] < 0.2
    assert results[tasks[0].name].tests()[0]["p_adjusted"] < 0.01
    fi.plots.benchmark(results).savefig(tmp_path / "tasks.png")
    runs = fi.evolve(fi.problems.Quadratic(sparse.eye_array(9)), target=9, runs=5, seed=1)
    assert runs.success_rate(9) == 1
    fi.plots.convergence(runs).figure.savefig(tmp_path / "runs.png")


def test_memory_is_asked_for():
    with pytest.raises(MemoryError, match="GiB"):
        fi.PackedBits.random(10**9, 10**9)


def test_deap():
    from fastiea.adapters.deap import algorithms, base, creator, tools

    creator.create("EachFitness", base.Fitness, weights=(1.0, 1.0))
    creator.create("EachIndividual", list, fitness=creator.EachFitness)
    toolbox, front = base.Toolbox(), tools.ParetoFront()
    toolbox.register("evaluate", lambda genes: (sum(genes[:5]), sum(genes[5:])))
    toolbox.register("select", tools.selNSGA2)
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutFlipBit, indpb=0.1)
    random.seed(1)
    people = [creator.EachIndividual([0] * 10) for _ in range(20)]
    algorithms.eaMuPlusLambda(
        people, toolbox, 20, 20, 0.4, 0.6, 60, halloffame=front, verbose=False
    )
    assert [*front] == [[1] * 10]


def test_pymoo():
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.problems import get_problem

    from fastiea.adapters.pymoo import minimize

    assert minimize(get_problem("sphere", n_var=3), GA(30), ("n_gen", 30), seed=1).F < 1e-3


def test_pygad():
    import pygad

    from fastiea.adapters.pygad import bit_flip_mutation, uniform_crossover

    sizes = {"num_generations": 60, "num_parents_mating": 5, "sol_per_pop": 20, "num_genes": 10}
    ga = pygad.GA(
        fitness_func=lambda ga, solution, index: solution.sum(),
        gene_type=int,
        gene_space=[0, 1],
        crossover_type=uniform_crossover,
        mutation_type=bit_flip_mutation,
        random_seed=1,
        **sizes,
    )
    ga.run()
    assert ga.best_solution()[1] == 10
