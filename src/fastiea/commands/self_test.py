"""`fastiea check`: every kernel against its reference or its exact law, on this machine."""

import itertools
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, special, stats

import fastiea as fi
from fastiea import reference
from fastiea._support.aliases import Array
from fastiea.algorithms.model import new_model
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.learning.evidence import observe
from fastiea.kernels.learning.model import DISPARITY, FIRST_CELL, MODEL
from fastiea.kernels.learning.posterior import log_posterior
from fastiea.kernels.learning.sampler import advance_chains, start_chains

FALSE_ALARM = 1e-9
"""The chance that a correct sampler fails one test of its law."""

_RATES = [(0.5, 0.01), (0.3, 0.2), (0.9, 0.7), (0.0, 1e-300), (1.0, 0.0), (0.5, 1.0)]

CHECKS: dict[str, Callable[[], None]] = {}


class Mismatch(AssertionError):
    """A kernel disagrees with what it is checked against."""


def expect_close(
    what: str, got: ArrayLike, wanted: ArrayLike, *, floor: float = 0.0, tolerance: float = 1e-11
) -> None:
    """Values agree to `tolerance`, relative to the larger of their size and `floor`."""
    if np.shape(got) != np.shape(wanted) or not np.allclose(
        got, wanted, tolerance, tolerance * floor
    ):
        raise Mismatch(f"{what} is {got!s}, but should be {wanted!s}")


def expect_law(what: str, outcomes: ArrayLike, law: ArrayLike) -> None:
    """Numbered outcomes pass a chi-squared test against their probabilities."""
    chances = np.ravel(law)
    counts = np.bincount(np.ravel(outcomes), minlength=len(chances))
    if len(counts) > len(chances) or counts[chances == 0].any():
        raise Mismatch(f"{what} drew an impossible outcome")
    order = np.argsort(chances)
    expected, counts = chances[order] * counts.sum(), counts[order]
    rare = np.searchsorted(expected, 20)
    rare_chance = stats.binom.sf(
        counts[:rare].sum() - 1, counts.sum(), min(chances[order[:rare]].sum(), 1)
    )
    # The rarest outcomes share one bin, so that every bin expects at least 20.
    rare = max(rare, np.searchsorted(expected.cumsum(), 20) + 1)
    bins = np.r_[0, rare : len(chances)]
    expected, counts = np.add.reduceat(expected, bins), np.add.reduceat(counts, bins)
    chance = stats.chi2.sf(((counts - expected) ** 2 / expected).sum(), max(len(bins) - 1, 1))
    chance = min(chance, rare_chance)
    if not chance >= FALSE_ALARM:
        raise Mismatch(f"{what} does not follow its law (p = {chance:.1e})")


def numbered(genes: Array, alleles: ArrayLike = 2) -> Array:
    """Each row as one number, first gene most significant."""
    counts = np.broadcast_to(alleles, genes.shape[-1:]).tolist()
    return np.asarray(np.ravel_multi_index(tuple(np.moveaxis(genes, -1, 0).astype(int)), counts))


def _check(name: str) -> Callable[[Callable[[], None]], None]:
    return lambda function: CHECKS.update({name: function})


def _bits(*shape: int) -> Array:
    return np.random.default_rng(shape).integers(2, size=shape, dtype=bool)


@_check("random words")
def _random_words() -> None:
    rng = fi.Rng(1)
    (key,) = reference.splitmix64(rng.__getstate__()["position"], 1)
    if fi.PackedBits.random(1, 6400, rng=rng).words[0].tolist() != reference.splitmix64(key, 100):
        raise Mismatch("the generator is not SplitMix64")


@_check("packing, count and dot")
def _packing() -> None:
    for length, dtype in itertools.product((1, 64, 700), (bool, np.int64, np.float32)):
        bits, weights = _bits(9, length).astype(dtype), np.linspace(1, 2, length)
        packed = fi.pack(bits)
        expect_close("a round trip", packed.unpack(dtype), bits)
        expect_close("count", packed.count(), bits.sum(1))
        expect_close("dot", packed.dot(weights), bits @ weights)


