"""The functions of `capi/fastiea.h`: pointers become arrays, and faults become statuses.

Pointers arrive as addresses. Nothing is written unless every check has passed.
"""

import numpy as np
from numba import int64

from fastiea._support.aliases import Array
from fastiea.kernels.bits.packing import has_padding
from fastiea.kernels.bits.variation import CLONED, NAMED, SAME_ROW, UNIFORM, WEIGHTED
from fastiea.kernels.compiler.jit import inline, kernel, macro
from fastiea.kernels.compiler.views import array_at, rows_view
from fastiea.kernels.designs.appearance import alleles_of, has_room, is_state, reward_rows
from fastiea.kernels.public import appearance, packed, probabilities
from fastiea.kernels.public.arguments import (
    BAD_SIZE,
    BAD_VALUE,
    FULL,
    NULL_POINTER,
    OK,
    STATUSES,
    overlap_fault,
)
from fastiea.kernels.random.splitmix import MAX_CHOICES

_MOST_ELEMENTS = 2**44
_MOST_PARENTS = 2**20  # in a transition, whose scratch is quadratic in the parents


@inline
def _check(pointers: tuple[int, ...], sizes_fit: bool) -> int:
    """The error status for a null pointer or bad sizes, or 0 if arrays can be formed."""
    for pointer in pointers:
        if not pointer:
            return NULL_POINTER
    return 0 if sizes_fit else BAD_SIZE


@inline
def _is_shape(rows: int, columns: int) -> bool:
    return 1 <= rows <= MAX_CHOICES and columns >= 1 and float(rows) * columns <= _MOST_ELEMENTS


@macro
def _rng(address: int) -> Array:
    return array_at(address, 1, np.uint64)


@macro
def _words(address: int, rows: int, length: int) -> Array:
    width = (length + 63) // 64
    return rows_view(array_at(address, rows * width, np.uint64), 0, rows, width)


@macro
def _integers(address: int, rows: int, columns: int) -> Array:
    return rows_view(array_at(address, rows * columns, np.int64), 0, rows, columns)


@inline
def _vary(
    a: int,
    b: int,
    rows: int,
    length: int,
    pairing: int,
    table: Array,
    chi: float,
    mu: float,
    out: int,
    size: int,
    rng: int,
) -> int:
    status = _check((a, b, out, rng), _is_shape(rows, length) and _is_shape(size, length))
    if status:
        return status
    first, second = _words(a, rows, length), _words(b, rows, length)
    children = _words(out, size, length)
    fault = packed.try_vary(
        first, second, length, int64(pairing), table, chi, mu, 1.0, int64(0), children, _rng(rng)
    )
    return STATUSES[fault]


@kernel
def randomise(words: int, rows: int, length: int, rng: int) -> int:
    status = _check((words, rng), _is_shape(rows, length))
    if status:
        return status
    return STATUSES[packed.try_randomise(_words(words, rows, length), length, _rng(rng))]


@kernel
def count(words: int, rows: int, length: int, out: int) -> int:
    status = _check((words, out), _is_shape(rows, length))
    if status:
        return status
    strings = _words(words, rows, length)
    if has_padding(strings, length):
        return BAD_VALUE
    return STATUSES[packed.try_count(strings, length, array_at(out, rows, np.int64))]


@kernel
def crossover(a: int, b: int, rows: int, length: int, chi: float, out: int, rng: int) -> int:
    return _vary(a, b, rows, length, SAME_ROW, packed.no_table(), chi, 0.0, out, rows, rng)


@kernel
def mutate(x: int, rows: int, length: int, mu: float, out: int, rng: int) -> int:
    return _vary(x, x, rows, length, CLONED, packed.no_table(), 0.0, mu, out, rows, rng)


@kernel
def reproduce(
    s: int,
    rows: int,
    length: int,
    selection: int,
    work: int,
    chi: float,
    mu: float,
    out: int,
    size: int,
    rng: int,
) -> int:
    if not selection:
        return _vary(s, s, rows, length, UNIFORM, packed.no_table(), chi, mu, out, size, rng)
    status = _check((s, work, out, rng), _is_shape(rows, length) and _is_shape(size, length))
    if status:
        return status
    parents, children = _words(s, rows, length), _words(out, size, length)
    table = _integers(work, rows, 2)
    fault = (
        packed.variation_fault(parents, parents, length, WEIGHTED, chi, mu, children)
        or overlap_fault(table, children)
        or overlap_fault(table, parents)
        or packed.try_tabulate(array_at(selection, rows, np.float64), table)
    )
    if fault:
        return STATUSES[fault]
    return _vary(s, s, rows, length, WEIGHTED, table, chi, mu, out, size, rng)


