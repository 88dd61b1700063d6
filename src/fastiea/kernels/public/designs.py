"""The built-in algorithms' operators on a round of designs: (size, chromosomes, genes)."""

from numba import float64

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.jit import inline, short_kernel
from fastiea.kernels.designs import operators
from fastiea.kernels.public.arguments import (
    GENES,
    PICKS,
    Designs,
    Generator,
    Integers,
    Number,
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
    operators.mutate_designs(designs, alleles, float64(mu), rng)
