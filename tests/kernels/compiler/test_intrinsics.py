import numpy as np
import pytest
from numba import float64, int64, njit

from fastiea.kernels.compiler import scalars, simd, wide
from fastiea.kernels.compiler.layout import Layout, parts_of, size_of

pytestmark = pytest.mark.bounds

GRID = Layout(
    "Grid",
    lambda rows, columns: {
        "rate": float,
        "cells": (int64, rows, columns + 1),
        "sums": (float64, 2 * rows),
    },
)


@njit
def add_up(state):
    grid = parts_of(GRID, state)
    head, cells, sums = grid.head, grid.cells, grid.sums
    for row in range(head.rows):
        sums[2 * row + 1] = head.rate * cells[row].sum()
    return size_of(GRID, (head.rows, head.columns))


def test_python_and_compiled_code_open_a_layout_alike():
    state = GRID.new(rows=2, columns=2, rate=0.5, cells=[[1, 2, 3], [4, 5, 6]])
    assert add_up(state) == len(state) == 8 + 6 + 4
    assert parts_of(GRID, state).sums.tolist() == [0, 3, 0, 7.5]
    for short in (state[:-1], state[:1]):
        with pytest.raises(ValueError, match="too short"):
            add_up(short)


def test_counting_zeros():
    count = njit(lambda word: (scalars.trailing_zeros(word), scalars.leading_zeros(word)))
    assert [count(np.uint64(word)) for word in (0, 40, 2**63)] == [(64, 64), (3, 58), (63, 0)]


def test_vectors_agree_with_numpy(random):
    @njit
    def apply(words, table, out, floats):
        lanes = simd.load_first(words, 1, 5)
        simd.store_first(out, 0, 7, simd.popcount(lanes) + (lanes >> 60 << 1))
        simd.store(floats, 0, simd.minimum(simd.look_up16(table, 0, lanes) * 2.0, 1.0))

    words, table = random.integers(2**64, size=6, dtype=np.uint64), random.random(16)
    out, floats, lanes = np.full(8, 99, np.uint64), np.empty(8), [*words[1:].tolist(), 0, 0, 0]
    apply(words, table, out, floats)
    assert out.tolist() == [word.bit_count() + (word >> 60 << 1) for word in lanes[:7]] + [99]
    assert floats.tolist() == [min(2 * table[word % 16], 1) for word in lanes]


def test_sixty_four_genes_round_trip_through_a_word():
    @njit
    def round_trip(genes, word):
        wide.spread64(genes, 0, word, 7)
        return wide.differ64(genes, 0, 255, 0)

    genes = np.empty(64, np.uint8)
    assert (round_trip(genes, np.uint64(5)), genes[:4].tolist()) == (5, [7, 0, 7, 0])