@kernel
def reproduce_named(
    s: int,
    rows: int,
    length: int,
    parents: int,
    chi: float,
    mu: float,
    out: int,
    size: int,
    rng: int,
) -> int:
    status = _check((parents,), _is_shape(size, 2))
    if status:
        return status
    return _vary(s, s, rows, length, NAMED, _integers(parents, size, 2), chi, mu, out, size, rng)


@inline
def _deliver(result: tuple[int, float], out: int) -> int:
    fault, value = result
    if not fault:
        array_at(out, 1, np.float64)[0] = value
    return STATUSES[fault]


@kernel
def log_offspring(i: int, j: int, h: int, length: int, chi: float, mu: float, out: int) -> int:
    status = _check((i, j, h, out), _is_shape(1, length))
    if status:
        return status
    first, second, child = _words(i, 1, length), _words(j, 1, length), _words(h, 1, length)
    result = probabilities.try_offspring(first[0], second[0], child[0], length, chi, mu)
    return _deliver(result, out)


@kernel
def transition_work_size(rows: int, length: int) -> int:
    if not (_is_shape(rows, length) and rows <= _MOST_PARENTS):
        return BAD_SIZE
    return probabilities.transition_work_size(rows, length)


@kernel
def log_transition(
    s: int,
    rows: int,
    t: int,
    size: int,
    length: int,
    selection: int,
    chi: float,
    mu: float,
    work: int,
    work_size: int,
    out: int,
) -> int:
    sizes = transition_work_size(rows, length) > 0 and _is_shape(size, length)
    status = _check((s, t, work, out), sizes and _is_shape(1, work_size))
    if status:
        return status
    before, after = _words(s, rows, length), _words(t, size, length)
    weights = array_at(selection, rows if selection else 0, np.float64)
    scratch = array_at(work, work_size, np.int64)
    result = probabilities.try_transition(before, after, weights, length, chi, mu, scratch)
    return _deliver(result, out)


@kernel
def appearance_size(genes: int, cells: int) -> int:
    return appearance.appearance_size(genes, cells) if _is_shape(cells, genes) else BAD_SIZE


@kernel
def appearance_reset(
    state: int, state_size: int, alleles: int, genes: int, cells: int, alpha: float
) -> int:
    status = _check((state, alleles), 0 < appearance_size(genes, cells) == state_size)
    if status:
        return status
    array, counts = array_at(state, state_size, np.int64), array_at(alleles, genes, np.int64)
    return STATUSES[appearance.try_reset(array, counts, alpha)]


@inline
def _open_cells(
    state: int, state_size: int, cells: int, rows: int, other: int
) -> tuple[int, Array, Array]:
    """An error status or 0, the state, and the chromosomes. The pointer `other` is checked too."""
    status = _check((state, cells, other), _is_shape(1, state_size))
    if status:
        return status, array_at(0, 0, np.int64), packed.no_table()
    array = array_at(state, state_size, np.int64)
    if not (is_state(array) and _is_shape(rows, len(alleles_of(array)))):
        return BAD_SIZE, array, packed.no_table()
    return 0, array, _integers(cells, rows, len(alleles_of(array)))


@kernel
def appearance_update(state: int, state_size: int, cells: int, rows: int) -> int:
    status, array, chromosomes = _open_cells(state, state_size, cells, rows, state)
    status = status or STATUSES[appearance.cells_fault(array, chromosomes)]
    if status != OK:
        return status
    if not has_room(array, chromosomes):
        return FULL
    reward_rows(array, chromosomes)
    return OK


@kernel
def appearance_sample(state: int, state_size: int, out: int, rows: int, rng: int) -> int:
    status, array, chromosomes = _open_cells(state, state_size, out, rows, rng)
    return status or STATUSES[appearance.try_sample(array, _rng(rng), chromosomes)]


@kernel
def appearance_log_probability(state: int, state_size: int, cells: int, rows: int, out: int) -> int:
    status, array, chromosomes = _open_cells(state, state_size, cells, rows, out)
    logs = array_at(out, len(chromosomes), np.float64)
    return status or STATUSES[appearance.try_log_probability(array, chromosomes, logs)]


@kernel
def appearance_mutate(
    state: int, state_size: int, cells: int, rows: int, mu: float, uniform: float, rng: int
) -> int:
    status, array, chromosomes = _open_cells(state, state_size, cells, rows, rng)
    genes = array_at(cells, chromosomes.size, np.int64)
    return status or STATUSES[appearance.try_mutate(array, genes, mu, uniform, _rng(rng))]
