"""The SGA (the comparative study, section 2.1).

A step overwrites `shown` with the next round.
"""

from typing import Any

from numba import int64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.compiler.jit import inline, short_kernel
from fastiea.kernels.compiler.layout import Layout, parts_of
from fastiea.kernels.designs.operators import cross_picks
from fastiea.kernels.designs.scales import adapted_spread, mutate_by_kind


def mutation_parts(genes: int) -> dict[str, Any]:
    """What the layouts of the SGA, the FPGA and CAPM share."""
    return {
        "mu": float,
        "ordered_mu": float,
        "spread": float,
        "kept": int,  # the old picks that opened the last round
        "ordered": int,  # how many of a chromosome's genes are scales
        "kinds": (int64, genes),
    }


SGA = Layout("SGA", mutation_parts)


@inline
def adapt(head: Any, shown: Array, picks: Array) -> None:
    """Fit the size of the steps to the latest answer."""
    if head.ordered:
        head.spread = adapted_spread(head.spread, picks[0], head.kept, len(shown))
        head.kept = len(picks)


@inline
def mutate_children(parts: Any, children: Array, alleles: Array, rng: Stream) -> None:
    """Unordered genes take another allele, and ordered ones a step."""
    rates = parts.head.mu, parts.head.ordered_mu, parts.head.spread
    mutate_by_kind(children, alleles, parts.kinds, parts.head.ordered, rates, rng)


@short_kernel
def sga_step(
    state: Array, alleles: Array, shown: Array, picks: Array, scores: Array, rng: Stream
) -> None:
    """Steps 5 and 6: the picks pass on unchanged, and the rest are their mutated crosses."""
    parts = parts_of(SGA, state)
    adapt(parts.head, shown, picks)
    cross_picks(shown, picks, shown, rng)
    mutate_children(parts, shown[len(picks) :], alleles, rng)
