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
from numba import njit

import fastiea as fi
from benches import baselines
from benches.test_hosts import STOCK, deap_run, pygad_run, pymoo_run
from fastiea import capi

AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+popcnt,+sse4.1,+sse4.2,+ssse3",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}
DTYPES = ["i1", "u2", "i4", "i8", "f2", "f4", "f8"]
LAYOUTS = {
    "C": lambda x: x,
    "Fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
}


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


def log_uniform(random, low, high):
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def shape(random, most_genes):
    while True:
        size, length = round(log_uniform(random, 2, 1e6)), round(log_uniform(random, 1, 1e7))
        if random.random() < 0.3:
            length += 65 - length % 64  # just past a word
        if size * max(length, 8) <= most_genes:
            return size, length


def rate(random):
    return random.choice(
        [log_uniform(random, 1e-9, 0.999), random.uniform(0, 0.999), 0.5], p=[0.5, 0.3, 0.2]
    ).item()


@njit
def _compiled(s, length, chi, mu, out, rng):
    fi.kernels.reproduce_words(s, length, chi, mu, out, rng)


def packed(random, way):
    (size, length), chi, mu, rng = shape(random, 3e8), rate(random), rate(random), fi.Rng(1)
    s = fi.PackedBits.random(size, length, rng=1)
    about, words = f"{size} x {length}, chi {chi:.2g}, mu {mu:.2g}", s.words
    ours = partial(fi.reproduce, s, chi=chi, mu=mu, threads=1, rng=rng)
    rival = partial(baselines.reproduce_packed, words, chi, mu)
    if way == "skewed":
        weights = random.random(size) ** 20
        ours = partial(ours, selection=weights)

        def rival():
            drawn = weights.cumsum().searchsorted(random.random(2 * size) * weights.sum())
            return drawn, baselines.reproduce_packed(words, chi, mu)
    elif way == "@njit":
        ours = partial(_compiled, words, length, chi, mu, np.empty_like(words), rng)
    elif way == "C":
        source, out = (capi.ffi.from_buffer("uint64_t[]", each) for each in (words, words.copy()))
        state, null = capi.ffi.new("fastiea_rng *"), capi.ffi.NULL
        ours = partial(
            capi.table().reproduce, source, size, length, null, null, chi, mu, out, size, state
        )
    return about, ours, rival


def unpacked(random, dtypes):
    dtype, layout = random.choice(dtypes), random.choice(list(LAYOUTS), p=[0.6, 0.2, 0.2])
    (size, length), chi, mu = shape(random, 2e7), rate(random), rate(random)
    s = LAYOUTS[layout](fi.PackedBits.random(size, length, rng=1).unpack(dtype))

    def rival():
        return baselines.reproduce_bool(s.astype(bool, copy=False), chi, mu).astype(
            s.dtype, copy=False
        )

    about = f"{size} x {length}, {s.dtype}, {layout}, chi {chi:.2g}, mu {mu:.2g}"
    return about, partial(fi.reproduce, s, chi=chi, mu=mu, threads=1, rng=fi.Rng(1)), rival


