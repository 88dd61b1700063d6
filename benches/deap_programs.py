"""Ordinary DEAP programs. Each takes `deap` or the adapter, and includes its set-up."""

import array
import itertools
import math
import operator
import random

import numpy as np


def toolbox_for(host, container, weights, genes, **attributes):
    """A toolbox whose `population(n)` makes individuals from `genes()`."""
    for name in ("BenchFitness", "BenchIndividual"):
        vars(host.creator).pop(name, None)
    host.creator.create("BenchFitness", host.base.Fitness, weights=weights)
    host.creator.create(
        "BenchIndividual", container, fitness=host.creator.BenchFitness, **attributes
    )
    toolbox = host.base.Toolbox()
    toolbox.register("individual", host.tools.initIterate, host.creator.BenchIndividual, genes)
    toolbox.register("population", host.tools.initRepeat, list, toolbox.individual)
    toolbox.register("select", host.tools.selTournament, tournsize=3)
    return toolbox


def statistics(host, **options):
    stats = host.tools.Statistics(lambda individual: individual.fitness.values)
    for function in (np.mean, np.std, np.min, np.max):
        stats.register(function.__name__, function, **options)
    return stats


def simple(host, toolbox, size, generations, similar=operator.eq):
    population, fame = toolbox.population(size), host.tools.HallOfFame(3, similar)
    _, log = host.algorithms.eaSimple(
        population, toolbox, 0.6, 0.25, generations, statistics(host), fame, False
    )
    return str(log)


def bits(host, container, length, **attributes):
    toolbox = toolbox_for(host, container, (1.0,), None, **attributes)
    toolbox.register("bit", random.randint, 0, 1)
    toolbox.register(
        "individual", host.tools.initRepeat, host.creator.BenchIndividual, toolbox.bit, length
    )
    toolbox.register("population", host.tools.initRepeat, list, toolbox.individual)
    toolbox.register("evaluate", lambda individual: (sum(individual),))
    toolbox.register("mate", host.tools.cxTwoPoint)
    toolbox.register("mutate", host.tools.mutFlipBit, indpb=3 / length)
    return toolbox


def one_max_in_own_loop(host):
    toolbox = bits(host, list, 120)
    population = toolbox.population(200)
    for _ in range(40):
        for individual in population:
            if not individual.fitness.valid:
                individual.fitness.values = toolbox.evaluate(individual)
        population = [toolbox.clone(each) for each in toolbox.select(population, len(population))]
        for pair in zip(population[::2], population[1::2], strict=True):
            if random.random() < 0.6:
                for child in toolbox.mate(*pair):
                    del child.fitness.values
        for child in population:
            if random.random() < 0.25:
                del toolbox.mutate(child)[0].fitness.values


def one_max_in_arrays(host):
    simple(host, bits(host, array.array, 120, typecode="b"), 200, 40)


def one_max_in_numpy(host):
    toolbox = bits(host, np.ndarray, 120)
    toolbox.register("mate", host.tools.cxUniform, indpb=0.5)
    simple(host, toolbox, 200, 40, np.array_equal)


def tour(host):
    cities = np.random.default_rng(1).random((30, 2)).tolist()
    miles = [[math.dist(a, b) for b in cities] for a in cities]
    toolbox = toolbox_for(host, list, (-1.0,), lambda: random.sample(range(30), 30))
    toolbox.register(
        "evaluate", lambda x: (sum(miles[a][b] for a, b in itertools.pairwise(x + x[:1])),)
    )
    toolbox.register("mate", host.tools.cxPartialyMatched)
    toolbox.register("mutate", host.tools.mutShuffleIndexes, indpb=0.05)
    simple(host, toolbox, 200, 40)


def rastrigin(host):
    toolbox = toolbox_for(host, list, (-1.0,), lambda: [random.uniform(-5, 5) for _ in range(20)])
    toolbox.register("evaluate", lambda x: (sum(v * v - 10 * math.cos(math.tau * v) for v in x),))
    toolbox.register("mate", host.tools.cxBlend, alpha=0.5)
    toolbox.register("mutate", host.tools.mutGaussian, mu=0, sigma=0.3, indpb=0.1)
    simple(host, toolbox, 200, 40)


def sets_with_a_pareto_front(host):
    costs, gains = np.random.default_rng(1).integers(1, 50, (2, 25)).tolist()

    def trade(a, b):
        for item in a ^ b:
            if random.random() < 0.5:
                a ^= {item}
                b ^= {item}
        return a, b

    def toggle(items):
        items ^= {random.randrange(25)}
        return (items,)

    toolbox = toolbox_for(host, set, (-1.0, 1.0), lambda: random.sample(range(25), 6))
    toolbox.register("evaluate", lambda x: (sum(costs[k] for k in x), sum(gains[k] for k in x)))
    toolbox.register("mate", trade)
    toolbox.register("mutate", toggle)
    toolbox.register("select", host.tools.selNSGA2)
    records = statistics(host, axis=0), host.tools.ParetoFront(), False
    host.algorithms.eaMuPlusLambda(toolbox.population(60), toolbox, 60, 120, 0.6, 0.3, 40, *records)


def nsga2_on_reals(host):
    from deap import benchmarks

    toolbox = toolbox_for(
        host, array.array, (-1.0, -1.0), lambda: [random.random() for _ in range(30)], typecode="d"
    )
    bounds = {"eta": 15.0, "low": 0.0, "up": 1.0}
    toolbox.register("evaluate", benchmarks.zdt2)
    toolbox.register("mate", host.tools.cxSimulatedBinaryBounded, **bounds)
    toolbox.register("mutate", host.tools.mutPolynomialBounded, indpb=1 / 30, **bounds)
    population, children = [], toolbox.population(80)
    for _ in range(40):
        for child in children:
            child.fitness.values = toolbox.evaluate(child)
        population = host.tools.selNSGA2(population + children, 80)
        children = host.algorithms.varAnd(
            host.tools.selTournamentDCD(population, 80), toolbox, 0.9, 1
        )


def long_lists(host, crossover):
    """The population is given, so that the time is that of the generations."""
    toolbox = bits(host, list, 1000)
    toolbox.register("mutate", host.tools.mutFlipBit, indpb=0.001)
    if crossover == "uniform":
        toolbox.register("mate", host.tools.cxUniform, indpb=0.5)
    population = [
        *map(
            host.creator.BenchIndividual,
            np.random.default_rng(1).integers(2, size=(100, 1000)).tolist(),
        )
    ]
    host.algorithms.eaSimple(population, toolbox, 0.9, 1.0, 100, verbose=False)


def cma_es(host):
    """It uses no twin."""
    from deap import benchmarks, cma

    toolbox, strategy = toolbox_for(host, list, (-1.0,), None), cma.Strategy([3.0] * 10, 1.0)
    toolbox.register("evaluate", benchmarks.rosenbrock)
    toolbox.register("generate", strategy.generate, host.creator.BenchIndividual)
    toolbox.register("update", strategy.update)
    host.algorithms.eaGenerateUpdate(toolbox, 200, verbose=False)


TYPICAL = {
    "OneMax, lists, a loop of one's own": one_max_in_own_loop,
    "OneMax, `array.array`": one_max_in_arrays,
    "OneMax, NumPy": one_max_in_numpy,
    "a tour of 30 cities": tour,
    "Rastrigin, 20 reals": rastrigin,
    "sets, with a Pareto front": sets_with_a_pareto_front,
    "NSGA-II, 30 reals": nsga2_on_reals,
}
