"""Finding a design that may be shown, when a rule is a black box that only says yes or no.

Each `find_` function overwrites a flat design, and returns whether it has joined the round.
"""

import math
from typing import Any

from numba import int64, uint8, uint64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.compiler.jit import helper, inline
from fastiea.kernels.compiler.simd import LANES, any_set, load_first, store_first, where
from fastiea.kernels.compiler.views import flat_view
from fastiea.kernels.designs.decoding import has_conditions
from fastiea.kernels.designs.freshness import ANY, claim
from fastiea.kernels.designs.kinds import ORDERED, is_scale, levels_to, stepped
from fastiea.kernels.designs.operators import copy_row
from fastiea.kernels.designs.rules import (
    FREE,
    apply_locks,
    ask,
    fill_absent,
    forbidding,
    gene_of,
    keeps_rules,
    make_proper,
    random_level,
)
from fastiea.kernels.random.splitmix import advance, to_index

COUNTABLE = 2**16
"""A space of so many designs is searched in full, so that it is known when it is used up."""

FIRST_CLOCKED_TRY = 256
_TIED_SLIDES, _NEAR_TRIES, _SLIDES, _FAR_TRIES = 8, 64, 48, 4096
_HALVINGS = 6
_FIRST_SPREAD = 0.02  # it doubles every eight tries


@helper
def admit(
    rules: Any, guard: Any, verdicts: Array, design: Array, freshness: int, rng: Stream
) -> bool:
    """Put a design that keeps to the locks in proper form, and let it join the round if it may."""
    make_proper(rules, design, rng)
    return keeps_rules(rules, design) and claim(guard, verdicts, design, freshness)


@inline
def nudge(rules: Any, design: Array, at: int, spread: float, rng: Stream) -> None:
    """Change one gene, unless it is locked."""
    count, kind = gene_of(rules, at)
    if rules.locks[at] == FREE:
        design[at] = stepped(advance(rng), design[at], count, kind, spread)


@inline
def _free_position(rules: Any, rng: Stream) -> int:
    return rules.free[uint64(to_index(advance(rng), rules.head.free_genes))]


@helper
def _mend_forbidden(rules: Any, design: Array, spread: float, rng: Stream) -> bool:
    """Change a gene of each forbidden combination that is found, and say whether any was."""
    found = False
    for first in range(0, len(design), rules.head.genes):
        for _ in range(_HALVINGS):
            which = forbidding(rules, flat_view(design, first, rules.head.genes))
            if which < 0:
                break
            found, start = True, rules.clause_starts[which]
            term = start + to_index(advance(rng), rules.clause_starts[which + 1] - start)
            nudge(rules, design, first + rules.term_table[term, 0], spread, rng)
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


@helper
def _scan(rules: Any, design: Array, at: int, guess: int, reach: int) -> bool:
    """Try the alleles of one gene outward from `guess`, ever more sparsely, until one passes."""
    count, kind = gene_of(rules, at)
    offset = 0
    while abs(offset) <= min(reach, count):
        design[at] = guess + offset if kind == ORDERED else (guess + offset) % count
        if 0 <= design[at] < count and keeps_rules(rules, design):
            return True
        offset = -offset if offset > 0 else 1 - offset - offset // 16
    return False


@helper
def _slide(rules: Any, design: Array, lead: int, goal: int, spread: float, rng: Stream) -> None:
    """Move a gene of an allowed design toward `goal`, and make up for that in another gene.

    The first move is so short that a scan can find what makes up for it. Then it is doubled, with
    the last result as the next guess, until the goal is reached or the scan fails.
    """
    follower = _free_position(rules, rng)
    count, kind = gene_of(rules, lead)
    start, base = design[lead], design[follower]
    if goal == start:
        goal = int64(stepped(advance(rng), start, count, kind, spread))
    distance = int64(levels_to(goal, start, count, kind))
    stride = 1 + to_index(advance(rng), 8) if is_scale(kind) else count
    moved = shift = 0
    while moved != distance and lead != follower:
        further = max(-stride, min(distance, stride))
        design[lead] = (start + further) % count
        guess = base + (int64(shift * (further / moved)) if moved else 0)
        if not _scan(rules, design, follower, guess, 64 * stride):
            break
        moved, shift, stride = further, design[follower] - base, 2 * stride
    design[lead], design[follower] = (start + moved) % count, base + shift
    if lead == follower:  # alone, it takes a step of any size down to one level
        nudge(rules, design, lead, spread / (1 << to_index(advance(rng), 20)), rng)


