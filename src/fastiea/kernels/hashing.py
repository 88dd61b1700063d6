"""Finding equal rows with an open-addressing hash table."""

from numba import int64, uint64

from fastiea.kernels.jit import Array, Word, inline, kernel
from fastiea.kernels.random import GAMMA

EMPTY = -1


def slots_for(rows: int) -> int:
    """The size of a table for `rows` rows: a power of two, at most half full."""
    return 2 << max(rows - 1, 0).bit_length()


@inline
def hash_row(row: Array) -> Word:
    """A hash that is quick on short rows and well mixed in its low bits."""
    state = uint64(0)
    for element in row:
        state = (state ^ uint64(element)) * GAMMA
        state ^= state >> uint64(32)
    return state * GAMMA >> uint64(24)


@inline
def same_row(a: Array, b: Array) -> bool:
    """Whether two rows of one length are equal."""
    for k in range(len(a)):  # noqa: SIM110 (Numba has no generator expressions)
        if a[k] != b[k]:
            return False
    return True


@inline
def find_slot(slots: Array, rows: Array, row: Array) -> int:
    """The slot that holds the index of `row` within `rows`, or else the EMPTY one for it."""
    last = len(slots) - 1
    slot = int64(hash_row(row)) & last
    while slots[slot] != EMPTY and not same_row(rows[slots[slot]], row):
        slot = (slot + 1) & last
    return slot


@inline
def merge_rows(rows: Array, weights: Array, slots: Array, distinct: Array, shares: Array) -> int:
    """Write the distinct rows of positive weight with their summed weights, and count them."""
    for slot in range(len(slots)):
        slots[slot] = EMPTY
    count = 0
    for k in range(len(rows)):
        if weights[k] > 0:
            slot = find_slot(slots, distinct, rows[k])
            if slots[slot] == EMPTY:
                slots[slot], shares[count] = count, 0.0
                for column in range(rows.shape[1]):
                    distinct[count, column] = rows[k, column]
                count += 1
            shares[slots[slot]] += weights[k]
    return count


@kernel
def merge_batches(
    rows: Array, weights: Array, slots: Array, distinct: Array, shares: Array, counts: Array
) -> None:
    """`merge_rows` along the first axis."""
    for k in range(len(rows)):
        counts[k] = merge_rows(rows[k], weights[k], slots, distinct[k], shares[k])
