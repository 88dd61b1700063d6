"""Whole runs as a careful researcher writes them in Numba: the rivals of `fi.evolve`.

Make them faster where you can; never slower.
"""

import math

import numpy as np
from numba import int64, njit, uint64

from benches.baselines import _popcount


@njit(inline="always")
def _next(state):
    """SplitMix64: the next state, and its word."""
    state += uint64(0x9E3779B97F4A7C15)
    z = (state ^ state >> uint64(30)) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> uint64(27)) * uint64(0x94D049BB133111EB)
    return state, z ^ z >> uint64(31)


@njit(inline="always")
def _below(word, count):
    return int64((word >> uint64(32)) * uint64(count) >> uint64(32))


@njit(inline="always")
def _gap(word, scale):
    """The genes up to and including the next that mutates."""
    return 1 + int64(math.log((int64(word >> uint64(11)) + 0.5) * 2.0**-53) * scale)


@njit
def one_plus_one(weights, mu, runs, seed):
    """Evaluations that the (1+1) EA needs for positive `weights`. It scores only the changes."""
    length, scale, state = len(weights), 1 / math.log1p(-mu), uint64(seed)
    bits, flips, needed = np.empty(length, np.int8), np.empty(length, np.int64), np.ones(runs)
    for run in range(runs):
        for gene in range(length):
            state, word = _next(state)
            bits[gene] = word & uint64(1)
        zeros, evaluations, at = length - bits.sum(), 1, -1
        state, word = _next(state)
        at += _gap(word, scale)
        while zeros:
            count, gain = 0, 0.0
            while at < length:
                flips[count] = at
                count += 1
                gain += weights[at] * (1 - 2 * bits[at])
                state, word = _next(state)
                at += _gap(word, scale)
            at -= length
            evaluations += 1
            if gain >= 0:
                for gene in flips[:count]:
                    zeros -= 1 - 2 * bits[gene]
                    bits[gene] ^= 1
        needed[run] = evaluations
    return needed


@njit
def tournament_ga(size, words, mu, generations, seed):
    """The best OneMax after a generational GA on packed rows, with tournaments of two."""
    length, scale, state = 64 * words, 1 / math.log1p(-mu), uint64(seed)
    old, new = np.empty((size, words), np.uint64), np.empty((size, words), np.uint64)
    fitness, next_fitness, parents = np.zeros(size), np.zeros(size), np.empty(2, np.int64)
    for row in range(size):
        for w in range(words):
            state, old[row, w] = _next(state)
            fitness[row] += _popcount(old[row, w])
    state, word = _next(state)
    at = _gap(word, scale) - 1
    for _ in range(generations):
        for row in range(size):
            for k in range(2):
                state, word = _next(state)
                a, b = _below(word, size), _below(word << uint64(32), size)
                parents[k] = a if fitness[a] >= fitness[b] else b
            first, second, ones = parents[0], parents[1], 0
            for w in range(words):
                state, coins = _next(state)
                new[row, w] = old[first, w] & coins | old[second, w] & ~coins
            while at < length:
                new[row, at >> 6] ^= uint64(1) << uint64(at & 63)
                state, word = _next(state)
                at += _gap(word, scale)
            at -= length
            for w in range(words):
                ones += _popcount(new[row, w])
            next_fitness[row] = ones
        old, new, fitness, next_fitness = new, old, next_fitness, fitness
    return fitness.max()
