"""The clone remover (the comparative study, section 2.3): it changes designs until all differ.

Its caller says how, with a `propose` function as in `operators.mutate_by`.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import int64, uint64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.bits.hashing import slots_for
from fastiea.kernels.compiler.jit import inline
from fastiea.kernels.compiler.layout import Layout, parts_of
from fastiea.kernels.compiler.scalars import unpredictable
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.compiler.views import flat_view, stack_array
from fastiea.kernels.designs.fingerprints import fingerprint, new_multipliers, slot_of
from fastiea.kernels.designs.operators import SITE_SPAN, as_rows, gene_at
from fastiea.kernels.random.splitmix import advance, other_allele, to_index

_REMOVER = Layout(
    "CloneRemover",
    lambda length, slots, room: {
        "distinct": int,  # the rows that are kept free of clones
        "variable_genes": int,
        "variable": (int64, length),  # first, the positions that are free and have several alleles
        "multipliers": (uint64, length + LANES),
        "seen": (int64, slots),  # a hash table of fingerprints
        "clones": (int64, room),  # rows
    },
)


def at_most_designs(limit: int, alleles: Array) -> int:
    """min(limit, prod(alleles)), without forming a product of a million factors."""
    return min(limit, math.prod(alleles[alleles > 1][: limit.bit_length()].tolist()))


def new_clone_remover(alleles: Array, free: Array, rows: int) -> Array:
    """The state that keeps `rows` rows distinct, or as many as the `free` genes have designs."""
    counts = np.where(free, alleles, 1).ravel()
    return _REMOVER.new(
        length=len(counts),
        slots=slots_for(4 * rows),
        room=max(rows, 2),
        distinct=at_most_designs(rows, counts),
        variable_genes=np.count_nonzero(counts > 1),
        variable=np.argsort(counts == 1, kind="stable"),
        multipliers=new_multipliers(len(counts)),
    )


@inline
def _change_listed(
    parts: Any,
    alleles: Array,
    rows: Array,
    count: int,
    propose: Callable[..., None],
    source: Any,
    rng: Stream,
) -> None:
    """Change one gene of each of the first `count` rows listed as clones.

    Where the proposal agrees with the design, any other allele is taken, so each one changes.
    """
    sites, proposals = stack_array(SITE_SPAN, np.uint64), stack_array(SITE_SPAN, np.int64)
    genes = flat_view(rows, 0, rows.size)
    for first in range(0, count, SITE_SPAN):
        places = flat_view(sites, 0, min(SITE_SPAN, count - first))
        for k in range(len(places)):
            place = parts.variable[uint64(to_index(advance(rng), parts.head.variable_genes))]
            places[k] = parts.clones[uint64(first + k)] * rows.shape[1] + place
        propose(source, genes, places, rng, proposals)
        for k, at in enumerate(places):
            other = other_allele(advance(rng), genes[at], alleles[gene_at(at, len(alleles))])
            genes[at] = unpredictable(proposals[k] == genes[at], other, proposals[k])


@inline
def remove_clones(
    state: Array,
    alleles: Array,
    shown: Array,
    changed: int,
    propose: Callable[..., None],
    source: Any,
    rng: Stream,
) -> None:
    """Change the first `changed` rows, up to two; then all but the first of equal designs.

    It ends, since no more rows are treated than the space has designs, and all can be reached.
    """
    parts, (rows, _) = parts_of(_REMOVER, state), as_rows(shown)
    parts.clones[0], parts.clones[1] = 0, 1
    if parts.head.variable_genes:
        _change_listed(parts, alleles, rows, changed, propose, source, rng)
    count = parts.head.distinct
    for slot in range(len(parts.seen)):
        parts.seen[slot] = 0
    for row in range(count):
        parts.clones[row] = row
    while count:
        suspects, count = count, 0
        for k in range(suspects):
            row = parts.clones[uint64(count)] = parts.clones[k]
            mark = fingerprint(rows[uint64(row)], parts.multipliers)
            slot = slot_of(parts.seen, mark)
            count += parts.seen[slot] != 0
            parts.seen[slot] = mark
        _change_listed(parts, alleles, rows, count, propose, source, rng)
