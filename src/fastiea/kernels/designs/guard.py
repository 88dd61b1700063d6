"""The guard, which keeps any algorithm's rounds to the rules, locks, dislikes and repeats."""

from typing import Any

import numpy as np
from numba import int64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.bits.hashing import same_row
from fastiea.kernels.compiler.jit import helper, inline, kernel, short_kernel
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.compiler.views import each_row, flat_view, stack_array
from fastiea.kernels.designs.decoding import fill_values, has_conditions
from fastiea.kernels.designs.freshness import (
    ANY,
    GUARD,
    KEPT,
    REJECTED,
    UNSEEN,
    VARIED,
    Guarding,
    claim,
    set_verdict,
)
from fastiea.kernels.designs.operators import as_rows, copy_row
from fastiea.kernels.designs.replacing import (
    COUNTABLE,
    admit,
    find_anywhere,
    find_earlier,
    find_near,
    free_designs,
    tied_gene,
)
from fastiea.kernels.designs.rules import (
    RULES,
    apply_locks,
    fill_absent,
    inherit_absent,
    keeps_rules,
    keeps_rules_with,
    normalise,
    place_box,
)

# The stages of a round at which the guard acts.
ADMIT_FIRST, RECORD, BEFORE_STEP, SETTLE = range(4)

# The outcomes. From TOO_TIGHT on, the round cannot be shown.
FINE = 0
RAN_OUT = 1  # a search without repeats has had to repeat a design
CRAMPED = 2  # a large space has had to, since its rules leave so little room
TOO_TIGHT = 3  # they leave no choice at all
NO_DESIGN = 4  # none is left, or a rule has raised


@helper
def _remember(guarding: Guarding, shown: Array, rows: int, picks: Array, rng: Stream) -> None:
    """Note the round that was answered, or the starting designs, and move the anchor and box.

    Without `picks` the anchor stays where it is.
    """
    rules, guard = parts_of(RULES, guarding.rules), parts_of(GUARD, guarding.guard)
    designs, length = as_rows(shown)
    guard.head.remembered = rows
    guard.exempt[:] = False
    if len(picks):
        copy_row(designs[picks[0]], guard.anchor)
        guard.head.anchored = True
    if rules.head.limited:  # first, so that no draw depends on where an earlier box lay
        place_box(rules, guard.anchor, guard.head.anchored != 0)
    if has_conditions(rules) and guard.head.anchored:
        fill_absent(rules, guard.anchor, designs[picks[-1]] if len(picks) else guard.anchor, rng)
        inherit_absent(rules, designs[:rows], guard.anchor)
    copy_row(flat_view(shown, 0, rows * length), flat_view(guard.earlier, 0, rows * length))


@inline
def begin_search(guarding: Guarding, shown: Array, rng: Stream) -> None:
    """Take the starting designs as the last round, and the first of them as the anchor."""
    guard, first = parts_of(GUARD, guarding.guard), stack_array(1, np.int64)
    given = parts_of(RULES, guarding.rules).head.given
    first[0], guard.head.anchored = 0, False
    _remember(guarding, shown, given, flat_view(first, 0, min(given, 1)), rng)
    for place in range(given):
        guard.exempt[place] = True


@helper
def _admit_first(guarding: Guarding, shown: Array, rng: Stream) -> int:
    """Make the first round's random designs uniform over the rules and the box.

    With starting designs to go on from, it leaves those that it cannot find to be settled.
    """
    rules, guard = parts_of(RULES, guarding.rules), parts_of(GUARD, guarding.guard)
    rows, given, judged = as_rows(shown)[0], rules.head.given, guard.head.judged
    begin_search(guarding, shown, rng)
    guard.head.judged = False  # an algorithm's state may follow from this round, but not verdicts
    found = True
    for place, design in enumerate(each_row(rows)):
        apply_locks(rules, design)
        if place >= given and found and (rules.head.limited or not keeps_rules(rules, design)):
            found = find_anywhere(rules, guard, guarding.verdicts, design, int64(ANY), rng)
    guard.head.judged = judged
    return FINE if (found or given) and not rules.head.failed else NO_DESIGN


@inline
def _record(guarding: Guarding, shown: Array, picks: Array) -> None:
    """Keep the picks; and in a search without repeats, reject the rest of their round."""
    guard, rows = parts_of(GUARD, guarding.guard), as_rows(shown)[0]
    if guard.head.freshness == UNSEEN:
        for place in range(len(rows)):
            set_verdict(guard, guarding.verdicts, rows[place], int64(REJECTED))
    if guard.head.judged:
        for place in picks:
            set_verdict(guard, guarding.verdicts, rows[place], int64(KEPT))


