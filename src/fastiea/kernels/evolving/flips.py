"""The mutations of all of a run's children, drawn ahead of time as one list.

Lay the children end to end, and the gaps between flips are geometric. Drawing those costs nothing
for the genes that stay, and tells a problem just which ones to score.
"""

import math
from typing import Any

import numpy as np
from numba import float64, int64, uint64

from fastiea._support.aliases import Array, Word
from fastiea.kernels.bits.packing import toggle
from fastiea.kernels.compiler.jit import helper, inline, macro
from fastiea.kernels.compiler.layout import Layout
from fastiea.kernels.compiler.scalars import unpredictable
from fastiea.kernels.compiler.simd import LANES, bits_of, from_bits, minimum, round_down, store
from fastiea.kernels.compiler.views import flat_view, retyped
from fastiea.kernels.random.elementary import as_words, log1p, log_of_normal
from fastiea.kernels.random.splitmix import STRIDE, counters_at, mix

MAX_CHILDREN = 2**50
_BATCH = 128

FLIPS = Layout(
    "Flips",
    lambda room: {
        "length": int,
        "spacing": float,  # children from one flip to the next, on average
        "key": int,
        "drawn": int,  # words of the stream used so far
        "at": int,  # the first flip in the list that is not yet used
        "end": int,
        "child": int,  # the child of the last flip drawn; earlier children have all their flips
        "gene": int,
        "children": (int64, room),
        "genes": (int64, room),
    },
)


def room_for_flips(length: int, mu: float) -> int:
    """List capacity for a batch and one child. A child overflows it with a chance below 1e-300."""
    return int(min(length, 2 * length * mu + 1024)) + _BATCH


def new_flips(length: int, mu: float) -> Array:
    """An empty list, for a mu below 1."""
    rate = length * log1p(mu / (1 - mu))
    room = room_for_flips(length, mu)
    return FLIPS.new(room=room, length=length, spacing=1 / rate if rate > 1e-300 else math.inf)


@inline
def restart(flips: Any, key: Word, first_child: int) -> None:
    """Begin a run's list."""
    head = flips.head
    head.key, head.drawn, head.at, head.end = int64(key), 0, 0, 0
    head.child, head.gene = first_child, -1


@helper
def draw_more(flips: Any) -> None:
    """Drop the flips that are used, and add a batch."""
    head, children, genes = flips.head, flips.children, flips.genes
    kept, length, spacing = head.end - head.at, head.length, head.spacing
    if kept + _BATCH > head.room:
        raise OverflowError("a child has far more flips than its mutation rate can give")
    for k in range(kept):
        children[k], genes[k] = children[head.at + k], genes[head.at + k]
    new_children, new_genes = flat_view(children, kept, _BATCH), flat_view(genes, kept, _BATCH)
    counters = counters_at(head.key, head.drawn)
    for k in range(0, _BATCH, LANES):
        # Odd multiples of 2**-52, so that no gap is 0 times infinity.
        units = 2.0 - from_bits(mix(counters) >> 12 | (bits_of(1.0) | uint64(1)))
        gaps = minimum(log_of_normal(units) * -spacing, float64(MAX_CHILDREN))
        whole = round_down(gaps)
        rest = minimum(round_down((gaps - whole) * float64(length)) + 1.0, float64(length))
        store(retyped(new_children, np.uint64), k, as_words(whole))
        store(retyped(new_genes, np.uint64), k, as_words(rest))
        counters += STRIDE
    child, gene = head.child, head.gene
    for k in range(_BATCH):
        gene += new_genes[k]
        child += new_children[k] + (gene >= length)
        gene = unpredictable(gene >= length, gene - length, gene)
        new_children[k], new_genes[k] = child, gene
    head.child, head.gene, head.at, head.end = child, gene, 0, kept + _BATCH
    head.drawn += _BATCH


@macro
def take_flips(flips: Any, child: int) -> Array:
    """The genes that flip in the next child."""
    head = flips.head
    while head.child <= child:
        draw_more(flips)
    first = at = head.at
    while flips.children[uint64(at)] == child:
        at += 1
    head.at = at
    return flat_view(flips.genes, first, at - first)


@inline
def mutate_children(flips: Any, first_child: int, rows: Array) -> None:
    """Apply the flips of the next children, one in each row."""
    head, children, genes = flips.head, flips.children, flips.genes
    stop, row_bits = first_child + len(rows), 64 * rows.shape[1]
    words = flat_view(rows, 0, rows.size)
    while True:
        at, end = uint64(head.at), uint64(head.end)
        while at < end and children[at] < stop:
            toggle(words, (children[at] - first_child) * row_bits + genes[at])
            at += uint64(1)
        head.at = at
        if head.child >= stop:
            return
        draw_more(flips)
