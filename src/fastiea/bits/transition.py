"""The exact law of `reproduce` on bit strings (Rudolph, section 2.2).

Leading axes broadcast. In whole distributions and matrices, strings and populations are numbered
as in the paper: the first gene of the first individual is the most significant bit.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks, memory
from fastiea._support.aliases import Array
from fastiea._support.logarithms import probabilities_from
from fastiea._support.threads import checked_threads, run_chunks
from fastiea.bits.packed import PackedBits, clean_words, words_of
from fastiea.kernels.bits import hashing, transition
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.exact import distribution
from fastiea.kernels.public.probabilities import log_transition_probability, transition_work_size

_MAX_STATE_BITS = 62
_FEW_PARENTS, _FEW_WORDS = 256, 2**13
_EQUAL = np.empty(0)


def offspring_probability(
    i: PackedBits | ArrayLike,
    j: PackedBits | ArrayLike,
    h: PackedBits | ArrayLike,
    *,
    chi: float = 0.5,
    mu: float,
    log: bool = False,
) -> Any:
    """m_ij(h): the probability that crossing `i` with `j`, then mutating, gives `h`.

    >>> import fastiea as fi
    >>> round(fi.offspring_probability([0, 0], [0, 1], [0, 1], mu=0.1), 6)
    0.45
    """
    chi, mu = checks.probability("chi", chi), checks.probability("mu", mu)
    strings, length = _pack_all(i=i, j=j, h=h)
    shape, rows = _broadcast("i, j and h", *(words.shape[:-1] for words in strings))
    first, second, child = (words.reshape(-1, words.shape[-1]) for words in strings)
    logs = np.empty(rows.shape[1])
    transition.log_offspring(first, second, child, rows, length, chi, mu, logs)
    return probabilities_from(logs.reshape(shape), log)


def offspring_distribution(
    s: PackedBits | ArrayLike, *, chi: float = 0.5, mu: float, selection: ArrayLike | None = None
) -> Array:
    """The probability of each of the 2**length strings, for one child of the population `s`.

    >>> import fastiea as fi
    >>> fi.offspring_distribution([[0, 0], [0, 1]], mu=0.1).round(6).tolist()
    [0.45, 0.45, 0.05, 0.05]
    """
    chi, mu = checks.probability("chi", chi), checks.probability("mu", mu)
    (words,), length = _pack_all(s=s)
    _refuse_bits(length, f"the distribution over 2**{length} strings")
    parents = _merge_parents(np.atleast_2d(words), selection)
    laws = memory.empty((len(parents.counts), 2**length), float, "the offspring distribution")
    laws.fill(0.0)
    size = int(parents.counts.max())
    genes = parents.rows[:, :size] >> np.arange(length, dtype=np.uint64) & np.uint64(1)
    strings = genes.view(np.int64) @ (1 << np.arange(length)[::-1])
    shares = parents.weights[:, :size] / parents.weights.sum(1, keepdims=True)
    args = (strings, shares, parents.counts, length, chi, mu, True, laws)
    units, unit_ns = len(strings) * (size + length), 2 * size * 1.5**length + 2**length + 50
    run_chunks(distribution.offspring_laws, args, units, unit_ns, 1)
    return laws.reshape(*parents.shape, -1)


def transition_probability(
    s: PackedBits | ArrayLike,
    t: PackedBits | ArrayLike,
    *,
    chi: float = 0.5,
    mu: float,
    selection: ArrayLike | None = None,
    log: bool = False,
) -> Any:
    """m_ss': the probability that `reproduce(s, size=len(t))` gives the rows of `t`, in order.

    >>> import fastiea as fi
    >>> round(fi.transition_probability([[0, 0], [0, 1]], [[0, 1], [1, 1]], mu=0.1), 6)
    0.0225
    """
    chi, mu = checks.probability("chi", chi), checks.probability("mu", mu)
    (before, after), length = _pack_all(s=s, t=t)
    if (
        before.ndim == after.ndim == 2
        and len(before) <= _FEW_PARENTS
        and before.size + after.size <= _FEW_WORDS
    ):
        weights = _EQUAL if selection is None else checks.selection_weights(selection, len(before))
        if weights.ndim == 1:  # one small pair, where setting up a batch would cost the most
            work = np.empty(transition_work_size(len(before), length), np.int64)
            value = log_transition_probability(before, after, weights, length, chi, mu, work)
            return value if log else probabilities_from(np.array(value), log)
    before, after = np.atleast_2d(before, after)
    parents = _merge_parents(before, selection)
    shape, pairs = _broadcast("s and t", parents.shape, after.shape[:-2])
    children, width = after.shape[-2:]
    size = int(parents.counts.max())
    floats = transition.workspace_size(size, width)
    scratch = memory.empty((floats,), float, "the distances between distinct parents")

    logs = np.zeros(pairs.shape[1])
    sources = (parents.rows, parents.weights, parents.counts)
    args = (*sources, after.reshape(-1, children, width), pairs, length, chi, mu, scratch, logs)

    groups = len(logs) * -(-children // LANES)
    run_chunks(transition.add_log_transitions, args, groups, size * (size + width) + 200, 1)
    return probabilities_from(logs.reshape(shape), log)


def transition_matrix(
    *, length: int, size: int, chi: float = 0.5, mu: float, threads: int | None = None
) -> Array:
    """M: m_ss' for all pairs of the 2**(length * size) populations. Each row sums to 1.

    >>> import fastiea as fi
    >>> fi.transition_matrix(length=1, size=1, mu=0.1).round(6).tolist()
    [[0.9, 0.1], [0.1, 0.9]]
    """
    chi, mu = checks.probability("chi", chi), checks.probability("mu", mu)
    length, size = checks.integer("length", length), checks.integer("size", size)
    threads = checked_threads(threads)
    _refuse_bits(2 * length * size, f"M, with 2**{length * size} states,")
    states = 2 ** (length * size)
    matrix = memory.empty((states, states), float, "the transition matrix")
    run_chunks(distribution.matrix_rows, (length, size, chi, mu, matrix), states, states, threads)
    return matrix


def _refuse_bits(bits: int, what: str) -> None:
    """Raise MemoryError if 2**bits floats cannot be addressed, without computing that power."""
    if bits > _MAX_STATE_BITS:
        raise MemoryError(f"{what} needs 2**{bits + 3} bytes")


def _pack_all(**named: PackedBits | ArrayLike) -> tuple[list[Array], int]:
    """The words of each argument, with its leading axes, and their common length."""
    packed, lengths = [], []
    for name, value in named.items():
        if isinstance(value, PackedBits):
            packed.append(checks.numeric(name, clean_words(value)))
            lengths.append(value.length)
        else:
            genes = checks.numeric(name, value)
            packed.append(words_of(name, genes, 1).reshape(*genes.shape[:-1], -1))
            lengths.append(genes.shape[-1])
    if lengths.count(lengths[0]) < len(lengths):
        found = ", ".join(f"{name} has {n}" for name, n in zip(named, lengths, strict=True))
        raise ValueError(f"strings must have one length, but {found}")
    return packed, lengths[0]


def _broadcast(names: str, *shapes: tuple[int, ...]) -> tuple[tuple[int, ...], Array]:
    """The broadcast shape, and a row for each argument with its flat index at every position."""
    if not any(shapes):
        return (), np.zeros((len(shapes), 1), np.int64)
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        raise ValueError(f"the leading axes of {names} do not broadcast: {shapes}") from None
    indices = memory.empty((len(shapes), *shape), np.int64, f"broadcasting {names}")
    for row, own in enumerate(shapes):
        indices[row] = np.arange(math.prod(own)).reshape(own)
    return shape, indices.reshape(len(shapes), -1)


class _Parents(NamedTuple):
    """Sets of parents, with clones merged and unselected rows dropped."""

    shape: tuple[int, ...]  # the leading axes, which the arrays flatten
    rows: Array
    weights: Array
    counts: Array


def _merge_parents(words: Array, selection: ArrayLike | None) -> _Parents:
    shape = words.shape[:-2]
    size, width = words.shape[-2:]
    rows = words.reshape(-1, size, width)
    if selection is None:
        weights = np.ones(rows.shape[:2])
    else:
        weights = checks.selection_weights(selection, size)
        shape, (of_rows, of_weights) = _broadcast("s and selection", shape, weights.shape[:-1])
        memory.require(16 * len(of_rows) * size * (width + 1), "broadcasting s and selection")
        rows, weights = rows[of_rows], weights.reshape(-1, size)[of_weights]
    distinct, totals = np.empty_like(rows), np.zeros(weights.shape)
    counts = np.empty(len(rows), np.int64)
    slots = np.empty(hashing.slots_for(size), np.int64)
    hashing.merge_batches(rows, weights, slots, distinct, totals, counts)
    return _Parents(shape=shape, rows=distinct, weights=totals, counts=counts)