@inline
def note_answer(stage: int, guarding: Guarding, shown: Array, picks: Array, rng: Stream) -> int:
    """The stages RECORD and BEFORE_STEP, which are the same for every kind of space."""
    if stage == RECORD:
        _record(guarding, shown, picks)
    else:
        _remember(guarding, shown, len(shown), picks, rng)
    return FINE


@inline
def _list_unfit(rules: Any, guard: Any, verdicts: Array, rows: Array, rng: Stream) -> int:
    """Let the designs that may be shown join the round. List the others, and count them."""
    for slot in range(len(guard.in_round)):
        guard.in_round[slot] = 0
    first = 0
    for row in range(1, len(rows) + 1):  # in stretches that are all exempt, or all not
        if row == len(rows) or guard.exempt[row] != guard.exempt[first]:
            normalise(rules, rows[first:row], not guard.exempt[first], rng)
            first = row
    if rules.head.allowed:
        fill_values(rules, rows, guard.values)
    freshness = ANY if guard.head.freshness == VARIED else guard.head.freshness  # picks may stay
    unfit = 0
    for row in range(len(rows)):
        guard.unsettled[unfit] = row
        allowed = keeps_rules_with(rules, rows[row], guard.values[row])
        unfit += not (allowed and claim(guard, verdicts, rows[row], freshness))
    return unfit


@inline
def _outcome(rules: Any, guard: Any, rows: Array, freshness: int, reused: bool) -> int:
    """What to say of a round that is full, or for which even `freshness` was too much to ask."""
    ran_out = guard.head.freshness == UNSEEN and freshness != UNSEEN
    if rules.head.failed:
        return NO_DESIGN
    if (reused or freshness != guard.head.freshness) and free_designs(
        rules, rules.distinct
    ) > COUNTABLE:
        if freshness <= ANY:
            for row in range(len(rows)):
                if len(rows) == 1 or not same_row(rows[row], rows[0]):
                    return RAN_OUT if ran_out else CRAMPED
        return TOO_TIGHT
    return NO_DESIGN if freshness > ANY else RAN_OUT if ran_out else FINE


@helper
def _settle(guarding: Guarding, shown: Array, rng: Stream) -> int:
    """Replace each design that may not be shown: by a near one, or without an anchor by any."""
    rules, guard = parts_of(RULES, guarding.rules), parts_of(GUARD, guarding.guard)
    rows, verdicts = as_rows(shown)[0], guarding.verdicts
    freshness, reused = guard.head.freshness, False
    near = guard.head.anchored and rules.head.free_genes
    apply_locks(rules, guard.anchor)
    unfit = _list_unfit(rules, guard, verdicts, rows, rng)
    tied = tied_gene(rules, guard.anchor, rng) if unfit and near and rules.head.allowed else -1
    for k in range(unfit):
        place = guard.unsettled[k]
        design = rows[place]
        if near and has_conditions(rules):
            fill_absent(rules, design, guard.anchor, rng)
        copy_row(design, guard.proposal)
        while freshness <= ANY and not rules.head.failed:
            as_it_is = ANY if freshness == VARIED else freshness
            if freshness != guard.head.freshness:  # it may be fresh enough now
                copy_row(guard.proposal, design)
                if admit(rules, guard, verdicts, design, as_it_is, rng):
                    break
            if not reused:  # or else these searches have failed before
                if near and find_near(rules, guard, verdicts, design, freshness, tied, rng):
                    break
                if find_anywhere(rules, guard, verdicts, design, freshness, rng):
                    break
            if find_earlier(rules, guard, verdicts, design, as_it_is, place, rng):
                reused = True
                break
            freshness += 1
    return _outcome(rules, guard, rows, freshness, reused)


@kernel
def guard_round(stage: int, guarding: Guarding, shown: Array, picks: Array, rng: Stream) -> int:
    """Act at one stage of a round, and give the outcome."""
    if stage == ADMIT_FIRST:
        return _admit_first(guarding, shown, rng)
    if stage == SETTLE:
        return _settle(guarding, shown, rng)
    return note_answer(stage, guarding, shown, picks, rng)


@short_kernel
def unguarded(stage: int, guarding: Guarding, shown: Array, picks: Array, rng: Stream) -> int:
    """Stands in for `guard_round` in a search that needs none, which then compiles none."""
    return FINE
