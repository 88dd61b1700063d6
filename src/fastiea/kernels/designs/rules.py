"""What a space and a person allow: forbidden alleles, a function of the values, and locks.

A design is a flat row here. Functions are reached by their C addresses, so that one compiled
kernel serves an `@njit` rule and a plain one.
"""

from typing import Any, NamedTuple

from numba import float64, int64, types, uint64

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.jit import inline, kernel
from fastiea.kernels.compiler.layout import Layout, parts_of
from fastiea.kernels.compiler.scalars import call_c
from fastiea.kernels.compiler.views import flat_view, rows_view
from fastiea.kernels.designs.operators import copy_row, gene_at
from fastiea.kernels.designs.scales import SCALE_ROWS, fill_values

FREE = -1
"""In `locks`: the gene is not locked."""

RULES = Layout(
    "Rules",
    lambda chromosomes, genes, forbidden, terms, scaled: {
        "allowed": int,  # `int64 allowed(values)` gives 1, 0, or -1 if it raised; or no address
        "patient": int,  # `int64 patient(tries)` gives 1 to go on searching, 0, or -1
        "failed": int,  # one of those raised, and `values` holds what the rule was given
        "locked": int,  # whether any position is
        "free_genes": int,
        "alleles": (int64, genes),
        "kinds": (int64, genes),
        "locks": (int64, chromosomes * genes),
        "free": (int64, chromosomes * genes),  # first, the positions that are not locked
        "starts": (int64, forbidden + 1),  # of each forbidden combination's terms
        "combinations": (int64, terms, 2),  # a gene and an allele
        "scales": (float64, SCALE_ROWS, scaled),
        "values": (float64, chromosomes * genes),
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
    for which in range(rules.head.forbidden):
        held = True
        for term in range(rules.starts[which], rules.starts[which + 1]):
            gene, allele = rules.combinations[uint64(term), 0], rules.combinations[uint64(term), 1]
            held &= chromosome[uint64(gene)] == allele
        if held:
            return which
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
def ask(rules: Any, address: int, argument: int) -> bool:
    """Call `allowed` or `patient`. Once either has raised, the answer is always no."""
    if rules.head.failed:
        return False
    answer = call_c(address, (argument,))
    rules.head.failed = answer < 0
    return answer > 0


@inline
def keeps_rules(rules: Any, design: Array) -> bool:
    """Whether a design passes `forbid` and `allowed`."""
    if rules.head.allowed and not rules.head.failed:
        fill_values(rules.scales, rows_view(design, 0, 1, len(design)), rules.values)
    return keeps_rules_with(rules, design, rules.values)


@inline
def keeps_rules_with(rules: Any, design: Array, values: Array) -> bool:
    """`keeps_rules` for a design whose values are known, or not needed."""
    if rules.head.forbidden:
        for first in range(0, len(design), rules.head.genes):
            if forbidding(rules, flat_view(design, first, rules.head.genes)) >= 0:
                return False
    if not rules.head.allowed or rules.head.failed:
        return not rules.head.failed
    answer = ask(rules, rules.head.allowed, int64(values.ctypes.data))
    if rules.head.failed:
        copy_row(values, rules.values)
    return answer


@kernel
def permits(state: Array, design: Array) -> bool:
    """Whether a design keeps to the rules and the locks."""
    rules = parts_of(RULES, state)
    for at in range(len(design)):
        if rules.locks[at] != FREE and rules.locks[at] != design[at]:
            return False
    return keeps_rules(rules, design)
