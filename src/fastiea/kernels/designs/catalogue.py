"""The guard of a catalogue, which replaces each design by the nearest item that may be shown.

A design has a level for each feature, and then its item's number. Distances are between
standardised features. Those lie in blocks of 64 items, feature by feature, as float32: so one pass
over the catalogue serves a whole round, and each lane of a vector sums in the same order.
"""

import math
from typing import Any

import numpy as np
from numba import float64, int64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.bits.hashing import same_row
from fastiea.kernels.compiler.jit import helper, inline, kernel
from fastiea.kernels.compiler.layout import Layout, parts_of
from fastiea.kernels.compiler.views import array_at, each_row, flat_view, retyped, stack_array
from fastiea.kernels.designs.freshness import DISTINCT, GUARD, UNSEEN, Guarding, claim, is_fresh
from fastiea.kernels.designs.guard import (
    ADMIT_FIRST,
    FINE,
    RAN_OUT,
    SETTLE,
    TOO_TIGHT,
    begin_search,
    note_answer,
)
from fastiea.kernels.designs.operators import as_rows, copy_row
from fastiea.kernels.designs.rules import FREE, RULES
from fastiea.kernels.random.splitmix import advance, to_index

BLOCK = 64
_RANDOM_TRIES = 64
_ROUNDING = 2.0**-51

