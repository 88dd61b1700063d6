"""Symmetries of a fitness table: reorderings and complements of genes that leave it unchanged.

Crossover and mutation treat all genes and both alleles alike, so populations that a symmetry maps
to each other have the same future, and can be lumped into one state.
"""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from fastiea._support.aliases import Array
from fastiea.exact import multisets

_MAX_TRIES = 2000  # partial maps tried for one image of a gene; a missed symmetry only costs time


def symmetries(fitness: Array) -> list[Array]:
    """Generators of the group, each as a permutation of the strings.

    A map is a list of literals: gene k goes to gene `literal >> 1`, complemented if it is odd.
    """
    length = len(fitness).bit_length() - 1
    _, levels = np.unique(fitness, return_inverse=True)
    codes = np.random.default_rng(0).integers(2**63, size=len(fitness), dtype=np.uint64)
    table = codes[levels].reshape((2,) * length)  # sums of random codes hash a slice's contents
    maps: list[list[int]] = []
    for gene in reversed(range(length)):
        fixed = list(range(0, 2 * gene, 2))
        for literal in range(2 * gene + 1, 2 * length):
            if literal not in _orbit(2 * gene, maps):
                tried = itertools.islice(_extensions(table, [*fixed, literal]), _MAX_TRIES)
                maps += itertools.islice(filter(None, tried), 1)
    strings = np.arange(len(fitness)).reshape(table.shape)
    permutations = (_mapped(strings, literals).ravel() for literals in maps)
    return [each for each in permutations if np.array_equal(fitness[each], fitness)]


def _mapped(table: Array, literals: list[int]) -> Array:
    genes = [literal >> 1 for literal in literals]
    flipped = np.flip(table, tuple(literal >> 1 for literal in literals if literal & 1))
    return np.moveaxis(flipped, genes, range(len(genes)))


def _extensions(table: Array, literals: list[int]) -> Iterator[list[int] | None]:
    """Search depth first. Yields each whole symmetry, and None per try so that callers can stop."""
    cells = 2 ** len(literals)
    yield None
    own, mapped = (
        each.reshape(cells, -1).sum(axis=1) for each in (table, _mapped(table, literals))
    )
    if not np.array_equal(own, mapped):
        return
    if len(literals) == table.ndim:
        yield literals
    for literal in range(2 * table.ndim):
        if literal not in literals and literal ^ 1 not in literals:
            yield from _extensions(table, [*literals, literal])


def _orbit(literal: int, maps: list[list[int]]) -> set[int]:
    orbit, size = {literal}, 0
    while size < len(orbit):
        size = len(orbit)
        orbit |= {literals[each >> 1] ^ (each & 1) for each in orbit for literals in maps}
    return orbit


def orbits(members: Array, fitness: Array, order: Array) -> Array:
    """Each multiset's orbit. `members` lists them all, and element k is the string `order[k]`."""
    classes, count = np.arange(len(members)), len(members)
    element_of = np.argsort(order)
    for permutation in symmetries(fitness):
        images = classes[multisets.ranks(element_of[permutation[order]][members], len(order))]
        links = sparse.coo_array((np.ones(len(classes), bool), (classes, images)), (count, count))
        count, merged = csgraph.connected_components(links, directed=False)
        classes = merged[classes]
    return classes
