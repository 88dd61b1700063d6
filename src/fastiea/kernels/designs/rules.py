"""What a space and a person allow: forbidden alleles, functions of the values, locks and limits.

A design is a flat row here. Functions are reached by their C addresses, so that one compiled
kernel serves an `@njit` rule and a plain one. Locks and the limits of `max_step` together make a
box: each position may take `widths` levels from `firsts` on, round the circle if there is one.
"""

from typing import Any, NamedTuple

from numba import float64, int64, types, uint64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.compiler.jit import helper, inline, kernel
from fastiea.kernels.compiler.layout import Layout, parts_of
from fastiea.kernels.compiler.scalars import call_c
from fastiea.kernels.compiler.simd import (
    LANES,
    at_most,
    load,
    load_first,
    maximum,
    minimum,
    round_down,
    splat,
    store,
    store_first,
    where,
)
from fastiea.kernels.compiler.views import each_row, flat_view, rows_view
from fastiea.kernels.designs.decoding import (
    decoding_parts,
    fill_values,
    has_conditions,
    holds,
    levels_at,
    mark_absent,
    snapped,
)
from fastiea.kernels.designs.kinds import the_short_way
from fastiea.kernels.designs.operators import copy_row, gene_at
from fastiea.kernels.random.elementary import as_floats, as_words
from fastiea.kernels.random.splitmix import STRIDE, advance, counters_at, mix, to_index, to_units

FREE = -1
"""In `locks`: the gene is not locked."""

RULES = Layout(
    "Rules",
    lambda chromosomes, genes, allowed, scaled, clauses, terms, runs: {
        "patient": int,  # the address of `int64 patient(tries)`: 1 to go on searching, 0, or -1
        "failed": int,  # the function that raised, from 1; `values` holds what it was given
        "locked": int,  # whether any position is
        "limited": int,  # whether any has a `max_step`
        "rounded": int,  # whether any is a logarithmic integer
        "free_genes": int,
        "given": int,  # the starting designs
        "catalogue": int,  # the address of its state, which the space keeps alive; or 0
        "catalogue_size": int,
        **decoding_parts(scaled, clauses, terms, runs),
        "functions": (int64, allowed),  # each `int64 rule(values)` gives 1, 0, or -1 if it raised
        "alleles": (int64, genes),
        "kinds": (int64, genes),
        "locks": (int64, chromosomes * genes),
        "free": (int64, chromosomes * genes),  # first, the positions that are not locked
        "values": (float64, chromosomes * genes + LANES),
        "metric": (float64, 3, chromosomes * genes + LANES),
        "counts": (float64, chromosomes * genes + LANES),
        "distinct": (float64, chromosomes * genes + LANES),  # values, which levels may share
        "reaches": (float64, chromosomes * genes + LANES),  # `max_step`, in values; or NaN
        "margins": (float64, chromosomes * genes + LANES),  # levels by which a limit is tightened
        "firsts": (float64, chromosomes * genes + LANES),
        "widths": (float64, chromosomes * genes + LANES),
    },
)


class Guidance(NamedTuple):
    """What an algorithm's `steer` is told."""

    shown: Array  # the designs of every round with a dislike that was answered since the last step
    verdicts: Array  # for each of those: 1 if it was picked, -1 if it was disliked, and else 0
    locks: Array  # (chromosomes, genes): an allele, or -1
    rules: Array  # opaque, for `is_allowed`


GUIDANCE = types.NamedTuple(
    (types.int64[:, :, ::1], types.int64[::1], types.int64[:, ::1], types.float64[::1]), Guidance
)


@inline
def forbidding(rules: Any, chromosome: Array) -> int:
    """The first forbidden combination that a chromosome holds, or -1."""
    for clause in range(rules.head.forbidden):
        if holds(rules, clause, chromosome):
            return clause
    return -1


@inline
def apply_locks(rules: Any, design: Array) -> None:
    """Give every locked gene its allele."""
    if rules.head.locked:
        impose(rules.locks, design)


@inline
def impose(locks: Array, design: Array) -> None:
    """`apply_locks`, given just the array of locks."""
    for at in range(len(design)):
        design[at] = design[at] if locks[at] == FREE else locks[at]


@inline
def gene_of(rules: Any, at: int) -> tuple[int, int]:
    """The allele count and the kind at a position."""
    gene = gene_at(uint64(at), rules.head.genes)
    return rules.alleles[gene], rules.kinds[gene]


@inline
def random_level(rules: Any, at: int, rng: Stream) -> int:
    """A uniformly random allele for one position, within the box."""
    level = int64(rules.firsts[at]) + to_index(advance(rng), int64(rules.widths[at]))
    return level - int64(rules.counts[at]) * (level >= rules.counts[at])


@helper
def place_box(rules: Any, anchor: Array, anchored: bool) -> None:
    """Put the box around `anchor`. A gene that does not apply there has no limit."""
    firsts, widths, values = rules.firsts, rules.widths, rules.values
    fill_values(rules, rows_view(anchor, 0, 1, len(anchor)), values)
    for at in range(0, len(anchor), LANES):
        count, reach, margin = (
            load(rules.counts, at),
            load(rules.reaches, at),
            load(rules.margins, at),
        )
        low, high = load(values, at) - reach, load(values, at) + reach
        limited = at_most(low, high) if anchored else at_most(count, splat(-1.0))  # NaN is not
        if rules.head.scaled:
            low, high = levels_at(rules.scales, at, low), levels_at(rules.scales, at, high)
        level = as_floats(load_first(anchor, at, min(LANES, len(anchor) - at)))
        low = maximum(minimum(0.0 - round_down(0.0 - (low + margin)), level), level - count)
        high = minimum(maximum(round_down(high - margin), level), level + count)
        ends = at_most(load(rules.metric[1], at), splat(0.0))
        low, high = (
            where(ends, maximum(low, 0.0), low),
            where(ends, minimum(high, count - 1.0), high),
        )
        store(firsts, at, where(limited, low - round_down(low / count) * count, splat(0.0)))
        store(widths, at, where(limited, minimum(high - low + 1.0, count), count))
    if rules.head.locked:
        for at, lock in enumerate(rules.locks):
            if lock != FREE:
                firsts[at], widths[at] = lock, 1.0


