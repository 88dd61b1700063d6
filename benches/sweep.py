"""Speed on inputs drawn at random rather than chosen: `python -m benches.sweep`.

It prints the worst ratios first. For the AVX2 path, add `--avx2`, which also keeps NumPy from using
AVX-512. Each ratio is the rival's best time over fastiea's, through the public call on one thread.
"""

import argparse
import os
import subprocess
import sys
import time
import tracemalloc
from functools import partial

import numpy as np

import fastiea as fi
from benches import drawn_kernels as kernels
from benches import drawn_programs as programs
from benches.table import compared, duration
from setup_helpers.environment import AVX2

TUNED, BY_HAND = "tuned NumPy", "hand-written Numba"


def seconds(call, budget=0.01):
    """The best of three batches, after a call that may compile."""
    call()
    start = time.perf_counter()
    call()
    calls, best = max(1, int(budget / 3 / (time.perf_counter() - start))), np.inf
    for _ in range(3):
        start = time.perf_counter()
        for _ in range(calls):
            call()
        best = min(best, (time.perf_counter() - start) / calls)
    return best


# How to draw a case, the share of the cases that it gets, and what it is set beside.
FEATURES = {
    "`reproduce`, packed": (partial(kernels.packed, way="Python"), 1, TUNED),
    "`reproduce`, packed, skewed selection": (partial(kernels.packed, way="skewed"), 0.3, TUNED),
    "`reproduce`, packed, from @njit": (partial(kernels.packed, way="@njit"), 0.3, TUNED),
    "`reproduce`, packed, from C": (partial(kernels.packed, way="C"), 0.3, TUNED),
    "`reproduce`, bool": (partial(kernels.unpacked, dtypes=["?"]), 1, TUNED),
    "`reproduce`, other dtypes": (partial(kernels.unpacked, dtypes=kernels.DTYPES), 1, TUNED),
    "`reproduce`, alleles": (kernels.with_alleles, 0.5, TUNED),
    "`select` and cuts, bool": (kernels.cuts_and_tournaments, 0.3, TUNED),
    "`count` and `dot`": (kernels.row_sums, 0.3, TUNED),
    "log m_ss'": (kernels.transition, 0.5, BY_HAND),
    "The array's `sample`": (kernels.draws, 0.5, "SciPy's alias urn"),
    "`evolve`, (1+1) EA": (programs.one_plus_one, 0.2, BY_HAND),
    "`evolve`, GA": (partial(programs.generational, own=False), 0.2, BY_HAND),
    "`evolve`, GA, own `@njit` function": (partial(programs.generational, own=True), 0.1, BY_HAND),
    "`simulate`, SGA": (kernels.searches, 0.3, TUNED),
    "`simulate`, mixed genes": (programs.new_genes, 0.2, "unordered genes"),
    "`simulate`, an `@njit` rule": (programs.rules, 0.2, "no rule"),
    "`Search`, tell and undo": (partial(programs.a_round, kinds=programs.CLASSIC), 0.2, None),
    "The same with the learner": (
        partial(programs.a_round, kinds=[fi.PreferenceLearner]),
        0.2,
        None,
    ),
    "The page, answer and undo": (programs.the_page, 0.08, None),
    "DEAP, OneMax": (partial(programs.hosts, name="DEAP"), 0.1, "stock"),
    "pymoo, a knapsack": (partial(programs.hosts, name="pymoo"), 0.08, "stock"),
    "PyGAD, OneMax": (partial(programs.hosts, name="PyGAD"), 0.06, "stock"),
}


def sweep(names, cases, seed, worst):
    for name in names:
        draw, share, beside = FEATURES[name]
        random, timed = np.random.default_rng([seed, *name.encode()]), []
        for _ in range(max(int(cases * share), 1)):
            about, ours, *rivals = draw(random)
            taken = seconds(ours)
            timed.append((min(map(seconds, rivals)) / taken if beside else -taken, about))
        words = compared if beside else lambda negated: duration(-negated)
        median = words(np.median([figure for figure, _ in timed]))
        for figure, about in sorted(timed)[:worst]:
            yield {
                "Work": name,
                "Beside": beside,
                "Median": median,
                "Worst": words(figure),
                "Worst case": about,
            }


def growth():
    """Time and memory per gene at four times a size that already exceeds the caches."""
    for name, size, length, unpack in (
        ("more packed rows", 100_000, 10_000, False),
        ("more short packed rows", 8_000_000, 100, False),
        ("longer packed rows", 100, 10_000_000, False),
        ("more bool rows", 20_000, 10_000, True),
    ):
        costs = []
        for factor in (1, 4):
            sides = (size, length * factor) if "longer" in name else (size * factor, length)
            s = fi.PackedBits.random(*sides, rng=1)
            call = partial(fi.reproduce, s.unpack() if unpack else s, mu=0.001, threads=1, rng=1)
            taken = seconds(call)
            tracemalloc.start()
            call()
            costs.append(np.array([taken, tracemalloc.get_traced_memory()[1]]) / factor)
            tracemalloc.stop()
        time_growth, memory_growth = costs[1] / costs[0] - 1
        row = {"Four times as many genes": f"{name}, from {size:,} x {length:,}"}
        yield row | {
            "Time per gene": f"{time_growth:+.0%}",
            "Memory per gene": f"{memory_growth:+.0%}",
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=120, help="for each main feature")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--worst", type=int, default=1, help="how many cases to list")
    parser.add_argument("--only", default="", help="features whose name contains this")
    parser.add_argument("--avx2", action="store_true")
    options = parser.parse_args()
    if options.avx2:
        others = [word for word in sys.argv[1:] if word != "--avx2"]
        sys.exit(
            subprocess.call([sys.executable, "-m", "benches.sweep", *others], env=os.environ | AVX2)
        )
    names = [name for name in FEATURES if options.only in name]
    print(fi.Table(sweep(names, options.cases, options.seed, options.worst)))
    if not options.only:
        print(f"\n{fi.Table(growth())}")


if __name__ == "__main__":
    main()
