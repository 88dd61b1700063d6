"""After any algorithm's step: replace what may not be shown by a near design that may.

That covers rules, locks, dislikes and repeats. `verdicts` is a hash table, (2, slots), from the
fingerprint of each design that a person has judged to its level below.
"""

import math
from typing import Any, NamedTuple

from numba import float64, int64, types, uint8, uint64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.compiler.jit import helper, inline, kernel, short_kernel
from fastiea.kernels.compiler.layout import Layout, parts_of
from fastiea.kernels.compiler.simd import LANES, any_set, load_first, store_first, where
from fastiea.kernels.compiler.views import flat_view
from fastiea.kernels.designs.fingerprints import fingerprint, slot_of
from fastiea.kernels.designs.operators import as_rows, copy_row, gene_at
from fastiea.kernels.designs.rules import (
    FREE,
    RULES,
    apply_locks,
    ask,
    forbidding,
    keeps_rules,
    keeps_rules_with,
)
from fastiea.kernels.designs.scales import UNORDERED, fill_values, onto_scale, step_length
from fastiea.kernels.random.splitmix import advance, other_allele, to_index

KEPT, REJECTED, DISLIKED = range(3)  # picked or added; shown and not picked; disliked

# How fresh a design must be. Each is given up once the space has run out of such designs.
UNSEEN, DISTINCT, ANY, IMPOSSIBLE = range(4)

_NEAR_TRIES, _FINE_TRIES, _HALVINGS = 64, 128, 6
_FAR_TRIES, _COUNTABLE = 4096, 2**16
FIRST_CLOCKED_TRY = 256
_FIRST_NUDGE = 0.02  # of an ordered gene's range; it doubles every eight tries

