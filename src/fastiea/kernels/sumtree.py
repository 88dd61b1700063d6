"""A sum tree with eight children to a node, for weights that only grow.

A node is one vector: for each child, the weight of the children before it. So a step down is one
comparison, and an update is one masked addition on each level. For a capacity of c leaves, a
power of two from 8 up, the tree is 2c floats, and level l above the leaves starts at c / 8**l.
"""

from numba import uint8, uint64

from fastiea.kernels.jit import Array, inline
from fastiea.kernels.simd import LANES, add_where, count_at_most, load, splat, store

SMALLEST_CAPACITY = LANES


@inline
def add_weight(tree: Array, leaf: int, weight: float) -> None:
    """Add to the weight of one leaf."""
    start = len(tree) >> 1
    while start > 1:
        node, later = start + (leaf & -LANES), uint8(0xFE << (leaf & 7))
        store(tree, node, add_where(later, load(tree, node), splat(weight)))
        start, leaf = start >> 3, leaf >> 3


@inline
def find_leaf(tree: Array, leaves: int, target: float) -> int:
    """The leaf that covers `target`, when only the first `leaves` have weight."""
    shift, index = 0, 0
    while (leaves - 1) >> shift >= LANES:
        shift += 3
    while shift >= 0:
        start = len(tree) >> (shift + 1)
        child = count_at_most(load(tree, start + LANES * index), target) - 1
        index = min(LANES * index + child, (leaves - 1) >> shift)  # rounding may overshoot
        target -= tree[uint64(start + index)]
        shift -= 3
    return index
