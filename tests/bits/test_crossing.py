"""k-point crossover, the crossover rate and tournaments."""

import itertools

import numpy as np
import pytest
from numba import njit
from scipy import stats

import fastiea as fi
from fastiea import kernels, reference
from fastiea.commands.self_test import expect_law, numbered

pytestmark = pytest.mark.bounds


def masks(rows, length, side=fi, **options):
    """Where each child has its second parent's gene."""
    zeros = np.zeros((rows, length), bool)
    return side.crossover(zeros, ~zeros, rng=1, **options)


@pytest.mark.parametrize(("side", "rows"), [(fi, 50_000), (reference, 1500)])
@pytest.mark.parametrize(("points", "rate"), [(1, 1), (2, 0.6), (4, 0.9), (5, 1), (None, 0.3)])
def test_children_follow_the_law_of_their_cuts(side, rows, points, rate):
    law = np.zeros(64) if points else np.ones(64)
    for cuts in itertools.combinations(range(1, 6), points) if points else ():
        law[numbered(np.isin(range(6), cuts).cumsum() % 2)] = 1
    law = rate * law / law.sum() + (1 - rate) * np.eye(64)[0]
    expect_law("crossover", numbered(masks(rows, 6, side, points=points, crossover=rate)), law)


@pytest.mark.parametrize(
    ("rows", "length", "points"),
    [
        (9000, 2, 1),
        (4000, 130, 2),
        (3000, 700, 64),
        (3000, 700, 65),
        (9, 129, 128),
        (40, 300_001, 3),
        (3, 300_001, 999),
    ],
)
def test_cuts_are_distinct_and_uniform_across_words_and_blocks(rows, length, points):
    children = masks(rows, length, points=points)
    cuts = np.diff(children, axis=1)
    assert not children[:, 0].any()
    assert (cuts.sum(axis=1) == points).all()
    bins = np.arange(length - 1) * min(length - 1, 1 + cuts.sum() // 30) // (length - 1)
    expect_law("cuts", bins[cuts.nonzero()[1]], np.bincount(bins) / (length - 1))


def test_a_row_that_spans_blocks_is_crossed_whole_or_not_at_all():
    shares = masks(200, 140_000, crossover=0.5).mean(axis=1)
    assert ((shares == 0) | (abs(shares - 0.5) < 0.01)).all()
    assert 70 < (shares == 0).sum() < 130


@pytest.mark.parametrize(
    "options", [{"points": 2}, {"crossover": 0.7}, {"points": 70, "crossover": 0.5}]
)
def test_every_form_gives_the_same_children(options):
    s, options = fi.PackedBits.random(3000, 1100, rng=1), options | {"mu": 0, "rng": 2}
    children = fi.reproduce(s, threads=1, **options)
    assert fi.reproduce(s, threads=3, **options) == children
    assert fi.pack(fi.reproduce(s.unpack(), **options)) == children
    assert fi.pack(fi.reproduce(s.unpack("i2"), alleles=3, **options)) == children


@njit
def generation(s, length, rng):
    scores, parents = np.empty(len(s)), np.empty((len(s), 2), np.int64)
    for row in range(len(s)):
        scores[row] = kernels.count_ones(s[row]) + 9 * kernels.bit_at(s[row], 70)
    kernels.select_rows(scores, 3, parents, rng)
    out = np.empty_like(s)
    kernels.reproduce_named(s, parents, length, 0.5, 0.01, out, rng, crossover=0.9, points=2)
    kernels.crossover_words(s, out, length, 0.5, out, rng, points=1)
    return out


def test_compiled_code_gets_what_python_gets():
    s, rng = fi.PackedBits.random(300, 100, rng=1), fi.Rng(2)
    parents = fi.select(s.count() + 9 * s.unpack()[:, 70], (300, 2), tournament=3, rng=rng)
    children = fi.reproduce(s, mu=0.01, parents=parents, crossover=0.9, points=2, rng=rng)
    children = fi.crossover(s, children, points=1, rng=rng)
    assert np.array_equal(generation(s.words, 100, fi.Rng(2)), children.words)


@pytest.mark.parametrize(("side", "draws"), [(fi, 100_000), (reference, 3000)])
@pytest.mark.parametrize("tournament", [1, 2, 7])
@pytest.mark.parametrize("scores", [[3, -np.inf, 3, -0.5, np.inf, 3], [2**62 + 1, 2**62, 0], [4]])
def test_tournaments_follow_their_closed_form(side, draws, tournament, scores):
    up_to, below = stats.rankdata(scores, "max"), stats.rankdata(scores, "min") - 1
    law = (up_to**tournament - below**tournament) / len(scores) ** tournament / (up_to - below)
    winners = side.select(scores, (draws, 2), tournament=tournament, rng=1)
    expect_law("pairs of winners", numbered(winners, len(scores)), np.outer(law, law))


WORDS, OUT = np.zeros((2, 1), np.uint64), np.zeros((2, 1), np.uint64)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: masks(2, 5, points=5), "5 genes have only 4 gaps"),
        (lambda: masks(2, 5, points=0), "points must be at least 1"),
        (lambda: masks(2, 5, points=2, chi=0.3), "chi or points"),
        (lambda: fi.reproduce([1], mu=0, points=1), "only 0 gaps"),
        (lambda: fi.reproduce([1], mu=0, crossover=1.5), "crossover must be a probability"),
        (lambda: fi.select([1, np.nan]), r"scores\[1\] is nan"),
        (lambda: fi.select([[1]]), "shape"),
        (lambda: fi.select([1], tournament=0), "tournament must be at least 1"),
        (lambda: kernels.reproduce_words(WORDS, 5, 0.5, 0.0, OUT, fi.Rng(), 1.0, 5), "points"),
        (lambda: kernels.reproduce_words(WORDS, 5, 0.5, 0.0, OUT, fi.Rng(), 1.0, 0), "points"),
        (lambda: kernels.select_rows(np.full(1, np.nan), 2, np.empty(1, int), fi.Rng()), "NaN"),
        (lambda: kernels.bit_at(WORDS[0], 64), "outside"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