@inline
def _confined(rules: Any, at: int, levels: Any) -> Any:
    """The nearest levels within the box, for a vector of them."""
    half, period = (load(rules.widths, at) - 1.0) * 0.5, load(rules.metric[1], at)
    middle = load(rules.firsts, at) + half
    offset = the_short_way(levels - middle, period, load(rules.metric[2], at))
    levels = middle + maximum(minimum(offset, half), 0.0 - half)
    return where(at_most(period, levels), levels - period, levels)


@helper
def normalise(rules: Any, rows: Array, confined: bool, rng: Stream) -> None:
    """Give designs their one proper form: under the locks, and if `confined` within the box.

    Integers take the level that stands for them, and a gene that does not apply takes allele 0.
    """
    length, confined = rows.shape[1], confined and rules.head.limited
    if confined or rules.head.rounded:
        counters = counters_at(advance(rng), 0)
        for first in range(0, length, LANES):
            count = min(LANES, length - first)
            for at in range(first, rows.size, length):
                levels = as_floats(load_first(rows, at, count))
                if confined:
                    levels = _confined(rules, first, levels)
                if rules.head.rounded:
                    levels = snapped(rules.scales, first, levels, to_units(mix(counters)))
                    counters += STRIDE
                store_first(rows, at, count, as_words(levels))
    if rules.head.locked:
        for design in each_row(rows):
            impose(rules.locks, design)
    if has_conditions(rules):
        genes = flat_view(rows, 0, rows.size)
        mark_absent(rules, genes, genes, int64(0))


@inline
def make_proper(rules: Any, design: Array, rng: Stream) -> None:
    """`normalise` one design that already keeps to the locks, within the box."""
    if rules.head.limited | rules.head.rounded | has_conditions(rules):
        normalise(rules, rows_view(design, 0, 1, len(design)), True, rng)


@helper
def fill_absent(rules: Any, design: Array, donor: Array, rng: Stream) -> None:
    """Give each gene that does not apply an allele, for a child in which it comes to apply.

    That is the `donor`'s if it applies there, and otherwise a random one.
    """
    genes = rules.head.genes
    for first in range(0, len(design), genes):
        for clause in range(rules.head.forbidden, rules.head.clauses):
            at = first + rules.governed[clause]
            if not holds(rules, clause, flat_view(design, first, genes)):
                inherited = holds(rules, clause, flat_view(donor, first, genes))
                design[at] = donor[at] if inherited else random_level(rules, at, rng)


@inline
def inherit_absent(rules: Any, rows: Array, donor: Array) -> None:
    """Give every gene that does not apply the donor's allele, so that it makes no difference."""
    genes = flat_view(rows, 0, rows.size)
    mark_absent(rules, genes, genes, int64(-1))
    for design in each_row(rows):
        for at in range(len(design)):
            design[at] = donor[at] if design[at] < 0 else design[at]


@inline
def ask(rules: Any, address: int, argument: int, number: int) -> bool:
    """Call a rule or `patient`. Once one has raised, the answer is always no."""
    if rules.head.failed:
        return False
    answer = call_c(address, (argument,))
    rules.head.failed = number * (answer < 0)
    return answer > 0


@helper
def keeps_rules(rules: Any, design: Array) -> bool:
    """Whether a design passes `forbid` and `allowed`."""
    if rules.head.allowed and not rules.head.failed:
        fill_values(rules, rows_view(design, 0, 1, len(design)), rules.values)
    return keeps_rules_with(rules, design, rules.values)


@inline
def keeps_rules_with(rules: Any, design: Array, values: Array) -> bool:
    """`keeps_rules` for a design whose values are known, or not needed."""
    if rules.head.forbidden:
        for first in range(0, len(design), rules.head.genes):
            if forbidding(rules, flat_view(design, first, rules.head.genes)) >= 0:
                return False
    if rules.head.failed:
        return False
    for number, address in enumerate(rules.functions):
        if not ask(rules, address, int64(values.ctypes.data), number + 1):
            if rules.head.failed:
                copy_row(values, rules.values)
            return False
    return True


@helper
def in_box(rules: Any, design: Array) -> bool:
    """Whether every gene that applies keeps to its lock or its limit."""
    outside = flat_view(rules.values, 0, len(design))
    for at in range(len(design)):
        offset = design[at] - rules.firsts[at]
        outside[at] = (offset + rules.counts[at] if offset < 0 else offset) >= rules.widths[at]
    mark_absent(rules, design, outside, 0.0)
    total = 0.0
    for flag in outside:
        total += flag
    return not total


@kernel
def permits(state: Array, design: Array) -> bool:
    """Whether a design keeps to the rules, the locks and the limits."""
    rules = parts_of(RULES, state)
    return in_box(rules, design) and keeps_rules(rules, design)