@_check("crossover and mutation rates")
def _rates() -> None:
    ones, zeros = (fi.pack(np.full((4000, 1000), bit)) for bit in (True, False))
    for p in (1e-3, 0.05, 0.3, 0.5, 0.93):
        law = stats.binom.pmf(np.arange(1001), 1000, p)
        expect_law(f"crossover at {p}", fi.crossover(ones, zeros, chi=p, rng=1).count(), law)
        expect_law(f"mutation at {p}", fi.mutate(zeros, mu=p, rng=2).count(), law)


@_check("reproduce")
def _reproduce() -> None:
    s, selection = _bits(4, 5), [2, 0, 1, 1]
    for chi, mu in _RATES:
        law = reference.offspring_distribution(s, chi=chi, mu=mu, selection=selection)
        for size, alleles in ((2000, None), (100_000, None), (100_000, 2)):
            children = fi.reproduce(
                s, chi=chi, mu=mu, selection=selection, size=size, alleles=alleles, rng=3
            )
            expect_law(f"reproduce at chi {chi}, mu {mu}", numbered(children), law)
    wide = fi.pack(_bits(3000, 2000))
    if fi.reproduce(wide, mu=0.1, threads=1, rng=4) != fi.reproduce(wide, mu=0.1, threads=3, rng=4):
        raise Mismatch("the children depend on the thread count")


@_check("cuts and tournaments")
def _cuts_and_tournaments() -> None:
    zeros = np.zeros((50_000, 4), bool)
    children = fi.crossover(zeros, ~zeros, crossover=0.9, points=2, rng=1)
    expect_law(
        "two-point crossover", numbered(children), np.bincount([0, 2, 4, 6], [0.1, 0.3, 0.3, 0.3])
    )
    winners = fi.select([2.0, 0.0, 1.0], 50_000, tournament=3, rng=2)
    expect_law("tournaments", winners, np.array([19, 1, 7]) / 27)


@_check("whole runs")
def _whole_runs() -> None:
    length, mu = 30, 1 / 30
    needed = fi.evolve(fi.problems.LeadingOnes(length), runs=10_000, seed=1).evaluations
    mean = 1 + ((1 - mu) ** (1 - length) - (1 - mu)) / (2 * mu**2)
    if not stats.ttest_1samp(needed, mean).pvalue >= FALSE_ALARM:
        raise Mismatch(f"LeadingOnes takes {needed.mean()} evaluations, but should take {mean}")
    matrix = np.random.default_rng(1).normal(size=(150, 150))
    for size in (1, 10):
        problem = fi.problems.Quadratic(matrix)
        runs = fi.evolve(problem, size=size, crossover=0.5, evaluations=3000, runs=3, seed=1)
        bits = runs.strings.unpack()
        expect_close("a score after many flips", runs.best, ((bits @ matrix) * bits).sum(1))


@_check("mutation of alleles")
def _alleles() -> None:
    mutants = fi.mutate(np.tile([1, 0, 3], (50_000, 1)), mu=0.3, alleles=[3, 1, 4], rng=5)
    law = np.outer([0.15, 0.7, 0.15], [0.1, 0.1, 0.1, 0.7])
    expect_law("mutation of alleles", numbered(mutants, [3, 1, 4]), law)


@_check("transition probabilities")
def _transitions() -> None:
    for (chi, mu), length in itertools.product(_RATES, (5, 3000)):
        s = _bits(5, length)[[0, 1, 2, 3, 3, 4]]
        for t in (s, _bits(3, length), fi.reproduce(s, chi=chi, mu=mu, size=9, rng=6)):
            got, wanted = (
                [
                    side.offspring_probability(s[0], s[1], t[0], chi=chi, mu=mu, log=True),
                    side.transition_probability(s, t, chi=chi, mu=mu, log=True),
                ]
                for side in (fi, reference)
            )
            expect_close(f"[log m_ij(h), log m_ss'] at chi {chi}, mu {mu}", got, wanted, floor=1)


