"""Which designs may join a round, given those already in it and the person's earlier verdicts.

`verdicts` is a hash table, (2, slots), from the fingerprint of each design that was judged to
KEPT, REJECTED or DISLIKED.
"""

from typing import Any, NamedTuple

from numba import float64, int64, types, uint64

from fastiea._support.aliases import Array
from fastiea.kernels.bits.hashing import same_row
from fastiea.kernels.compiler.jit import inline, short_kernel
from fastiea.kernels.compiler.layout import Layout, parts_of
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.designs.fingerprints import fingerprint, slot_of

KEPT, REJECTED, DISLIKED = range(3)  # picked or added; shown and not picked; disliked

# How fresh a design must be. Each level is given up for the next once no such design is found.
UNSEEN = 0  # never rejected, and not yet in the round
DISTINCT = 1  # not yet in the round
VARIED = 2  # other than the anchor
ANY = 3

GUARD = Layout(
    "Guard",
    lambda length, size, slots, blocks: {
        "freshness": int,  # the level that is wanted
        "judged": int,  # whether `verdicts` holds anything
        "anchored": int,
        "remembered": int,  # rows of `earlier`
        "anchor": (int64, length),  # the latest first pick, or else the first starting design
        "earlier": (int64, size, length),  # the last round, or else the starting designs
        "proposal": (int64, length),  # the design that is being replaced
        "values": (float64, size, length),
        "unsettled": (int64, size),
        "exempt": (int64, size),  # from `max_step`, being the person's own designs
        "nearest": (float64, size, blocks),  # of a catalogue: the least distance in each block
        "multipliers": (uint64, length + LANES),
        "in_round": (int64, slots),  # a hash table of fingerprints
    },
)


class Guarding(NamedTuple):
    """The states that the guard works with."""

    rules: Array
    guard: Array
    verdicts: Array


GUARDING = types.NamedTuple((types.float64[::1], types.float64[::1], types.int64[:, ::1]), Guarding)


@inline
def set_verdict(guard: Any, verdicts: Array, design: Array, verdict: int) -> None:
    """Record a verdict on a flat design."""
    mark = fingerprint(design, guard.multipliers)
    slot = slot_of(verdicts[0], mark)
    verdicts[0, slot], verdicts[1, slot] = mark, verdict
    guard.head.judged = True


@short_kernel
def dislike(guarding: Guarding, design: Array) -> None:
    """Record that a flat design must not come back."""
    set_verdict(parts_of(GUARD, guarding.guard), guarding.verdicts, design, int64(DISLIKED))


@short_kernel
def is_disliked(guarding: Guarding, design: Array) -> bool:
    """Whether the latest verdict on a flat design is a dislike."""
    mark = fingerprint(design, parts_of(GUARD, guarding.guard).multipliers)
    return guarding.verdicts[1, slot_of(guarding.verdicts[0], mark)] == DISLIKED


@short_kernel
def move_verdicts(old: Array, new: Array) -> None:
    """Copy the verdicts into a larger table."""
    for slot in range(old.shape[1]):
        if old[1, slot]:
            moved = slot_of(new[0], old[0, slot])
            new[0, moved], new[1, moved] = old[0, slot], old[1, slot]


@inline
def _allows(guard: Any, verdicts: Array, mark: int, freshness: int) -> bool:
    verdict = verdicts[1, slot_of(verdicts[0], mark)] if guard.head.judged else KEPT
    if verdict == DISLIKED or (verdict == REJECTED and freshness == UNSEEN):
        return False
    return freshness > DISTINCT or not guard.in_round[slot_of(guard.in_round, mark)]


@inline
def is_fresh(guard: Any, verdicts: Array, design: Array, freshness: int) -> bool:
    """Whether a design could join the round, at UNSEEN or DISTINCT."""
    return _allows(guard, verdicts, fingerprint(design, guard.multipliers), freshness)


@inline
def claim(guard: Any, verdicts: Array, design: Array, freshness: int) -> bool:
    """Let an allowed design join the round if it is fresh enough, and say whether it has."""
    if freshness == VARIED and guard.head.anchored and same_row(design, guard.anchor):
        return False
    if freshness > DISTINCT and not guard.head.judged:
        return True
    mark = fingerprint(design, guard.multipliers)
    if not _allows(guard, verdicts, mark, freshness):
        return False
    guard.in_round[slot_of(guard.in_round, mark)] = mark
    return True
