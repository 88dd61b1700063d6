"""The functions of `capi/fastiea.h`: the public kernels behind checks that return a status.

Pointers arrive as addresses. Nothing is written unless every check has passed.
"""

import math

import numpy as np
from numba import uint64

from fastiea.kernels.bits.packing import count_rows, first_bits, first_out_of_range
from fastiea.kernels.bits.transition import log_offspring_probability
from fastiea.kernels.compiler.jit import Array, inline, kernel, macro
from fastiea.kernels.compiler.views import array_at, rows_view
from fastiea.kernels.designs import appearance
from fastiea.kernels.public import packed
from fastiea.kernels.random.alias import are_weights, build_alias
from fastiea.kernels.random.splitmix import MAX_CHOICES

OK, NULL_POINTER, BAD_SIZE, BAD_RATE, BAD_VALUE, OVERLAP, FULL = 1, -1, -2, -3, -4, -5, -6
_MOST_ELEMENTS = 2**44
_MOST_PARENTS = 2**20  # of a transition, whose scratch is quadratic


@inline
def _status(pointers: bool, sizes: bool, rates: bool) -> int:
    if not pointers:
        return NULL_POINTER
    return BAD_SIZE if not sizes else OK if rates else BAD_RATE


@inline
def _is_shape(rows: int, columns: int) -> bool:
    return 1 <= rows <= MAX_CHOICES and columns >= 1 and float(rows) * columns <= _MOST_ELEMENTS


@inline
def _is_rate(p: float) -> bool:
    return 0.0 <= p <= 1.0


@inline
def _has_padding(words: Array, length: int) -> bool:
    padding = uint64(0)
    for row in range(len(words)):
        padding |= words[row, -1] & ~first_bits(length - 64 * (words.shape[1] - 1))
    return padding != 0


@inline
def _overlap(a: Array, b: Array) -> bool:
    return a.ctypes.data < b.ctypes.data + b.nbytes and b.ctypes.data < a.ctypes.data + a.nbytes


@inline
def _shifted(a: Array, b: Array) -> bool:
    return a.ctypes.data != b.ctypes.data and _overlap(a, b)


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


@kernel
def randomise(words: int, rows: int, length: int, rng: int) -> int:
    status = _status(words != 0 and rng != 0, _is_shape(rows, length), True)
    if status == OK:
        packed.randomise_words(_words(words, rows, length), length, _rng(rng))
    return status


@kernel
def count(words: int, rows: int, length: int, out: int) -> int:
    status = _status(words != 0 and out != 0, _is_shape(rows, length), True)
    if status != OK:
        return status
    if _has_padding(_words(words, rows, length), length):
        return BAD_VALUE
    count_rows(_words(words, rows, length), array_at(out, rows, np.int64))
    return OK


@kernel
def crossover(a: int, b: int, rows: int, length: int, chi: float, out: int, rng: int) -> int:
    status = _status(
        a != 0 and b != 0 and out != 0 and rng != 0, _is_shape(rows, length), _is_rate(chi)
    )
    if status != OK:
        return status
    first, second, children = (
        _words(a, rows, length),
        _words(b, rows, length),
        _words(out, rows, length),
    )
    if _shifted(first, children) or _shifted(second, children):
        return OVERLAP
    packed.crossover_words(first, second, length, chi, children, _rng(rng))
    return OK


@kernel
def mutate(x: int, rows: int, length: int, mu: float, out: int, rng: int) -> int:
    status = _status(x != 0 and out != 0 and rng != 0, _is_shape(rows, length), _is_rate(mu))
    if status != OK:
        return status
    if _shifted(_words(x, rows, length), _words(out, rows, length)):
        return OVERLAP
    packed.mutate_words(_words(x, rows, length), length, mu, _words(out, rows, length), _rng(rng))
    return OK


@inline
def _reproduction_status(
    s: int, rows: int, length: int, chi: float, mu: float, out: int, size: int, rng: int
) -> int:
    sizes = _is_shape(rows, length) and _is_shape(size, length)
    status = _status(s != 0 and out != 0 and rng != 0, sizes, _is_rate(chi) and _is_rate(mu))
    if status == OK and _overlap(_words(s, rows, length), _words(out, size, length)):
        return OVERLAP
    return status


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
    status = _reproduction_status(s, rows, length, chi, mu, out, size, rng)
    if status != OK:
        return status
    parents, children = _words(s, rows, length), _words(out, size, length)
    if not selection:
        packed.reproduce_words(parents, length, chi, mu, children, _rng(rng))
        return OK
    if not work:
        return NULL_POINTER
    weights, table = array_at(selection, rows, np.float64), _integers(work, rows, 2)
    if _overlap(table, children) or _overlap(table, parents) or _overlap(table, weights):
        return OVERLAP
    if not are_weights(rows_view(weights, 0, 1, rows)):
        return BAD_VALUE
    build_alias(weights, table)
    packed.reproduce_selected(parents, table, length, chi, mu, children, _rng(rng))
    return OK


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
    status = (
        _reproduction_status(s, rows, length, chi, mu, out, size, rng) if parents else NULL_POINTER
    )
    if status != OK:
        return status
    pairs, children = _integers(parents, size, 2), _words(out, size, length)
    if _overlap(pairs, children):
        return OVERLAP
    for row in array_at(parents, 2 * size, np.int64):
        if not 0 <= row < rows:
            return BAD_VALUE
    packed.reproduce_named(_words(s, rows, length), pairs, length, chi, mu, children, _rng(rng))
    return OK


