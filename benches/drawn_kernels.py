"""Random inputs for the kernels. Each function returns a description, our call and rivals'."""

import functools
from functools import partial

import numpy as np
from numba import njit

import fastiea as fi
from benches import baselines
from fastiea import capi

DTYPES = ["i1", "u2", "i4", "i8", "f2", "f4", "f8"]
LAYOUTS = {
    "C": lambda x: x,
    "Fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
}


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
    if way in ("@njit", "C"):  # these are given their output, so the rival is too
        rival = partial(rival, np.empty_like(words))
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

    def rival(dot):
        return np.bitwise_count(s.words).sum(1), dot(s.words, weights)

    rivals = (partial(rival, dot) for dot in (baselines.dot_by_table, baselines.dot_by_unpacking))
    return f"{size} x {length}", lambda: (s.count(), s.dot(weights)), *rivals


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


def cuts_and_tournaments(random):
    (size, length), points = shape(random, 1e7), int(random.integers(1, 5))
    size, length, rng = min(size, 10**5), length + points, fi.Rng(1)
    s, scores = fi.PackedBits.random(size, length, rng=1).unpack(), random.random(size)

    def ours():
        parents = fi.select(scores, (size, 2), tournament=2, rng=rng)
        fi.reproduce(s, mu=0, parents=parents, crossover=0.9, points=points, threads=1, rng=rng)

    def rival():
        a, b = random.integers(size, size=(2, 2, size))
        first, second = s.take(np.where(scores[a] >= scores[b], a, b), 0)
        genes, swapped = np.arange(length, dtype=np.int32), first ^ second
        cuts = random.integers(1, length, (points, size, 1), np.int32)
        swapped &= functools.reduce(np.bitwise_xor, (genes >= cut for cut in cuts))
        first ^= swapped & (random.random((size, 1)) < 0.9)

    return f"{size} x {length}, {points} cuts", ours, rival