CATALOGUE = Layout(
    "Catalogue",
    lambda items, features, blocks: {
        "coordinates": (float64, blocks, features * (BLOCK // 2)),  # pairs of float32
        "units": (float64, features),  # one level, in standard deviations
        "values": (float64, items, features),
        "designs": (int64, items, features + 1),
    },
)


@inline
def catalogue_of(rules: Any) -> Any:
    """The parts of the space's catalogue."""
    state = array_at(rules.head.catalogue, rules.head.catalogue_size, np.float64)
    return parts_of(CATALOGUE, state)


@inline
def measure_block(catalogue: Any, block: int, point: Array, squares: Array) -> None:
    """The squared distances from a point to the items of one block."""
    coordinates, sums = (
        retyped(catalogue.coordinates[block], np.float32),
        stack_array(BLOCK, np.float32),
    )
    for k in range(BLOCK):
        sums[k] = 0.0
    for feature in range(catalogue.head.features):
        column, level = flat_view(coordinates, feature * BLOCK, BLOCK), point[feature]
        for k in range(BLOCK):
            sums[k] += (column[k] - level) * (column[k] - level)
    for k in range(BLOCK):
        squares[k] = sums[k]


@helper
def _measure_blocks(catalogue: Any, guard: Any, rows: Array) -> None:
    """Leave each row's point in `values`, and its least distance to each block in `nearest`."""
    squares = stack_array(BLOCK, np.float32)
    for place, design in enumerate(each_row(rows)):
        point = retyped(guard.values[place], np.float32)
        for feature, unit in enumerate(catalogue.units):
            point[feature] = design[feature] * unit
    for block in range(catalogue.head.blocks):
        for place in range(len(rows)):
            measure_block(catalogue, block, retyped(guard.values[place], np.float32), squares)
            least = retyped(squares, np.int32)[0]  # such floats sort as their bits do, in vectors
            for bits in retyped(squares, np.int32):
                least = min(least, bits)
            guard.nearest[place, block] = least


@helper
def _may_show(rules: Any, guard: Any, verdicts: Array, design: Array, freshness: int) -> bool:
    """The limits are tested on the features themselves, which levels only approximate."""
    if rules.head.locked or rules.head.limited:
        values, outside = catalogue_of(rules).values, False
        own, anchors = values[design[-1]], values[guard.anchor[-1]]
        for at, lock in enumerate(rules.locks):
            if lock != FREE:
                outside |= design[at] != lock
            elif at < len(own) and guard.head.anchored:  # no limit is NaN, which nothing exceeds
                slack = _ROUNDING * (abs(own[at]) + abs(anchors[at]))
                outside |= abs(own[at] - anchors[at]) > rules.reaches[at] + slack
        if outside:
            return False
    return is_fresh(guard, verdicts, design, freshness)


@helper
def _nearest_item(
    rules: Any, guard: Any, verdicts: Array, place: int, freshness: int, rng: Stream
) -> int:
    """The nearest item that may be shown, or -1. Among equals, it starts at a random one."""
    catalogue, bounds = catalogue_of(rules), guard.nearest[place]
    squares, blocks = stack_array(BLOCK, np.float32), catalogue.head.blocks
    first_block, first_lane = divmod(to_index(advance(rng), blocks * BLOCK), BLOCK)
    found, least = -1, math.inf
    while True:
        block = _next_block(bounds, first_block)
        if block < 0 or bounds[block] >= least:
            break
        bounds[block] = -1.0 - bounds[block]
        measure_block(catalogue, block, retyped(guard.values[place], np.float32), squares)
        for k in range(first_lane, first_lane + BLOCK):
            item, bits = block * BLOCK + k % BLOCK, retyped(squares, np.int32)[k % BLOCK]
            nearer = item < catalogue.head.items and bits < least
            if nearer and _may_show(rules, guard, verdicts, catalogue.designs[item], freshness):
                found, least = item, bits
    for block in range(blocks):
        bounds[block] = max(bounds[block], -1.0 - bounds[block])
    return found


@inline
def _next_block(bounds: Array, first: int) -> int:
    """The nearest block that has not been searched, which a negative bound marks; or -1."""
    block, least = -1, math.inf
    for k in range(first, first + len(bounds)):
        at = k - len(bounds) * (k >= len(bounds))
        if 0 <= bounds[at] < least:
            block, least = at, bounds[at]
    return block


@helper
def _admit_first(guarding: Guarding, shown: Array, rng: Stream) -> int:
    """Fill the first round with different items, drawn uniformly within the box."""
    rules, guard = parts_of(RULES, guarding.rules), parts_of(GUARD, guarding.guard)
    items, rows, judged = catalogue_of(rules).designs, as_rows(shown)[0], guard.head.judged
    begin_search(guarding, shown, rng)
    guard.head.judged = False  # an algorithm's state may follow from this round, but not verdicts
    guard.in_round[:] = 0
    for place, design in enumerate(each_row(rows)):
        found = place < rules.head.given
        for _ in range(_RANDOM_TRIES):
            if not found:
                copy_row(items[to_index(advance(rng), len(items))], design)
                found = _may_show(rules, guard, guarding.verdicts, design, int64(DISTINCT))
        if not found:  # so few are left that each is looked at, and kept with a fair chance
            seen = 0
            for item in each_row(items):
                if _may_show(rules, guard, guarding.verdicts, item, int64(DISTINCT)):
                    seen += 1
                    if not to_index(advance(rng), seen):
                        copy_row(item, design)
        claim(guard, guarding.verdicts, design, DISTINCT)
    guard.head.judged = judged
    return FINE


@helper
def _settle(guarding: Guarding, shown: Array, rng: Stream) -> int:
    rules, guard = parts_of(RULES, guarding.rules), parts_of(GUARD, guarding.guard)
    catalogue, rows, verdicts = catalogue_of(rules), as_rows(shown)[0], guarding.verdicts
    freshness, features, unsettled = guard.head.freshness, catalogue.head.features, 0
    guard.in_round[:] = 0
    for place, design in enumerate(
        each_row(rows)
    ):  # a design that is an item already stays that one
        item = catalogue.designs[design[features]]
        if not same_row(design, item) and guard.head.anchored:
            item = guard.anchor
        own = guard.exempt[place] and same_row(design, item)  # it has been held to the locks
        if same_row(design[:features], item[:features]) and (
            is_fresh(guard, verdicts, item, freshness)
            if own
            else _may_show(rules, guard, verdicts, item, freshness)
        ):
            copy_row(item, design)
            claim(guard, verdicts, design, freshness)
        else:
            guard.unsettled[unsettled], unsettled = place, unsettled + 1
    if unsettled:
        _measure_blocks(catalogue, guard, rows)
    for place in guard.unsettled[:unsettled]:
        found = _nearest_item(rules, guard, verdicts, place, freshness, rng)
        if found < 0 and freshness == UNSEEN:
            freshness = DISTINCT
            found = _nearest_item(rules, guard, verdicts, place, freshness, rng)
        if found < 0:
            return TOO_TIGHT
        copy_row(catalogue.designs[found], rows[place])
        claim(guard, verdicts, rows[place], freshness)
    return FINE if freshness == guard.head.freshness else RAN_OUT


@kernel
def guard_items(stage: int, guarding: Guarding, shown: Array, picks: Array, rng: Stream) -> int:
    """`guard_round` for a catalogue."""
    if stage == ADMIT_FIRST:
        return _admit_first(guarding, shown, rng)
    if stage == SETTLE:
        return _settle(guarding, shown, rng)
    return note_answer(stage, guarding, shown, picks, rng)