GUARD = Layout(
    "Guard",
    lambda length, size, slots: {
        "freshness": int,  # UNSEEN, or ANY if designs may repeat
        "judged": int,  # whether `verdicts` holds anything
        "anchored": int,
        "anchor": (int64, length),  # a good design to retreat toward, such as the latest pick
        "origin": (int64, length),
        "values": (float64, size, length),
        "unsettled": (int64, size),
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


@short_kernel
def record_verdicts(guarding: Guarding, designs: Array, levels: Array) -> None:
    """Give each design its level in turn, and leave its old one in `levels`."""
    guard, verdicts, (rows, _) = (
        parts_of(GUARD, guarding.guard),
        guarding.verdicts,
        as_rows(designs),
    )
    guard.head.judged = True
    for k in range(len(rows)):
        mark = fingerprint(rows[k], guard.multipliers)
        slot = slot_of(verdicts[0], mark)
        verdicts[0, slot], verdicts[1, slot], levels[k] = mark, levels[k], verdicts[1, slot]


@short_kernel
def move_verdicts(old: Array, new: Array) -> None:
    """Into a larger table."""
    for slot in range(old.shape[1]):
        if old[1, slot]:
            moved = slot_of(new[0], old[0, slot])
            new[0, moved], new[1, moved] = old[0, slot], old[1, slot]


@short_kernel
def record_answer(guarding: Guarding, shown: Array, picks: Array) -> None:
    """For a simulation: the first pick is the anchor, and what was not picked is rejected."""
    guard, (rows, _) = parts_of(GUARD, guarding.guard), as_rows(shown)
    copy_row(rows[picks[0]], guard.anchor)
    guard.head.anchored = True
    if guard.head.freshness == UNSEEN:
        for row in range(len(shown)):
            guard.unsettled[row] = REJECTED
        record_verdicts(guarding, shown, guard.unsettled)
        for pick in picks:
            guard.unsettled[0] = KEPT
            record_verdicts(guarding, shown[pick : pick + 1], guard.unsettled)


@short_kernel
def forget_answers(guarding: Guarding) -> None:
    """Before a simulation's next run."""
    head = parts_of(GUARD, guarding.guard).head
    head.judged = head.anchored = False
    for slot in range(guarding.verdicts.shape[1]):
        guarding.verdicts[0, slot] = guarding.verdicts[1, slot] = 0


@inline
def _claim(rules: Any, guard: Any, verdicts: Array, design: Array, freshness: int) -> bool:
    """Whether a design, whose locks are applied, may join the round; if so, it has."""
    return keeps_rules(rules, design) and _claim_fresh(guard, verdicts, design, freshness)


@inline
def _claim_fresh(guard: Any, verdicts: Array, design: Array, freshness: int) -> bool:
    """`_claim` for a design that keeps to the rules."""
    if freshness == ANY and not guard.head.judged:
        return True
    mark = fingerprint(design, guard.multipliers)
    slot, level = slot_of(guard.in_round, mark), verdicts[1, slot_of(verdicts[0], mark)]
    if level == DISLIKED or (freshness != ANY and guard.in_round[slot] != 0):
        return False
    if level == REJECTED and freshness == UNSEEN:
        return False
    guard.in_round[slot] = mark
    return True


@inline
def nudge(rules: Any, design: Array, at: int, spread: float, rng: Stream) -> None:
    """Change one gene, unless it is locked."""
    gene = gene_at(uint64(at), rules.head.genes)
    count, kind, word = rules.alleles[gene], rules.kinds[gene], advance(rng)
    if rules.locks[at] != FREE:
        return
    if kind == UNORDERED:
        design[at] = other_allele(word, design[at], count)
    else:
        design[at] = onto_scale(design[at] + step_length(word, count, spread), count, kind)


@inline
def _mend_forbidden(rules: Any, design: Array, spread: float, rng: Stream) -> bool:
    """Change a gene of each forbidden combination that is found, and say whether any was."""
    found, genes = False, rules.head.genes
    for first in range(0, len(design) if rules.head.forbidden else 0, genes):
        for _ in range(_HALVINGS):
            which = forbidding(rules, flat_view(design, first, genes))
            if which < 0:
                break
            start, found = rules.starts[which], True
            term = start + to_index(advance(rng), rules.starts[which + 1] - start)
            nudge(rules, design, first + rules.combinations[term, 0], spread, rng)
    return found


@inline
def _retreat(design: Array, anchor: Array, rng: Stream) -> bool:
    """Take each gene from `anchor` by a fair coin, and say whether any still differs."""
    differs, coins = False, uint64(0)
    for at in range(0, len(design), LANES):
        coins = coins >> uint64(LANES) if at & 63 else advance(rng)
        count = min(LANES, len(design) - at)
        safe = load_first(anchor, at, count)
        genes = where(uint8(coins), safe, load_first(design, at, count))
        store_first(design, at, count, genes)
        differs |= any_set(genes ^ safe)
    return differs


@inline
def _find_near(
    rules: Any, guard: Any, verdicts: Array, design: Array, freshness: int, rng: Stream
) -> bool:
    """Retreat toward the anchor by halves; on getting there, start again with genes changed."""
    copy_row(design, guard.origin)
    halvings = _HALVINGS
    for tries in range(_NEAR_TRIES):
        spread = min(_FIRST_NUDGE * (1 << tries // 8), 0.5)
        if tries or not _mend_forbidden(rules, design, spread, rng):
            halvings -= 1
            if not (guard.head.anchored and halvings and _retreat(design, guard.anchor, rng)):
                # Late tries start from the anchor, around which a tight rule leaves the most room.
                late = guard.head.anchored and tries >= _NEAR_TRIES // 2
                copy_row(guard.anchor if late else guard.origin, design)
                for _ in range(1 + to_index(advance(rng), 1 + tries // 16)):
                    nudge(rules, design, to_index(advance(rng), len(design)), spread, rng)
                halvings = 1 if late else _HALVINGS
            _mend_forbidden(rules, design, spread, rng)
        if _claim(rules, guard, verdicts, design, freshness):
            return True
    for tries in range(_FINE_TRIES if guard.head.anchored else 0):  # the room may be very small
        copy_row(guard.anchor, design)
        nudge(
            rules,
            design,
            to_index(advance(rng), len(design)),
            _FIRST_NUDGE / (1 << tries // 8),
            rng,
        )
        if _claim(rules, guard, verdicts, design, freshness):
            return True
    return False


@inline
def _patient(rules: Any, tries: int) -> bool:
    """Whether to go on. The clock is asked only each time that the tries have doubled."""
    return (
        tries < FIRST_CLOCKED_TRY
        or tries & (tries - 1) != 0
        or ask(rules, rules.head.patient, tries)
    )


@inline
def _free_designs(rules: Any) -> float:
    count = 1.0
    for at in range(len(rules.locks)):
        count *= rules.alleles[at % rules.head.genes] if rules.locks[at] == FREE else 1
    return count


@inline
def _count_on(rules: Any, design: Array) -> None:
    """Go to the next design, like an odometer whose locked wheels are left out."""
    for at in range(len(design)):
        if rules.locks[at] == FREE:
            design[at] = (design[at] + 1) % rules.alleles[at % rules.head.genes]
            if design[at]:
                return


@helper
def _find_anywhere(
    guarding: Guarding, design: Array, freshness: int, last_resort: bool, rng: Stream
) -> bool:
    """Draw uniformly among the designs that may be shown. In a small space, a no is certain.

    Only a `last_resort` goes by the clock, so that time can decide an error, but never a sample.
    """
    rules, guard = parts_of(RULES, guarding.rules), parts_of(GUARD, guarding.guard)
    genes, tries, first, designs = rules.head.genes, 0, 0, math.inf
    most = math.inf if last_resort else _FAR_TRIES
    while tries < min(8 * designs, most) + len(design):
        # A forbidden chromosome is drawn again alone, since the rest do not depend on it.
        for gene in range(genes):
            lock, drawn = rules.locks[first + gene], to_index(advance(rng), rules.alleles[gene])
            design[first + gene] = drawn if lock == FREE else lock
        if forbidding(rules, flat_view(design, first, genes)) < 0:
            first += genes
            if first < len(design):
                continue
            if _claim(rules, guard, guarding.verdicts, design, freshness):
                return True
            first = 0
        tries += 1
        designs = _free_designs(rules) if tries == 16 else designs
        if rules.head.failed or (last_resort and not _patient(rules, tries)):
            return False
    if designs > _COUNTABLE and not last_resort:
        return False
    apply_locks(rules, design)
    for _ in range(int64(designs)):
        if _claim(rules, guard, guarding.verdicts, design, freshness):
            return True
        _count_on(rules, design)
    return False


@kernel
def draw_allowed(guarding: Guarding, shown: Array, given: int, rng: Stream) -> bool:
    """Make the rows after the `given` ones uniform over the rules and locks; False if it cannot.

    With given rows to start from, it leaves the designs that it cannot find to `settle`.
    """
    rules, head = parts_of(RULES, guarding.rules), parts_of(GUARD, guarding.guard).head
    (rows, _), judged, found = as_rows(shown), head.judged, True
    head.judged = False  # the algorithm's state may follow from this round, but not from verdicts
    for row in range(len(rows)):
        apply_locks(rules, rows[row])
        if row >= given and found and not keeps_rules(rules, rows[row]):
            found = _find_anywhere(guarding, rows[row], int64(ANY), given == 0, rng)
    head.judged = judged
    return (found or given > 0) and not rules.head.failed


@inline
def _replace(guarding: Guarding, design: Array, freshness: int, near: bool, rng: Stream) -> bool:
    rules, guard = parts_of(RULES, guarding.rules), parts_of(GUARD, guarding.guard)
    if near and _find_near(rules, guard, guarding.verdicts, design, freshness, rng):
        return True
    if near and guard.head.anchored:
        copy_row(guard.anchor, design)
        if _claim(rules, guard, guarding.verdicts, design, freshness):
            return True
    return _find_anywhere(guarding, design, freshness, freshness == ANY, rng)


@kernel
def settle(guarding: Guarding, shown: Array, near: bool, rng: Stream) -> int:
    """Make every design of a round fit to show, and return the freshness that they all have.

    A replacement is `near` its design, or else uniform.
    """
    rules, guard = parts_of(RULES, guarding.rules), parts_of(GUARD, guarding.guard)
    (rows, _), freshness, unsettled = as_rows(shown), guard.head.freshness, 0
    for slot in range(len(guard.in_round) if freshness != ANY or guard.head.judged else 0):
        guard.in_round[slot] = 0
    apply_locks(rules, guard.anchor)
    for row in range(len(rows)):
        apply_locks(rules, rows[row])
    if rules.head.allowed:
        fill_values(rules.scales, rows, guard.values)
    for row in range(len(rows)):
        guard.unsettled[unsettled], design = row, rows[row]
        fit = keeps_rules_with(rules, design, guard.values[row])
        unsettled += not (fit and _claim_fresh(guard, guarding.verdicts, design, freshness))
    for k in range(unsettled):
        row = guard.unsettled[k]
        if not guard.head.anchored and row:  # row 0 is settled by now
            copy_row(rows[0], guard.anchor)
            guard.head.anchored = True
        while not _replace(guarding, rows[row], freshness, near, rng):
            freshness += 1
            if freshness == IMPOSSIBLE or rules.head.failed:
                return IMPOSSIBLE
    return freshness
