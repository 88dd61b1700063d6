"""A sum tree with eight children to a node, for weights that only grow.

A node is one vector: for each child, the weight of the children before it. So a step down is one
comparison, and an update is one masked addition on each level. For a capacity of c leaves, a
power of two from 8 up, the tree is 2c floats, and level l above the leaves starts at c / 8**l.
"""

from numba import uint8, uint64

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.jit import inline
from fastiea.kernels.compiler.scalars import leading_zeros
from fastiea.kernels.compiler.simd import LANES, at_most, load, popcount, splat, store, where

SMALLEST_CAPACITY = LANES


@inline
def add_weight(tree: Array, leaf: int, weight: float) -> None:
    """Add to the weight of one leaf."""
    start = len(tree) >> 1
    while start > 1:
        node = start + (leaf & -LANES)
        later = uint8(0xFE << (leaf & 7))
        store(tree, node, where(later, load(tree, node) + weight, load(tree, node)))
        start, leaf = start >> 3, leaf >> 3


@inline
def find_leaf(tree: Array, leaves: int, target: float) -> int:
    """The leaf that covers `target`, when only the first `leaves` have weight."""
    shift, index = (63 - leading_zeros((leaves - 1) | 1)) // 3 * 3, 0
    while shift >= 0:
        start = len(tree) >> (shift + 1)
        child = popcount(at_most(load(tree, start + LANES * index), splat(target))) - 1
        index = min(LANES * index + child, (leaves - 1) >> shift)  # rounding may overshoot
        target -= tree[uint64(start + index)]
        shift -= 3
    return index
