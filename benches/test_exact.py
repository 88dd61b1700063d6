"""The exact model."""

import itertools
import multiprocessing
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from benches.harness import Batch, Case, suite
from fastiea import problems
from fastiea.exact import Automaton, Best, Chain, Proportional


def table(kind, length):
    if kind == "OneMax":
        return [string.bit_count() for string in range(2**length)]
    return np.random.default_rng(7).random(2**length)


def best_two(kind, elitism, question, *args):
    chain = Automaton(length=8, size=10, mu=0.05).chain(Best(table(kind, 8), elitism=elitism))
    getattr(chain, question)(*args)


def propagate(length, size):
    automaton, random = Automaton(length=length, size=size, mu=0.05), np.random.default_rng(1)
    p = random.random(automaton.states)
    automaton.propagate(p / p.sum(), random.choice(automaton.inputs(), 50))


def nix_vose(kind):
    chain = Automaton(length=4, size=6, mu=0.05).chain(Proportional(table(kind, 4)))
    chain.expected_best(100)
    chain.stationary()


def on_counts(length, k, user):
    problem = problems.Jump(length, k) if k else problems.OneMax(length)
    chain = Automaton(length=length, size=10, mu=1 / length).chain(Best(problem, **user))
    chain.rounds_to_optimum(), chain.expected_best(200)


def line(up, question, states=10**6):
    moves = sparse.diags_array([up, 1 - up], offsets=[1, -1], shape=(states, states)).tocsr()
    chain, k = Chain(moves + sparse.diags_array(1 - moves.sum(axis=1))), np.arange(states)
    if question == "stationary":
        np.testing.assert_allclose(chain.stationary()[0, :600], 2 * 3.0 ** -(k[:600] + 1), 1e-9)
    else:
        expected = k[::-1] if up == 1 else 2 * k[::-1] - 3.0**-k
        np.testing.assert_allclose(chain.hitting_time([states - 1]), expected, 1e-9)


def peak_gibibytes(work):
    work()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def within(title, seconds, *work, gibibytes=2, on_page=True):
    def run():
        # The server's own start is small, so a child does not inherit this process's peak.
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
            peak = pool.submit(peak_gibibytes, partial(*work)).result()
        print(f"{title}: peak {peak:.2f} GiB")
        assert peak < gibibytes

    return Case(title, lambda: Batch(run, rounds=1), limit=seconds, on_page=on_page)


def dense_matrix():
    return Automaton(length=3, size=4, mu=0.05).variation_matrix()


def our_stationary():
    matrix = dense_matrix()
    return Batch(lambda: Chain(matrix).stationary(), rounds=3)


def quantecon_stationary():
    solve = pytest.importorskip("quantecon").gth_solve
    solve(np.full((2, 2), 0.5))
    return Batch(partial(solve, dense_matrix()), rounds=1)


def chain_for_storm():
    return Automaton(length=6, size=10, mu=0.05).chain(Best(table("random", 6)))


def storm():
    stormpy = pytest.importorskip("stormpy")
    with tempfile.TemporaryDirectory() as folder:
        chain_for_storm().to_drn(path := Path(folder, "chain.drn"))
        model = stormpy.build_model_from_drn(str(path))
    (formula,), environment = stormpy.parse_properties('R=? [F "optimum"]'), stormpy.Environment()
    environment.solver().set_linear_equation_solver_type(
        stormpy.environments.EquationSolverType.GMMXX
    )

    def solve():
        result = stormpy.model_checking(model, formula, environment=environment)
        return result.get_value(model.initial_states[0])

    assert solve() == pytest.approx(chain_for_storm().rounds_to_optimum(), rel=1e-6)
    return Batch(solve, rounds=3)


def grid_walk(side=316):
    moves = sparse.diags_array([0.25, 0.25], offsets=[1, -1], shape=(side, side))
    moves = sparse.kronsum(moves, moves)
    return (sparse.csr_array(moves + sparse.diags_array(1 - moves.sum(axis=1))),)


def spsolve_hitting_times(walk):
    system = sparse.csc_array(sparse.eye_array(walk.shape[0]) - walk)[1:, 1:]
    return sparse.linalg.spsolve(system, np.ones(system.shape[0]))


def cases():
    for kind, elitism in (("OneMax", False), ("random", False), ("random", True)):
        model = f"best two of 10, length 8, {kind}{', elitist' * elitism}"
        yield within(
            f"`expected_best(50)`, {model}",
            60,
            best_two,
            kind,
            elitism,
            "expected_best",
            50,
            on_page=False,
        )
        yield within(
            f"`rounds_to_optimum`, {model}", 60, best_two, kind, elitism, "rounds_to_optimum"
        )
    yield within("`propagate`, 50 inputs, 2^20 states, length 4, N = 5", 5, propagate, 4, 5)
    yield within(
        "`propagate`, 50 inputs, 2^20 states, length 5, N = 4", 30, propagate, 5, 4, on_page=False
    )
    for kind in ("OneMax", "random"):
        yield within(
            f"Nix-Vose, 54,264 states, {kind}: 100 rounds and stationary law",
            60,
            nix_vose,
            kind,
            on_page=kind == "OneMax",
        )
    for length, seconds, name, user in (
        (1000, 10, "one pick", {"picks": 1}),
        (40, 60, "two picks", {}),
        (64, 60, "two distinct picks", {"pairing": "distinct"}),
    ):
        for elitism, k in itertools.product((False, True), (0, 3)):
            title = f"{'Jump' if k else 'OneMax'}, length {length:,}, {name}{', elitist' * elitism}"
            yield within(
                title,
                seconds,
                on_counts,
                length,
                k,
                user | {"elitism": elitism},
                gibibytes=4,
                on_page=bool(k),
            )
    yield within(
        "Hitting times, a one-way line of a million states", 10, line, 1.0, "times", on_page=False
    )
    yield within("Hitting times, a line of a million states, 0.75 up", 10, line, 0.75, "times")
    yield within("Stationary law, a queue of a million states", 10, line, 0.25, "stationary")
    yield Case(
        "Hitting times, a grid of 316 x 316 states",
        lambda: Batch(lambda walk: Chain(walk).hitting_time([0]), grid_walk, rounds=3),
        {"SciPy's `spsolve`": lambda: Batch(spsolve_hitting_times, grid_walk, rounds=3)},
        {"SciPy's `spsolve`": 1 / 5},
    )
    yield Case(
        "Stationary law, 4,096 dense states",
        our_stationary,
        {"QuantEcon": quantecon_stationary},
        {"QuantEcon": 10},
    )
    yield Case(
        "Rounds to the optimum, 2,080 states, no symmetry",
        lambda: lambda: chain_for_storm().rounds_to_optimum(),
        {"Storm": storm},
        {"Storm": 10},
    )


test_exact = suite("exact", cases())
