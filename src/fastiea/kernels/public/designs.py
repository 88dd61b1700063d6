"""The built-in algorithms' operators on a round of designs: (size, chromosomes, genes)."""

from numba import float64, int64

from fastiea._support.aliases import Array
from fastiea.kernels.bits.packing import first_out_of_range
from fastiea.kernels.compiler.jit import inline, kernel, short_kernel
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.compiler.views import flat_view
from fastiea.kernels.designs import operators, scales
from fastiea.kernels.designs.kinds import UNORDERED, is_scale
from fastiea.kernels.designs.rules import RULES, permits
from fastiea.kernels.public.arguments import (
    ALLELE,
    GENES,
    KIND,
    NO_SUCH_ROW,
    PICKS,
    Advice,
    Count,
    Designs,
    Generator,
    Integers,
    Matrix,
    Number,
    Numbers,
    OutDesigns,
    counts_fault,
    overlap_fault,
    rate_fault,
    refuse,
    rows_fault,
    shift_fault,
)


@inline
def _genes_fault(designs: Array, alleles: Array) -> int:
    return GENES * (not 0 < len(alleles) == designs.shape[2]) or counts_fault(alleles)


@short_kernel
def randomise_designs(designs: OutDesigns, alleles: Integers, rng: Generator) -> None:
    """Draw every gene uniformly."""
    refuse("randomise_designs", _genes_fault(designs, alleles) or overlap_fault(designs, alleles))
    operators.randomise_designs(designs, alleles, rng)


@short_kernel
def cross_picks(shown: Designs, picks: Integers, out: OutDesigns, rng: Generator) -> None:
    """Put the one or two picks first in `out`, then even crosses of them. `out` may be `shown`."""
    refuse(
        "cross_picks",
        PICKS * (not 1 <= len(picks) <= min(len(out), 2))
        or GENES * (shown.shape[1:] != out.shape[1:])
        or rows_fault(picks, len(shown))
        or shift_fault(shown, out),
    )
    operators.cross_picks(shown, picks, out, rng)


@short_kernel
def mutate_designs(designs: OutDesigns, alleles: Integers, mu: Number, rng: Generator) -> None:
    """Each gene becomes, with probability mu, one of its other alleles."""
    fault = _genes_fault(designs, alleles) or rate_fault(mu) or overlap_fault(designs, alleles)
    refuse("mutate_designs", fault)
    operators.mutate_unordered(designs, alleles, None, float64(mu), rng)


@short_kernel
def mutate_by_kind(
    designs: OutDesigns,
    alleles: Integers,
    kinds: Numbers,
    mu: Number,
    ordered_mu: Number,
    spread: Number,
    rng: Generator,
) -> None:
    """The SGA's mutation: unordered genes take another allele, and ordered ones a step."""
    refuse(
        "mutate_by_kind",
        _genes_fault(designs, alleles)
        or GENES * (len(kinds) != len(alleles))
        or rate_fault(mu)
        or rate_fault(ordered_mu)
        or rate_fault(spread)
        or overlap_fault(designs, alleles),
    )
    ordered = 0
    for kind in kinds:
        refuse("mutate_by_kind", KIND * (kind != UNORDERED and not is_scale(kind)))
        ordered += is_scale(kind)
    rates = float64(mu), float64(ordered_mu), float64(spread)
    scales.mutate_by_kind(designs, alleles, kinds, ordered, rates, rng)


@short_kernel
def adapted_spread(spread: Number, winner: Count, kept: Count, size: Count) -> float:
    """The next `spread`, after row `winner` of a round that began with `kept` old picks won."""
    refuse("adapted_spread", rate_fault(spread) or NO_SUCH_ROW * (not 0 <= winner < size))
    return scales.adapted_spread(float64(spread), int64(winner), int64(kept), int64(size))


@kernel
def is_allowed(guidance: Advice, design: Matrix) -> bool:
    """Whether one design, (chromosomes, genes), keeps to the rules and locks of `guidance`."""
    head = parts_of(RULES, guidance.rules).head
    refuse("is_allowed", GENES * (design.shape != (head.chromosomes, head.genes)))
    refuse(
        "is_allowed",
        ALLELE * (first_out_of_range(design, parts_of(RULES, guidance.rules).alleles) >= 0),
    )
    return permits(guidance.rules, flat_view(design, 0, design.size))
