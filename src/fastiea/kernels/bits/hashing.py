"""Finding equal rows with an open-addressing hash table."""

from numba import uint64

from fastiea._support.aliases import Array, Word
from fastiea.kernels.compiler.jit import inline, kernel, short_kernel
from fastiea.kernels.random.splitmix import GAMMA

EMPTY = -1


@short_kernel
def slots_for(rows: int) -> int:
    """The size of a table for `rows` rows: a power of two, at most half full."""
    slots = 2
    while slots < 2 * rows:
        slots *= 2
    return slots


@inline
def hash_row(row: Array) -> Word:
    """A hash that is quick on short rows and well mixed in its low bits."""
    state = uint64(0)
    for element in row:
        state = (state ^ uint64(element)) * GAMMA
        state ^= state >> uint64(32)
    return state


@inline
def same_row(a: Array, b: Array) -> bool:
    """Whether two contiguous rows of 64-bit integers are equal."""
    differing = a[0] ^ b[0]
    for k in range(1, len(a)):
        differing |= a[k] ^ b[k]
    return differing == 0


@inline
def find_slot(slots: Array, rows: Array, row: Array) -> int:
    """The slot that holds the index of `row` within `rows`, or the EMPTY slot where it would go."""
    last = uint64(len(slots) - 1)
    slot = hash_row(row) & last
    while slots[slot] != EMPTY and not same_row(rows[uint64(slots[slot])], row):
        slot = (slot + uint64(1)) & last
    return slot


@inline
def merge_rows(rows: Array, weights: Array, slots: Array, distinct: Array, shares: Array) -> int:
    """Write the distinct rows of positive weight with their relative weights, and count them."""
    for slot in range(len(slots)):
        slots[slot] = EMPTY
    count, scale = 0, 1.0
    for weight in weights:
        if weight > 1e290:
            scale = 2.0**-40  # scales exactly, and keeps the sum of the weights finite
    for k in range(len(rows)):
        if weights[k] * scale > 0:
            slot = find_slot(slots, distinct, rows[k])
            if slots[slot] == EMPTY:
                slots[slot], shares[count] = count, 0.0
                for column in range(rows.shape[1]):
                    distinct[count, column] = rows[k, column]
                count += 1
            shares[slots[slot]] += weights[k] * scale
    return count


@kernel
def merge_batches(
    rows: Array, weights: Array, slots: Array, distinct: Array, shares: Array, counts: Array
) -> None:
    """`merge_rows` along the first axis."""
    for k in range(len(rows)):
        counts[k] = merge_rows(rows[k], weights[k], slots, distinct[k], shares[k])
