"""The state of one run, and what it records."""

from typing import Any

from numba import float64, int64, uint64

from fastiea._support.aliases import Array
from fastiea.kernels.bits.crossing import MASK_WORDS, MOST_AHEAD
from fastiea.kernels.compiler.jit import inline
from fastiea.kernels.compiler.layout import Layout
from fastiea.kernels.compiler.simd import LANES, load, store

RUN = Layout(
    "Run",
    lambda size, brood, width, stride, listed, records: {
        # The settings.
        "offspring": int,
        "plus": int,
        "tournament": int,
        "crossover": float,
        "chi": float,
        "points": int,
        "mu": float,
        "budget": int,
        "goal": float,
        "sparse": int,  # whether mutations come from the list of flips
        "climbs": int,  # whether children are tried in their parent's own row
        "few": int,  # a child with more changed genes than this is scored in full
        "seed": int,
        "first_run": int,
        # The run under way.
        "number": int,  # -1 if there is none
        "key": int,
        "spent": int,
        "best": float,
        "parents_at": int,  # the rows at which parents and children begin
        "children_at": int,
        "pending": int,  # children that are made, but not yet judged
        "recorded": int,
        "rows": (uint64, size + brood, width),
        "mask": (uint64, MASK_WORDS),
        "champion": (uint64, width),
        "tallies": (float64, size + brood, stride),
        "trials": (float64, 2, stride),
        "scores": (float64, size + brood),
        "births": (int64, size),
        "heap": (int64, size),  # the parents' rows, with the next to be replaced on top
        "parents": (int64, 2 * (brood + MOST_AHEAD)),
        "genes": (int64, listed),
        "record_runs": (int64, records),
        "record_evaluations": (int64, records),
        "record_scores": (float64, records),
    },
)


@inline
def record(run: Any, evaluation: int, score: float) -> None:
    """Note a new best score."""
    head, at = run.head, uint64(run.head.recorded)
    run.record_runs[at], run.record_evaluations[at] = head.first_run + head.number, evaluation
    run.record_scores[at] = head.best = score
    head.recorded += 1


@inline
def has_room(run: Any) -> bool:
    """Whether the records have room for every child of a generation to set one."""
    head = run.head
    return head.recorded + max(head.size, head.offspring) <= head.records


@inline
def is_over(run: Any) -> bool:
    return run.head.spent >= run.head.budget or run.head.best >= run.head.goal


@inline
def copy_row(source: Array, target: Array) -> None:
    whole = len(source) & -LANES
    for at in range(0, whole, LANES):
        store(target, at, load(source, at))
    for at in range(uint64(whole), uint64(len(source))):
        target[at] = source[at]
