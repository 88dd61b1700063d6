"""The guard, which keeps any algorithm's rounds to the rules, locks, dislikes and repeats."""

from typing import Any

from numba import int64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.bits.hashing import same_row
from fastiea.kernels.compiler.jit import helper, inline, kernel, short_kernel
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.compiler.views import flat_view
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
    find_anywhere,
    find_earlier,
    find_near,
    free_designs,
    tied_gene,
)
from fastiea.kernels.designs.rules import RULES, apply_locks, keeps_rules, keeps_rules_with
from fastiea.kernels.designs.scales import fill_values

# The stages of a round at which the guard acts.
ADMIT_FIRST, RECORD, BEFORE_STEP, SETTLE = range(4)

# The outcomes. From TOO_TIGHT on, the round cannot be shown.
FINE = 0
RAN_OUT = 1  # a search without repeats has had to repeat a design
CRAMPED = 2  # a large space has had to, since its rules leave so little room
TOO_TIGHT = 3  # they leave no choice at all
NO_DESIGN = 4  # none is left, or a rule has raised


@inline
def _remember(guard: Any, shown: Array, rows: int, anchor: int) -> None:
    designs, length = as_rows(shown)
    copy_row(flat_view(shown, 0, rows * length), flat_view(guard.earlier, 0, rows * length))
    copy_row(designs[anchor], guard.anchor)
    guard.head.remembered, guard.head.anchored = rows, rows > 0


@helper
def _admit_first(guarding: Guarding, shown: Array, rng: Stream) -> int:
    """Make the first round's random designs uniform over the rules and locks.

    With starting designs to go on from, it leaves those that it cannot find to be settled.
    """
    rules, guard = parts_of(RULES, guarding.rules), parts_of(GUARD, guarding.guard)
    rows, given, judged = as_rows(shown)[0], guard.head.given, guard.head.judged
    _remember(guard, shown, given, 0)
    guard.head.judged = False  # an algorithm's state may follow from this round, but not verdicts
    found = True
    for row in range(len(rows)):
        apply_locks(rules, rows[row])
        if row >= given and found and not keeps_rules(rules, rows[row]):
            found = find_anywhere(rules, guard, guarding.verdicts, rows[row], int64(ANY), rng)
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
def _list_unfit(rules: Any, guard: Any, verdicts: Array, rows: Array) -> int:
    """Let the designs that may be shown join the round. List the others, and count them."""
    for slot in range(len(guard.in_round)):
        guard.in_round[slot] = 0
    for row in range(len(rows)):
        apply_locks(rules, rows[row])
    if rules.head.allowed:
        fill_values(rules.scales, rows, guard.values)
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
    if (reused or freshness != guard.head.freshness) and free_designs(rules) > COUNTABLE:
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
    unfit = _list_unfit(rules, guard, verdicts, rows)
    tied = tied_gene(rules, guard.anchor, rng) if unfit and near and rules.head.allowed else -1
    for k in range(unfit):
        place = guard.unsettled[k]
        design = rows[place]
        copy_row(design, guard.proposal)
        while freshness <= ANY and not rules.head.failed:
            as_it_is = ANY if freshness == VARIED else freshness
            if freshness != guard.head.freshness:  # it may be fresh enough now
                copy_row(guard.proposal, design)
                if keeps_rules(rules, design) and claim(guard, verdicts, design, as_it_is):
                    break
            if not reused:  # or else these searches have failed before
                if near and find_near(rules, guard, verdicts, design, freshness, tied, rng):
                    break
                if find_anywhere(rules, guard, verdicts, design, freshness, rng):
                    break
            if find_earlier(rules, guard, verdicts, design, as_it_is, place):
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
    if stage == RECORD:
        _record(guarding, shown, picks)
    else:
        _remember(parts_of(GUARD, guarding.guard), shown, len(shown), picks[0])
    return FINE


@short_kernel
def unguarded(stage: int, guarding: Guarding, shown: Array, picks: Array, rng: Stream) -> int:
    """Stands in for `guard_round` in a search that needs none, which then compiles none."""
    return FINE