@helper
def tied_gene(rules: Any, anchor: Array, rng: Stream) -> int:
    """A random scale, if it can move neither up nor down alone, as in an equation; or else -1."""
    at = _free_position(rules, rng)
    count, kind = gene_of(rules, at)
    level, tied = anchor[at], is_scale(kind)
    for step in (-1 - count // 16, 1 + count // 16):
        anchor[at] = min(max(level + step, 0), count - 1)
        if tied and anchor[at] != level:
            tied = not keeps_rules(rules, anchor)
    anchor[at] = level
    return at if tied else -1


@inline
def find_near(
    rules: Any, guard: Any, verdicts: Array, design: Array, freshness: int, tied: int, rng: Stream
) -> bool:
    """Retreat toward the anchor by halves; on getting there, start again with genes changed.

    Retreating never moves the genes of an equation. So the anchor slides along it instead: first,
    half of the time, if a `tied` gene is known; and otherwise once retreating has failed.
    """
    halvings, forbids = _HALVINGS, rules.head.forbidden > 0
    first = -_TIED_SLIDES if tied >= 0 and advance(rng) & uint64(1) else 0
    for tries in range(first, _NEAR_TRIES + _SLIDES):
        spread = min(_FIRST_SPREAD * (1 << tries % _NEAR_TRIES // 8), 0.5)
        if has_conditions(rules):
            fill_absent(rules, design, guard.anchor, rng)
        if not 0 <= tries < _NEAR_TRIES:
            if tries <= _NEAR_TRIES:  # later slides go on from the last, to leave used ground
                copy_row(guard.anchor, design)
            lead = tied if tries < 0 else _free_position(rules, rng)
            _slide(rules, design, lead, guard.proposal[lead], spread, rng)
        elif tries or not (forbids and _mend_forbidden(rules, design, spread, rng)):
            halvings -= 1
            if not (halvings and _retreat(design, guard.anchor, rng)):
                # Late tries start from the anchor, around which a tight rule leaves the most room.
                late = tries >= _NEAR_TRIES // 2
                copy_row(guard.anchor if late else guard.proposal, design)
                for _ in range(1 + to_index(advance(rng), 1 + tries // 16)):
                    nudge(rules, design, _free_position(rules, rng), spread, rng)
                halvings = 1 if late else _HALVINGS
            if forbids:
                _mend_forbidden(rules, design, spread, rng)
        if admit(rules, guard, verdicts, design, freshness, rng):
            return True
    return False


@inline
def find_earlier(
    rules: Any, guard: Any, verdicts: Array, design: Array, freshness: int, place: int, rng: Stream
) -> bool:
    """Show a design of the last round again: if possible, the one that stood in this place."""
    for k in range(guard.head.remembered):
        copy_row(guard.earlier[(place + k) % guard.head.remembered], design)
        apply_locks(rules, design)
        if admit(rules, guard, verdicts, design, freshness, rng):
            return True
    return False


@helper
def free_designs(rules: Any, most: Array) -> float:
    """The number of designs in the box, allowed or not, with at `most` so many of each gene."""
    designs = 1.0
    for at in range(len(rules.locks)):
        designs *= min(rules.widths[at], most[at])
    return designs


@inline
def _write_design(rules: Any, number: int, design: Array) -> None:
    """The design of the box that has this number."""
    for at in range(len(design)):
        number, offset = divmod(number, int64(rules.widths[at]))
        design[at] = (int64(rules.firsts[at]) + offset) % int64(rules.counts[at])


@helper
def find_anywhere(
    rules: Any, guard: Any, verdicts: Array, design: Array, freshness: int, rng: Stream
) -> bool:
    """Draw uniformly among the designs that may be shown. In a countable space, a no is certain.

    Only with nothing to fall back on does it go by the clock, so that time can decide an error,
    but never a sample.
    """
    genes, designs = rules.head.genes, free_designs(rules, rules.counts)
    last_resort = freshness == ANY and not guard.head.remembered
    most_tries = min(8 * designs, math.inf if last_resort else _FAR_TRIES) + len(design)
    tries = first = 0
    while tries < most_tries:
        # A forbidden chromosome is drawn again alone, since the rest do not depend on it.
        for at in range(first, first + genes):
            design[at] = random_level(rules, at, rng)
        if forbidding(rules, flat_view(design, first, genes)) < 0:
            first += genes
            if first < len(design):
                continue
            if admit(rules, guard, verdicts, design, freshness, rng):
                return True
            first = 0
        tries += 1
        # The clock is asked only each time that the tries have doubled.
        clocked = last_resort and tries >= FIRST_CLOCKED_TRY and tries & (tries - 1) == 0
        if rules.head.failed or (clocked and not ask(rules, rules.head.patient, tries, -1)):
            return False
    if designs > COUNTABLE and not last_resort:
        return False
    start = to_index(advance(rng), int64(designs))
    for number in range(int64(designs)):
        _write_design(rules, start + number, design)
        if admit(rules, guard, verdicts, design, freshness, rng):
            return True
    return False
