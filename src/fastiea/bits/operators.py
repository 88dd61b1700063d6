"""Crossover and mutation (Rudolph, section 2.2).

All three operators take `PackedBits` or an ordinary array, and return the same kind and dtype.
Rows are individuals, and a 1-D array is one individual. They share these arguments:

crossover, points
    The chance that a child is crossed, rather than copied from its first parent; and how many
    distinct cuts it has. Without `points`, crossover is uniform. `mutate` takes neither.
alleles
    How many alleles each gene has, or one count for all. Without it, genes are bits.
out
    Where to write the result.
threads
    The most threads to use; None means all cores. The result does not depend on it.
rng
    An `Rng` or a seed.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks, memory
from fastiea._support.aliases import Array
from fastiea._support.threads import checked_threads, run_chunks
from fastiea.bits.packed import PackedBits, bit_patterns, width_of, words_of
from fastiea.kernels.bits import variation
from fastiea.kernels.bits.packing import first_out_of_range
from fastiea.kernels.bits.variation import vary_few_bits
from fastiea.kernels.random.alias import build_alias
from fastiea.kernels.random.masks import BLOCK
from fastiea.kernels.random.splitmix import MAX_CHOICES, next_key
from fastiea.rng import Seed, state_of

type Population = PackedBits | Array
type _Recipe = tuple[int, Array, float, float, float, int]
"""Kernel arguments: pairing, its table, chi, mu, crossover rate, points. Plain, for speed."""

_NO_TABLE = np.empty((0, 2), np.int64)
_BOOL, _WORD = np.dtype(bool), np.dtype(np.uint64)
_SMALL_CALL = 64 * BLOCK  # up to this many elements, skip memory checks, threads and chunking
_WORD_BLOCK_NS, _GENE_BLOCK_NS = 1_000, 20_000


def crossover(
    a: PackedBits | ArrayLike,
    b: PackedBits | ArrayLike,
    *,
    chi: float = 0.5,
    crossover: float = 1.0,
    points: int | None = None,
    alleles: ArrayLike | None = None,
    out: Population | None = None,
    threads: int | None = None,
    rng: Seed = None,
) -> Any:
    """One child for each row: every gene comes from `a` with probability chi, else from `b`.

    `out` may be `a` or `b`.

    >>> import fastiea as fi
    >>> fi.crossover([0, 0, 0, 0, 0, 0], [1, 1, 1, 1, 1, 1], points=1, rng=0).tolist()
    [0, 0, 0, 1, 1, 1]
    """
    chi, rate = checks.probability("chi", chi), checks.probability("crossover", crossover)
    first, second = _population("a", a), _population("b", b)
    if type(first) is not type(second):
        raise TypeError("a and b must both be PackedBits, or neither")
    if first.shape != second.shape:
        raise ValueError(f"a and b differ in shape: {first.shape} and {second.shape}")
    cuts = checks.cuts(points, chi, first.shape[-1])
    recipe = (variation.SAME_ROW, _NO_TABLE, chi, 0.0, rate, cuts)

    return _vary("ab", first, second, first.shape, recipe, alleles, out, threads, rng)


def mutate(
    x: PackedBits | ArrayLike,
    *,
    mu: float,
    alleles: ArrayLike | None = None,
    out: Population | None = None,
    threads: int | None = None,
    rng: Seed = None,
) -> Any:
    """Each gene becomes, with probability mu, one of its other alleles: a bit flips.

    `out` may be `x`.

    >>> import fastiea as fi
    >>> fi.mutate([0, 0, 0, 0, 0, 0], mu=0.5, rng=0).tolist()
    [1, 1, 0, 1, 0, 1]
    """
    recipe = (variation.CLONED, _NO_TABLE, 0.0, checks.probability("mu", mu), 1.0, 0)
    genes = _population("x", x)
    return _vary("xx", genes, genes, genes.shape, recipe, alleles, out, threads, rng)


def reproduce(
    s: PackedBits | ArrayLike,
    *,
    chi: float = 0.5,
    crossover: float = 1.0,
    points: int | None = None,
    mu: float,
    selection: ArrayLike | None = None,
    size: int | None = None,
    parents: ArrayLike | None = None,
    alleles: ArrayLike | None = None,
    out: Population | None = None,
    threads: int | None = None,
    rng: Seed = None,
) -> Any:
    """`size` children (by default one per row of `s`), each a mutated cross of two parents.

    Both parents are drawn independently, in proportion to `selection`: the times each individual
    was picked, or any weights >= 0. Or `parents`, (size, 2), names each child's rows.
    `out` must not overlap `s`.

    >>> import fastiea as fi
    >>> parents = [[0, 0, 0, 0], [1, 1, 1, 1], [0, 1, 0, 1]]
    >>> fi.reproduce(parents, mu=0.01, selection=[2, 1, 0], rng=0).tolist()
    [[0, 0, 0, 0], [0, 0, 0, 0], [1, 0, 1, 0]]
    """
    chi, mu = checks.probability("chi", chi), checks.probability("mu", mu)
    genes = _population("s", s)
    shape = genes.shape
    rate = checks.probability("crossover", crossover)
    cuts = 0 if points is None else checks.cuts(points, chi, shape[-1])
    rows = shape[0] if len(shape) == 2 else 1
    if size is not None:
        shape = (checks.integer("size", size), shape[-1])
    if parents is not None:
        if selection is not None:
            raise ValueError("give selection or parents, not both")
        pairing, table = variation.NAMED, _named_parents(parents, rows, size)
        shape = (len(table), shape[-1])
    elif rows > MAX_CHOICES:
        raise ValueError(f"s has {rows:,} rows, but parents are drawn from at most 2**32")
    elif selection is not None:
        pairing, table = variation.WEIGHTED, _alias_table(selection, rows)
    else:
        pairing, table = variation.UNIFORM, _NO_TABLE
    recipe = (pairing, table, chi, mu, rate, cuts)
    return _vary("ss", genes, genes, shape, recipe, alleles, out, threads, rng)


def _population(name: str, value: PackedBits | ArrayLike) -> Population:
    if isinstance(value, PackedBits):
        if not value._rows.size:
            raise ValueError(f"{name} is empty: it has no rows")
        return value
    if type(value) is np.ndarray and value.dtype is _BOOL and value.ndim == 2 and value.size:
        return value
    genes = checks.numeric(name, value)
    if genes.ndim > 2:
        raise ValueError(f"{name} must have one or two axes, not shape {genes.shape}")
    return genes


def _named_parents(parents: ArrayLike, rows: int, size: int | None) -> Array:
    table = checks.whole("parents", parents).copy()
    if table.shape != (size or len(table), 2):
        raise ValueError(f"parents must have shape ({size or 'size'}, 2), not {table.shape}")
    if first_out_of_range(table, np.array((rows, rows))) >= 0:
        found = checks.first_where("parents", table, (table < 0) | (table >= rows))
        raise ValueError(f"parents must name rows from 0 to {rows - 1}, but {found}")
    return table


def _alias_table(selection: ArrayLike, rows: int) -> Array:
    weights = checks.selection_weights(selection, rows)
    if weights.ndim != 1:
        raise ValueError(f"selection must have shape ({rows},), not {weights.shape}")
    table = np.empty((rows, 2), np.int64)
    build_alias(weights, table)
    return table


def _vary(
    names: str,
    first: Any,
    second: Any,
    shape: tuple[int, ...],
    recipe: _Recipe,
    alleles: ArrayLike | None,
    out: Any,
    threads: int | None,
    rng: Seed,
) -> Population:
    """Check `out`, then run the kernel that suits the inputs. `names` has a letter for each."""
    threads = checked_threads(threads)
    if isinstance(first, PackedBits):
        if alleles is not None:
            raise TypeError("PackedBits holds bits, so alleles must be None")
        size, length = shape
        a = first.words
        b = a if second is first else second.words
        if out is None:
            sides = size, a.shape[1]
            few = size * sides[1] <= _SMALL_CALL
            words = np.empty(sides, _WORD) if few else memory.empty(sides, _WORD, "the result")
            _vary_words(a, b, length, recipe, words, None, threads, rng)
            return PackedBits._wrap(words, length)
        _check_kind(out, PackedBits, shape)
        words = _output_buffer(out._rows, names, (first._rows, second._rows), recipe)
        _vary_words(a, b, length, recipe, words, None, threads, rng)
        if words is not out._rows:
            out._rows[...] = words
        return out

    dtype = first.dtype
    if second is not first and second.dtype != dtype:
        dtype = np.result_type(first, second)
    if out is None:
        out = genes = memory.empty(shape, dtype, "the result")
    else:
        _check_kind(out, np.ndarray, shape)
        if out.dtype != dtype:
            raise TypeError(f"out must have dtype {dtype}, not {out.dtype}")
        genes = _output_buffer(out, names, (first, second), recipe)
    rows = genes if genes.ndim == 2 else genes[None]
    if alleles is None:
        _vary_bits(names, first, second, recipe, rows, threads, rng)
    else:
        _vary_alleles(names, first, second, alleles, recipe, rows, threads, rng)
    if genes is not out:
        out[...] = genes
    return out


def _check_kind(out: Any, kind: Any, shape: tuple[int, ...]) -> None:
    if not isinstance(out, kind):
        raise TypeError(f"out must be a {kind.__name__}, like the input, not {type(out).__name__}")
    if out.shape != shape:
        raise ValueError(f"out must have shape {shape}, not {out.shape}")


def _output_buffer(out: Array, names: str, inputs: tuple[Array, Array], recipe: _Recipe) -> Array:
    """The array for the kernel to fill: `out` if it is contiguous, or else a temporary."""
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    row_by_row = recipe[0] in (variation.SAME_ROW, variation.CLONED)
    for name, genes in zip(names, inputs, strict=True):
        if row_by_row and genes is out:
            continue
        if np.shares_memory(genes, out) and not (
            row_by_row and genes.__array_interface__ == out.__array_interface__
        ):
            raise ValueError(f"out overlaps {name}, which would be overwritten before it is read")
    if type(out) is np.ndarray and out.flags.carray:
        return out
    return memory.empty(out.shape, out.dtype, "a contiguous copy of out")


def _blocks(rows: int, length: int) -> int:
    return -(-rows * width_of(length) // BLOCK)


def _vary_words(
    first: Array,
    second: Array,
    length: int,
    recipe: _Recipe,
    out: Array,
    one: int | None,
    threads: int | None,
    rng: Seed,
) -> None:
    pairing, table, chi, mu, rate, points = recipe
    key = next_key(state_of(rng))
    if out.size <= _SMALL_CALL:
        blocks = (len(out) * first.shape[1] + BLOCK - 1) // BLOCK
        variation.vary_words(
            first, second, length, pairing, table, chi, mu, rate, points, key, out, one, 0, blocks
        )
    else:
        args = (first, second, length, *recipe, key, out, one)
        block_ns = _WORD_BLOCK_NS if one is None else 3 * _WORD_BLOCK_NS * out.itemsize
        run_chunks(variation.vary_words, args, _blocks(len(out), length), block_ns, threads)


def _vary_bits(
    names: str,
    first: Array,
    second: Array,
    recipe: _Recipe,
    out: Array,
    threads: int | None,
    rng: Seed,
) -> None:
    rows, length = out.shape
    width = (length + 63) // 64
    if first is second and rows * width <= BLOCK >= first.size // length * width:
        bits = first if first.ndim == 2 else first[None]
        if not bits.flags.carray:
            bits = bits.copy()
        pairing, table, chi, mu, rate, points = recipe
        if out.dtype is _BOOL:
            state = state_of(rng)
            if vary_few_bits(bits, 1, -1, pairing, table, chi, mu, rate, points, state, out):
                return
        elif out.itemsize <= 8 and not isinstance(rng, np.random.Generator):
            # Seeding from a Generator advances it, which must wait until the genes are checked.
            genes, children = checks.unsigned(bits), checks.unsigned(out)
            one, care = bit_patterns(out.dtype)
            if vary_few_bits(genes, one, care, *recipe, state_of(rng), children):
                return
    a = words_of(names[0], first, threads)
    b = a if second is first else words_of(names[1], second, threads)
    genes = out if out.itemsize <= 8 else np.empty(out.shape, bool)  # long doubles
    one, _ = bit_patterns(genes.dtype)
    _vary_words(a, b, length, recipe, checks.unsigned(genes), one, threads, rng)
    if genes is not out:
        out[...] = genes


def _vary_alleles(
    names: str,
    first: Array,
    second: Array,
    alleles: ArrayLike,
    recipe: _Recipe,
    out: Array,
    threads: int | None,
    rng: Seed,
) -> None:
    rows, length = out.shape
    per_gene = np.full(length, alleles) if np.isscalar(alleles) else alleles
    counts = checks.allele_counts("alleles", per_gene)
    checks.holds_alleles(out.dtype, counts)
    direct = out.dtype.kind in "iu" and out.dtype.isnative

    def checked(name: str, genes: Array) -> Array:
        whole = np.require(genes, out.dtype, ("C", "A")) if direct else checks.whole(name, genes)
        return checks.unsigned(checks.within_alleles(name, whole, counts))

    a = checked(names[0], first)
    b = a if second is first else checked(names[1], second)
    children = out if direct else memory.empty(out.shape, np.int64, "the result as integers")
    args = (a, b, counts, *recipe, next_key(state_of(rng)), checks.unsigned(children))
    run_chunks(variation.vary_genes, args, _blocks(rows, length), _GENE_BLOCK_NS, threads)
    if not direct:
        out[...] = children
