"""Random inputs for whole programs, as in `drawn_kernels`. One with no rival is only timed."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from numba import njit

import fastiea as fi
from benches import deap_programs, test_evolution, whole_runs
from benches.drawn_kernels import log_uniform
from benches.test_hosts import STOCK, deap_run, pygad_run, pymoo_run

CLASSIC = (fi.SGA, fi.FPGA, fi.PBIL, fi.CAPM)


def whole(random, low, high):
    return round(log_uniform(random, low, high))


def one_plus_one(random):
    length, flips = whole(random, 10, 30_000), log_uniform(random, 0.2, 3)
    weights, runs = random.uniform(0.1, 10, length), max(30_000 // length, 2)
    options = {"mu": flips / length, "runs": runs, "evaluations": 10**10, "seed": 1, "threads": 1}
    return (
        f"{length} bits, {flips:.2g} flips",
        lambda: fi.evolve(fi.problems.Linear(weights), **options),
        partial(whole_runs.one_plus_one, weights, flips / length, runs, 1),
    )


def generational(random, own):
    size, words = whole(random, 4, 2000), whole(random, 1, 100)
    length, generations = 64 * words, 200_000 // size
    problem = (
        fi.problems.Function(test_evolution.own_one_max, length=length)
        if own
        else fi.problems.OneMax(length)
    )
    rival = partial(whole_runs.tournament_ga, size, words, 1 / length, generations, 1)
    return f"{size} x {length}", test_evolution.ga(problem, size, generations).run, rival


@njit
def _first_below_last(values):
    return values[0, 0] <= values[0, -1]


def _mixed_space(random, most_genes, **options):
    kinds = [fi.Real(0, 1), fi.Real(1, 99, log=True), fi.Real(0, 1, cyclic=True), fi.Ordered(9), 7]
    middle = [kinds[k] for k in random.integers(len(kinds), size=whole(random, 1, most_genes))]
    genes = {f"gene {k}": gene for k, gene in enumerate([kinds[0], *middle, kinds[0]])}
    return fi.Space(genes, **options), genes


def _simulation(random, space, algorithm):
    user = fi.users.IdealPoint(space, random.integers(space.alleles))
    return partial(fi.simulate, space, algorithm, user, runs=50, seed=1, threads=1)


def new_genes(random):
    (space, genes), algorithm = (
        _mixed_space(random, 100),
        random.choice(CLASSIC)(size=whole(random, 4, 40)),
    )
    labels = fi.Space([7] * len(genes))
    return f"{algorithm.label()}, {len(genes)} genes", *(
        _simulation(random, each, algorithm) for each in (space, labels)
    )


def rules(random):
    (free, genes), algorithm = (
        _mixed_space(random, 100),
        random.choice(CLASSIC)(size=whole(random, 4, 40)),
    )
    spaces = fi.Space(genes, allowed=_first_below_last), free
    return f"{algorithm.label()}, {len(genes)} genes", *(
        _simulation(np.random.default_rng(1), each, algorithm) for each in spaces
    )


def a_round(random, kinds):
    space, genes = _mixed_space(random, 60, chromosomes=whole(random, 1, 5))
    algorithm, rounds = random.choice(kinds)(size=whole(random, 4, 24)), whole(random, 1, 60)
    search = fi.Search(space, algorithm, seed=1, repeats=False)
    user = fi.users.IdealPoint(space, random.integers(space.alleles, size=space.shape))
    for _ in range(rounds):
        search.tell(scores=user(search.ask()))

    def play():
        search.ask(), search.tell([0]), search.ask(), search.undo()

    return (
        f"{algorithm.label()}, {space.chromosomes} x {len(genes)} genes, round {rounds}",
        play,
        None,
    )


def the_page(random):
    """An answer and the next view, with the save, but without a browser."""
    from fastiea.web.finder import Finder
    from fastiea.web.gallery import Gallery
    from fastiea.web.session import Options

    letters, rounds, folder = (
        whole(random, 1, 12),
        whole(random, 1, 200),
        tempfile.TemporaryDirectory(),
    )
    finder = Finder(Path(folder.name), "a" * letters, None, Gallery(), Options(title=folder.name))

    def act(action):
        finder.act({"action": action, "picks": [0], "version": finder.view()["version"]})

    for _ in range(rounds):
        act("tell")
    return f"{letters} letters, round {rounds}", lambda: (act("tell"), act("undo"), folder), None


def hosts(random, name):
    size, length = 2 * whole(random, 3, 60), whole(random, 10, 1000)

    def in_deap(host):
        deap_programs.simple(host, deap_programs.bits(host, list, length), size, 20)

    prepare = {
        "DEAP": partial(deap_run, in_deap),
        "pymoo": partial(pymoo_run, 1 + size // 2 % 2, length, size=size),
        "PyGAD": partial(pygad_run, size, length),
    }[name]
    ours, rival = prepare("fastiea"), prepare(STOCK)
    return f"{size} x {length}", lambda: ours.run(*ours.fresh()), lambda: rival.run(*rival.fresh())
