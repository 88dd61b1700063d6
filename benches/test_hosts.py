"""Whole programs in DEAP, pymoo and PyGAD, with only an import changed; and a call from C."""

import importlib
import random
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from numba import njit

import fastiea as fi
from benches import deap_programs
from benches.harness import Batch, Case, suite

GENERATIONS = 20
STOCK, CEILING = "stock", "operators that cost nothing"


def deap_run(program, variant):
    pytest.importorskip("deap")
    host = importlib.import_module("deap" if variant == STOCK else "fastiea.adapters.deap")
    importlib.import_module("deap.algorithms"), importlib.import_module("deap.creator")
    return Batch(partial(program, host), lambda: random.seed(1) or (), rounds=5)


def pymoo_run(objectives, length, variant, size=100):
    """A knapsack; with two objectives, its weight is the second. A length of 0 is ZDT1 on reals."""
    pytest.importorskip("pymoo")
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.core.problem import Problem
    from pymoo.operators.crossover.pntx import TwoPointCrossover
    from pymoo.operators.mutation.bitflip import BitflipMutation
    from pymoo.operators.sampling.rnd import BinaryRandomSampling
    from pymoo.problems import get_problem

    host = importlib.import_module(
        "pymoo.optimize" if variant == STOCK else "fastiea.adapters.pymoo"
    )
    values, weights = np.random.default_rng(1).integers(1, 100, (2, length))

    class Knapsack(Problem):
        def _evaluate(self, x, out, *args, **kwargs):
            value, weight = (x * values).sum(axis=1), (x * weights).sum(axis=1)
            out["F"] = np.column_stack([-value, weight][:objectives])
            out["G"] = weight - weights.sum() / 2

    def run():
        problem, algorithm = get_problem("zdt1"), NSGA2(size)
        if length:
            problem = Knapsack(length, objectives, n_ieq_constr=1, xl=0, xu=1, vtype=bool)
            operators = {"crossover": TwoPointCrossover(), "mutation": BitflipMutation()}
            algorithm = (GA if objectives == 1 else NSGA2)(
                size, BinaryRandomSampling(), **operators
            )
        host.minimize(problem, algorithm, ("n_gen", 40), seed=1)

    return Batch(run, rounds=7)


def pygad_run(size, length, variant):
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
            mutation_probability=1 / length,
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


def beside_stock(title, run, target):
    return Case(title, partial(run, "fastiea"), {STOCK: partial(run, STOCK)}, {STOCK: target})


def cases():
    for title, program in deap_programs.TYPICAL.items():
        yield beside_stock(f"DEAP, {title}", partial(deap_run, program), 1.5)
    for crossover in ("uniform", "two-point"):
        program = partial(deap_programs.long_lists, crossover=crossover)
        yield beside_stock(
            f"DEAP, 100 lists of 1,000 bits, {crossover}", partial(deap_run, program), 18
        )
    yield beside_stock(
        "DEAP, CMA-ES, which uses no twin", partial(deap_run, deap_programs.cma_es), 0.96
    )
    yield beside_stock("pymoo, knapsack GA, 100 bits", partial(pymoo_run, 1, 100), 1.5)
    yield beside_stock("pymoo, knapsack GA, 1,000 bits", partial(pymoo_run, 1, 1000), 3)
    yield beside_stock("pymoo, NSGA-II, 100 bits", partial(pymoo_run, 2, 100), 1.5)
    yield beside_stock("pymoo, NSGA-II, 30 reals", partial(pymoo_run, 2, 0), 1)
    for size, length in ((100, 1000), (10, 20)):
        run = partial(pygad_run, size, length)
        case = beside_stock(f"PyGAD, OneMax, {size} x {length:,}", run, 1)
        if size == 100:
            case.rivals[CEILING] = partial(run, CEILING)
        yield case
    yield Case("`reproduce`, 10 x 100, called from C", from_c, {"from `@njit` code": from_njit})


test_hosts = suite("hosts", cases())