@kernel
def log_offspring(i: int, j: int, h: int, length: int, chi: float, mu: float, out: int) -> int:
    pointers = i != 0 and j != 0 and h != 0 and out != 0
    status = _status(pointers, _is_shape(1, length), _is_rate(chi) and _is_rate(mu))
    if status != OK:
        return status
    first, second, child = _words(i, 1, length), _words(j, 1, length), _words(h, 1, length)
    if _has_padding(first, length) or _has_padding(second, length) or _has_padding(child, length):
        return BAD_VALUE
    log = log_offspring_probability(first[0], second[0], child[0], length, chi, mu)
    array_at(out, 1, np.float64)[0] = log
    return OK


@kernel
def transition_work_size(rows: int, length: int) -> int:
    if not (_is_shape(rows, length) and rows <= _MOST_PARENTS):
        return BAD_SIZE
    return packed.transition_work_size(rows, length)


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
    sizes = (
        _is_shape(size, length)
        and 0 < transition_work_size(rows, length) <= work_size <= _MOST_ELEMENTS
    )
    status = _status(
        s != 0 and t != 0 and work != 0 and out != 0, sizes, _is_rate(chi) and _is_rate(mu)
    )
    if status != OK:
        return status
    before, after = _words(s, rows, length), _words(t, size, length)
    weights, scratch = (
        array_at(selection, rows if selection else 0, np.float64),
        array_at(work, work_size, np.int64),
    )
    if _overlap(scratch, before) or _overlap(scratch, after) or _overlap(scratch, weights):
        return OVERLAP
    if _has_padding(before, length) or _has_padding(after, length):
        return BAD_VALUE
    if selection and not are_weights(rows_view(weights, 0, 1, rows)):
        return BAD_VALUE
    log = packed.log_transition_probability(before, after, weights, length, chi, mu, scratch)
    array_at(out, 1, np.float64)[0] = log
    return OK


@kernel
def appearance_size(genes: int, cells: int) -> int:
    return appearance.appearance_size(genes, cells) if _is_shape(cells, genes) else BAD_SIZE


@kernel
def appearance_reset(
    state: int, state_size: int, alleles: int, genes: int, cells: int, alpha: float
) -> int:
    sizes = 0 < appearance_size(genes, cells) == state_size
    status = _status(state != 0 and alleles != 0, sizes, 0.0 <= alpha < math.inf)
    if status != OK:
        return status
    array, counts = array_at(state, state_size, np.int64), array_at(alleles, genes, np.int64)
    if _overlap(array, counts):
        return OVERLAP
    for each in counts:
        if not 1 <= each <= MAX_CHOICES:
            return BAD_VALUE
    appearance.appearance_reset(array, counts, alpha)
    return OK


@inline
def _open_cells(
    state: int, state_size: int, cells: int, rows: int, given: bool
) -> tuple[int, Array, Array]:
    """The status, the state and the rows of chromosomes; in range if they are `given`."""
    array, none = array_at(state, state_size, np.int64), _integers(0, 0, 0)
    if not (state and cells):
        return NULL_POINTER, array, none
    if not appearance.is_state(array):
        return BAD_SIZE, array, none
    alleles = appearance.alleles_of(array)
    genes = len(alleles)
    if not _is_shape(rows, genes):
        return BAD_SIZE, array, none
    chromosomes = _integers(cells, rows, genes)
    if _overlap(array, chromosomes):
        return OVERLAP, array, none
    stray = given and first_out_of_range(chromosomes, alleles) >= 0
    return BAD_VALUE if stray else OK, array, chromosomes


@kernel
def appearance_update(state: int, state_size: int, cells: int, rows: int) -> int:
    status, array, chromosomes = _open_cells(state, state_size, cells, rows, True)
    if status != OK:
        return status
    if not appearance.has_room(array, chromosomes):
        return FULL
    appearance.appearance_update(array, chromosomes)
    return OK


@kernel
def appearance_sample(state: int, state_size: int, out: int, rows: int, rng: int) -> int:
    status, array, chromosomes = _open_cells(state if rng else 0, state_size, out, rows, False)
    if status == OK:
        appearance.appearance_sample(array, _rng(rng), chromosomes)
    return status


@kernel
def appearance_log_probability(state: int, state_size: int, cells: int, rows: int, out: int) -> int:
    status, array, chromosomes = _open_cells(state if out else 0, state_size, cells, rows, True)
    if status != OK:
        return status
    logs = array_at(out, rows, np.float64)
    if _overlap(logs, array) or _overlap(logs, chromosomes):
        return OVERLAP
    appearance.appearance_log_probability(array, chromosomes, logs)
    return OK


@kernel
def appearance_mutate(
    state: int, state_size: int, cells: int, rows: int, mu: float, uniform: float, rng: int
) -> int:
    status, array, chromosomes = _open_cells(state if rng else 0, state_size, cells, rows, True)
    if status != OK:
        return status
    if not (_is_rate(mu) and _is_rate(uniform)):
        return BAD_RATE
    appearance.appearance_mutate(
        array, array_at(cells, chromosomes.size, np.int64), mu, uniform, _rng(rng)
    )
    return OK
