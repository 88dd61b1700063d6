"""Whole OneMax runs inside DEAP, pymoo and PyGAD; and a call from C.

The ceiling is the same run with operators that cost nothing: they hand back what they are given.
"""

import array
import random
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from numba import njit

import fastiea as fi
from benches.harness import Batch, Case, suite

GENERATIONS = 20
STOCK, CEILING = "stock", "ceiling"


def deap_run(container, size, length, variant):
    pytest.importorskip("deap")
    from deap import algorithms, base, creator, tools

    from fastiea.adapters import deap as fast

    parent = {"list": list, "array.array": array.array, "NumPy": np.ndarray}[container]
    name = f"Individual{parent.__name__}"
    if not hasattr(creator, name):
        fitness = creator.meta_create(f"{name}Fitness", base.Fitness, {"weights": (1.0,)})
        creator.create(name, parent, typecode="b", fitness=fitness)
    toolbox, operators = base.Toolbox(), tools if variant == STOCK else fast
    toolbox.register("evaluate", lambda x: (x.sum() if container == "NumPy" else sum(x),))
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.register("mate", operators.cxUniform, indpb=0.5)
    toolbox.register("mutate", operators.mutFlipBit, indpb=1 / length)
    loop = (fast if variant == "fastiea" else algorithms).eaSimple
    if variant == CEILING:
        toolbox.register("mate", lambda a, b: (a, b))
        toolbox.register("mutate", lambda x: (x,))
        toolbox.register("clone", _twin_of)

    def fresh():
        random.seed(1)
        bits = np.random.default_rng(1).integers(2, size=(size, length)).tolist()
        return ([getattr(creator, name)(row) for row in bits],)

    def run(population):
        loop(population, toolbox, cxpb=0.9, mutpb=1.0, ngen=GENERATIONS, verbose=False)

    return Batch(run, fresh, rounds=7 if size > 10 else 60)


def _twin_of(individual):
    return individual


def pymoo_run(size, length, variant):
    pytest.importorskip("pymoo")
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.core.problem import Problem
    from pymoo.operators.crossover.ux import UniformCrossover
    from pymoo.operators.mutation.bitflip import BitflipMutation
    from pymoo.operators.sampling.rnd import BinaryRandomSampling
    from pymoo.optimize import minimize

    from fastiea.adapters import pymoo as fast

    class OneMax(Problem):
        def _evaluate(self, x, out, *args, **kwargs):
            out["F"] = -x.sum(axis=1)

    def idle(kind):
        return type("Idle", (kind,), {"_do": lambda self, problem, x, **kwargs: x})()

    crossover, mutation, duplicates = {
        STOCK: (UniformCrossover(), BitflipMutation(), True),
        "fastiea": (fast.UniformCrossover(), fast.BitflipMutation(), fast.DuplicateElimination()),
        CEILING: (idle(UniformCrossover), idle(BitflipMutation), False),
    }[variant]
    algorithm = GA(
        size,
        BinaryRandomSampling(),
        crossover=crossover,
        mutation=mutation,
        eliminate_duplicates=duplicates,
    )
    problem = OneMax(n_var=length, n_obj=1, xl=0, xu=1, vtype=bool)
    return Batch(lambda: minimize(problem, algorithm, ("n_gen", GENERATIONS), seed=1), rounds=15)


def pygad_run(mutations, size, length, variant):
    pygad = pytest.importorskip("pygad")
    from fastiea.adapters import pygad as fast

    crossover, mutation = {
        STOCK: ("uniform", "random"),
        "fastiea": (fast.uniform_crossover, fast.bit_flip_mutation),
        # Copies of parents would not be evaluated again, so this one hands back stored children.
        CEILING: (
            lambda parents, shape, ga: next(ga.stored)[: shape[0]],
            lambda children, ga: children,
        ),
    }[variant]
    bits = np.random.default_rng(1).integers(2, size=(GENERATIONS + 1, size, length))

    def fresh():
        ga = pygad.GA(
            num_generations=GENERATIONS,
            num_parents_mating=size // 2,
            fitness_func=lambda ga, solution, index: solution.sum(),
            initial_population=bits[0],
            gene_type=int,
            gene_space=[0, 1],
            crossover_type=crossover,
            mutation_type=mutation,
            mutation_probability=mutations / length,
            random_seed=1,
            suppress_warnings=True,
        )
        ga.stored = iter(bits[1:])
        return (ga,)

    return Batch(pygad.GA.run, fresh, rounds=7)


CALLS = 100_000
C_LOOP = """
#include "fastiea.h"
void loop(const fastiea_api *fi, uint64_t *s, uint64_t *out, int calls) {
    fastiea_rng rng = {1};
    while (calls--) fi->reproduce(s, 10, 100, 0, 0, 0.5, 0.01, out, 10, &rng);
}
"""


def from_c():
    import cffi

    from fastiea import capi

    ffi, (s, out) = cffi.FFI(), fi.PackedBits.random(20, 100, rng=1).words.reshape(2, 10, 2)
    ffi.cdef("void loop(uintptr_t, void *, void *, int);")
    with tempfile.TemporaryDirectory() as folder:
        command = [
            "cc",
            "-O2",
            "-shared",
            "-fPIC",
            f"-I{capi.HEADER.parent}",
            "-xc",
            "-",
            "-o",
            "loop.so",
        ]
        subprocess.run(command, input=C_LOOP, text=True, cwd=folder, check=True)
        library = ffi.dlopen(str(Path(folder, "loop.so")))
    return Batch(
        lambda: library.loop(capi.address(), ffi.from_buffer(s), ffi.from_buffer(out), CALLS),
        calls=CALLS,
    )


@njit
def _njit_loop(s, out, length, chi, mu, rng):
    for _ in range(CALLS):
        fi.kernels.reproduce_words(s, length, chi, mu, out, rng)


def from_njit():
    s, out = fi.PackedBits.random(20, 100, rng=1).words.reshape(2, 10, 2)
    return Batch(partial(_njit_loop, s, out, 100, 0.5, 0.01, fi.Rng(1)), calls=CALLS)


def cases():
    hosts = {
        "DEAP, list": (partial(deap_run, "list"), 12),
        "DEAP, array.array": (partial(deap_run, "array.array"), 6),
        "DEAP, NumPy": (partial(deap_run, "NumPy"), 6),
        "pymoo": (pymoo_run, 2.5),
        "PyGAD, one mutation a child": (partial(pygad_run, 1), 2.5),
        "PyGAD, five mutations a child": (partial(pygad_run, 5), 2.5),
    }
    for size, length in ((100, 1000), (10, 20)):
        for host, (run, target) in hosts.items():
            yield Case(
                f"{host}, {size} x {length:,}",
                partial(run, size, length, "fastiea"),
                {name: partial(run, size, length, name) for name in (STOCK, CEILING)},
                {STOCK: target if size == 100 else 1},
            )
    yield Case("`reproduce`, 10 x 100, called from C", from_c, {"from `@njit` code": from_njit})


test_hosts = suite("hosts", cases())