@_check("offspring distribution and M")
def _matrices() -> None:
    s = _bits(3, 4)
    for chi, mu in _RATES[:3]:
        law, exact_law = (
            side.offspring_distribution(s, chi=chi, mu=mu) for side in (fi, reference)
        )
        expect_close("the offspring distribution", law, exact_law)
        m, exact_m = (
            side.transition_matrix(length=2, size=2, chi=chi, mu=mu) for side in (fi, reference)
        )
        expect_close("M", m, exact_m)


@_check("CAPM's array")
def _appearance() -> None:
    alleles = [4, 10, 3]
    picks = np.random.default_rng(7).integers(alleles, size=(300, 3))
    array = fi.AppearanceArray(alleles, alpha=0.4)
    twin = reference.AppearanceArray(alleles, alpha=0.4)
    array.update(picks)
    twin.update(picks)
    expect_close("the dense view", array.to_dense(), twin.to_dense())
    expect_close("a cell's probability", array.probability(picks), twin.probability(picks))
    expect_close("a marginal", array.marginal(1), twin.marginal(1))
    rng = fi.Rng(8)
    few_at_a_time = np.concatenate([array.sample(100, rng=rng) for _ in range(500)])
    for drawn in (few_at_a_time, array.sample(50_000, rng=rng)):
        expect_law("sampling", numbered(drawn, alleles), twin.to_dense())
    mutants = array.mutate(np.zeros((50_000, 3), int), mu=0.25, rng=rng)
    expect_law("oriented mutation", mutants[:, 1], 0.75 * np.eye(10)[0] + 0.25 * twin.marginal(1))


@_check("the four algorithms")
def _algorithms() -> None:
    user = fi.users.Utility(np.random.default_rng(9).integers(5, size=(2, 2, 12)))
    spaces = [fi.Space({"a": 3, "b": second}, chromosomes=2) for second in (5, fi.Ordered(12))]
    settings: dict[str, dict[str, float]] = {
        "SGA": {},
        "FPGA": {"population": 8},
        "PBIL": {"alpha": 0.5},
        "CAPM": {"alpha": 3, "uniform": 0.2},
    }
    for space, (name, rates) in itertools.product(spaces, settings.items()):
        algorithm, twin = (getattr(side, name)(size=4, mu=0.3, **rates) for side in (fi, reference))
        fast = fi.simulate(space, algorithm, user, rounds=3, seed=1, keep_populations=True)
        slow = reference.simulate(space, twin, user, runs=500, rounds=3, seed=1)
        totals = (user(np.asarray(shown)[:, -1]).sum(1) for shown in (fast.populations, slow))
        if not stats.mannwhitneyu(*totals).pvalue >= FALSE_ALARM:
            raise Mismatch(f"{name} and its reference show rounds of different quality")


@_check("the learner's posterior")
def _posterior() -> None:
    genes = {
        "a": 3,
        "b": fi.Real(0, 1),
        "c": fi.Ordered(9, cyclic=True),
        "d": fi.Ordered(4),
        "e": 2,
    }
    space = fi.Space(genes, chromosomes=2, only_if={"d": {"a": [0, 1]}, "e": {"a": [0, 2]}})
    random, scores = np.random.default_rng(1), ([2, 1, 0, 0], [1, 4, 3, 2], [1, 0, 1, 1])
    rounds = random.integers(space.alleles, size=(3, 4, *space.shape))
    answers = [
        reference.learner.Answer(np.where(np.isnan(space.values(designs)), -1, designs), each, age)
        for age, (designs, each) in enumerate(zip(rounds, scores, strict=True))
    ]
    state, values = _model_of(space, answers), np.empty(LANES)
    model = parts_of(MODEL, state)
    model.position[:] = random.normal(model.means.repeat(LANES), 0.7)
    model.position[DISPARITY * LANES] = 1  # so that some genes do not matter
    log_posterior(state, values)

    def literal(coordinates: Array) -> float:
        taste = reference.learner.Taste(
            coordinates, space.alleles.tolist(), space.kinds.tolist(), 2
        )
        return taste.log_posterior(answers)

    points = model.position.reshape(-1, LANES).T
    slopes = [
        (literal(points[0] + h) - literal(points[0] - h)) / 2e-6
        for h in 1e-6 * np.eye(points.shape[1])
    ]
    got, wanted = np.r_[values, model.gradient[::LANES]], [*map(literal, points), *slopes]
    expect_close("[the log posterior, its gradient]", got, wanted, floor=10, tolerance=1e-5)