def with_alleles(random):
    (size, length), mu, count = (
        shape(random, 3e6),
        rate(random),
        round(log_uniform(random, 2, 30_000)),
    )
    s = random.integers(count, size=(size, length), dtype=random.choice(["i2", "i4", "i8"]))

    def rival():
        a, b = s.take(random.integers(size, size=(2, size)), 0)
        coins = np.unpackbits(np.frombuffer(random.bytes(s.size // 8 + 1), np.uint8), count=s.size)
        children = (coins.reshape(s.shape) * (a ^ b) ^ b).ravel()
        at = np.flatnonzero(random.random(s.size, np.float32) < mu)
        other = random.integers(count - 1, size=len(at))
        children[at] = other + (other >= children[at])

    about = f"{size} x {length}, {s.dtype}, {count} alleles, mu {mu:.2g}"
    return about, partial(fi.reproduce, s, mu=mu, alleles=count, threads=1, rng=fi.Rng(1)), rival


def transition(random):
    size, length = round(log_uniform(random, 2, 80)), round(log_uniform(random, 1, 20_000))
    chi, mu, s = rate(random), rate(random), fi.PackedBits.random(size, length, rng=1)
    s = fi.mutate(s[[0] * size], mu=(spread := log_uniform(random, 1e-3, 0.5)), rng=2)
    t = fi.reproduce(s, chi=chi, mu=mu, rng=3)
    return (
        f"N = {size}, length {length}, spread {spread:.1g}, chi {chi:.2g}, mu {mu:.2g}",
        partial(fi.transition_probability, s, t, chi=chi, mu=mu, log=True),
        partial(baselines.log_transition, s.words, t.words, length, chi, mu),
    )


def row_sums(random):
    size, length = shape(random, 2e7)
    s, weights = fi.PackedBits.random(size, length, rng=1), random.random(length)

    def rival():
        bits = np.unpackbits(s.words.view(np.uint8), 1, length, "little")
        return np.bitwise_count(s.words).sum(1), np.einsum("ij,j->i", bits, weights)

    return f"{size} x {length}", lambda: (s.count(), s.dot(weights)), rival


def draws(random):
    from scipy.stats.sampling import DiscreteAliasUrn

    alleles = [round(log_uniform(random, 2, 20)) for _ in range(random.integers(1, 6))]
    count, picks = round(log_uniform(random, 1, 1e6)), round(log_uniform(random, 1, 1e4))
    array = fi.AppearanceArray(alleles, alpha=log_uniform(random, 1e-3, 2))
    array.update(random.integers(alleles, size=(picks, len(alleles))))
    urn = DiscreteAliasUrn(array.to_dense().ravel(), random_state=random)
    table = np.indices(alleles).reshape(len(alleles), -1).T.copy()
    about = f"{count} draws, {alleles}, {picks} picks"
    return about, partial(array.sample, count, rng=fi.Rng(1)), lambda: table.take(urn.rvs(count), 0)


def searches(random):
    genes, count = round(log_uniform(random, 1, 250)), round(log_uniform(random, 2, 200))
    size, mu, table = (
        round(log_uniform(random, 3, 100)),
        min(rate(random), 0.9),
        random.random((genes, count)),
    )
    space, user = fi.Space([count] * genes), fi.users.Utility(table[None])
    return (
        f"{genes} genes of {count} alleles, size {size}, mu {mu:.2g}",
        partial(fi.simulate, space, fi.SGA(mu=mu, size=size), user, runs=250, seed=1, threads=1),
        partial(baselines.sga_mean_best, table, space.alleles, mu, 250, size=size),
    )


def hosts(random):
    size, length = 2 * round(log_uniform(random, 2, 20)), round(log_uniform(random, 10, 600))
    runs = {f"DEAP, {kind}": partial(deap_run, kind) for kind in ("list", "array.array", "NumPy")}
    runs |= {"pymoo": pymoo_run, "PyGAD": partial(pygad_run, 1)}
    name = random.choice(list(runs))
    ours, rival = (runs[name](size, length, variant) for variant in ("fastiea", STOCK))
    return (
        f"{name}, {size} x {length}",
        lambda: ours.run(*ours.fresh()),
        lambda: rival.run(*rival.fresh()),
    )


FEATURES = {
    "`reproduce`, packed": (partial(packed, way="Python"), 1),
    "`reproduce`, packed, skewed selection": (partial(packed, way="skewed"), 0.3),
    "`reproduce`, packed, from @njit": (partial(packed, way="@njit"), 0.3),
    "`reproduce`, packed, through the C table": (partial(packed, way="C"), 0.3),
    "`reproduce`, bool": (partial(unpacked, dtypes=["?"]), 1),
    "`reproduce`, other dtypes": (partial(unpacked, dtypes=DTYPES), 1),
    "`reproduce`, alleles": (with_alleles, 0.5),
    "`count` and `dot`": (row_sums, 0.3),
    "log m_ss'": (transition, 0.5),
    "The array's `sample`": (draws, 0.5),
    "`simulate`, SGA": (searches, 0.15),
    "Whole runs in a host": (hosts, 0.15),
}


def sweep(names, cases, seed, worst):
    for name in names:
        draw, share = FEATURES[name]
        random, timed = np.random.default_rng([seed, *name.encode()]), []
        for _ in range(max(int(cases * share), 1)):
            about, ours, rival = draw(random)
            timed.append((seconds(rival) / seconds(ours), about))
        median = float(f"{np.median([ratio for ratio, _ in timed]):.2g}")
        for ratio, about in sorted(timed)[:worst]:
            row = {"Feature": name, "Cases": len(timed), "Median": f"{median:g}x"}
            yield row | {"Worst": f"{ratio:.1f}x", "Worst case": about}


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