@_check("the learner's sampler")
def _sampler() -> None:
    """With one gene of two alleles, the law of their difference: weigh draws from the prior."""
    answers = [
        reference.learner.Answer(np.array([[[0]], [[1]]]), [k < 5, k == 5], 0) for k in range(6)
    ]
    state, rng, leads = _model_of(fi.Space([2]), answers), fi.Rng(1), []
    start_chains(state, rng)
    for run in range(1600):
        advance_chains(state, 10, run < 100, rng)
        leads.append(np.subtract(*parts_of(MODEL, state).taste[FIRST_CELL:].reshape(2, LANES)))
    means, deviations = reference.learner.prior([2], [0], 1)
    draws = np.random.default_rng(1).normal(means, deviations, (400_000, len(means)))
    taste = reference.learner.Taste(draws.T, [2], [0], 1)
    lead = taste.points[0][0][0] - taste.points[0][0][1]
    chance = (1 - taste.slip) * special.expit(lead) + taste.slip / 2
    density = chance**5 * (1 - chance)
    edges = np.arange(-0.75, 4, 0.5)
    law = np.bincount(np.digitize(lead, edges), density) / density.sum()
    expect_law("the sampler", np.digitize(leads[100:], edges), law)


def _model_of(space: fi.Space, answers: list[reference.learner.Answer]) -> Array:
    state = new_model(space, len(answers[0].scores), len(answers))
    head = parts_of(MODEL, state).head
    for designs, scores, age in answers:
        head["round"] = -age
        observe(state, designs.clip(0), np.array(scores, float))
    head["round"] = 0
    return state


@_check("the exact model")
def _exact_model() -> None:
    figures = []
    for side in (fi.exact, reference.exact):
        automaton = side.Automaton(length=2, size=3, chi=0.3, mu=0.1)
        chain = automaton.chain(side.Best([1, 0, 1, 4], elitism=True))
        law = automaton.propagate(np.full(64, 1 / 64), [(2, 0, 1)])
        slow_mixing = side.Chain(fi.transition_matrix(length=1, size=3, mu=1e-17))
        parts = chain.expected_best(4), chain.rounds_to_optimum(), law, slow_mixing.stationary()[0]
        figures.append(np.hstack(parts))
    expect_close("[expected best, rounds to the optimum, p A(x), a stationary law]", *figures)


@_check("chains on counts, and sparse ones")
def _large_chains() -> None:
    automaton = fi.exact.Automaton(length=3, size=4, chi=0.3, mu=0.1)
    problem = fi.problems.Jump(3, 2)
    counted, listed = (
        automaton.chain(fi.exact.Best(each, elitism=True)).rounds_to_optimum()
        for each in (problem, [2, 3, 3, 1, 3, 1, 1, 5])
    )
    expect_close("the rounds on Jump", counted, listed)
    ring = fi.exact.Chain(sparse.eye_array(700, k=1) + sparse.eye_array(700, k=-699))
    expect_close("the times round a ring", ring.hitting_time([699]), np.arange(700)[::-1])


def run_checks() -> bool:
    """Print a line for each check, and say whether all passed."""
    failures = 0
    for name, check in CHECKS.items():
        print(f"{name:<36}", end="", flush=True)
        start = time.perf_counter()
        try:
            check()
        except Mismatch as mismatch:
            failures += 1
            print(f"MISMATCH: {mismatch}")
        else:
            print(f"ok {time.perf_counter() - start:6.1f} s")
    print(f"{len(CHECKS) - failures} of {len(CHECKS)} checks agree")
    return failures == 0
