"""Populations of bit strings, 64 genes to a word."""

import functools
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastiea._support import checks, memory
from fastiea._support.aliases import Array
from fastiea._support.threads import run_chunks
from fastiea.kernels.bits import packing
from fastiea.kernels.random.splitmix import next_key
from fastiea.rng import Seed, state_of


class PackedBits:
    """Rows of `length` bits. Gene k is bit k % 64 of word k // 64, and padding is ignored.

    A C-contiguous `words` is shared, not copied.

    >>> import fastiea as fi
    >>> population = fi.PackedBits.random(3, 100, rng=0)
    >>> population.shape, population.words.shape
    ((3, 100), (3, 2))
    >>> population.count().tolist()
    [51, 52, 53]
    """

    __slots__ = ("_length", "_rows")

    def __init__(self, words: ArrayLike, length: int) -> None:
        length = checks.integer("length", length)
        rows = np.atleast_2d(checks.numeric("words", words))
        if rows.dtype != np.uint64:
            raise TypeError(f"words must have dtype uint64, not {rows.dtype}")
        if rows.shape[1:] != (width_of(length),):
            raise ValueError(
                f"words must have shape (rows, {width_of(length)}) for length {length}, "
                f"not {rows.shape}"
            )
        if length % 64 and (rows[:, -1] >> np.uint64(length % 64)).any():
            raise ValueError(f"words has padding bits set beyond length {length}")
        self._rows, self._length = np.require(rows, requirements=("C", "A")), length

    @classmethod
    def _wrap(cls, rows: Array, length: int) -> Self:
        packed = object.__new__(cls)
        packed._rows, packed._length = rows, length
        return packed

    @classmethod
    def random(cls, size: int, length: int, *, rng: Seed = None) -> Self:
        """`size` uniformly random strings."""
        size, length = checks.integer("size", size), checks.integer("length", length)
        words = memory.empty((size, width_of(length)), np.uint64, "the population")
        args = (next_key(state_of(rng)), length, words)
        run_chunks(packing.random_rows, args, size, words.shape[1], 1)
        return cls._wrap(words, length)

    @property
    def length(self) -> int:
        """The number of genes in a row."""
        return self._length

    @property
    def shape(self) -> tuple[int, int]:
        """(rows, length)."""
        return len(self._rows), self._length

    @property
    def words(self) -> Array:
        """C-contiguous uint64, (rows, ceil(length / 64)). A read-only copy for a stepped slice."""
        if self._rows.flags.c_contiguous:
            return self._rows
        words = self._rows.copy()
        words.flags.writeable = False
        return words

    def unpack(self, dtype: DTypeLike = bool) -> Array:
        """The genes as a new (rows, length) array."""
        dtype = checks.numeric_dtype("dtype", dtype)
        genes = memory.empty(self.shape, dtype, "the unpacked population")
        if genes.itemsize > 8:
            genes[...] = self.unpack()
        else:
            one, _ = bit_patterns(genes.dtype)
            packing.unpack_run(self.words.ravel(), 0, one, checks.unsigned(genes))
        return genes

    def count(self) -> Array:
        """The number of ones in each row, as int64."""
        counts = np.empty(len(self._rows), np.int64)
        packing.count_rows(self.words, self._length, counts)
        return counts

    def dot(self, weights: ArrayLike) -> Array:
        """Each row's sum of `weights` over its ones: exact int64 for integers, else float64."""
        values = checks.numeric("weights", weights)
        if values.shape != (self._length,):
            raise ValueError(f"weights must have shape ({self._length},), not {values.shape}")
        floats = values.dtype.kind == "f"
        if floats and np.isnan(values.max()):
            raise ValueError(checks.first_where("weights", values, np.isnan(values)))
        if not floats and _may_overflow(values):
            raise ValueError("weights are too large to sum in int64; pass them as floats")
        padded = np.zeros(64 * self._rows.shape[1], np.float64 if floats else np.uint64)
        padded[: self._length] = values  # negative integers wrap around, and their sums wrap back
        sums = np.empty(len(self._rows), padded.dtype)
        packing.dot_rows(self.words, padded, sums)
        return sums if floats else sums.view(np.int64)

    def copy(self) -> Self:
        """A copy that shares no memory."""
        return self._wrap(clean_words(self).copy(), self._length)

    __copy__ = copy

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Self]:
        return (self[row] for row in range(len(self)))

    def __getitem__(self, rows: Any) -> Self:
        """Rows, as NumPy picks them: an integer or a slice gives a view, an array a copy."""
        return self._wrap(np.atleast_2d(self._rows[_row_index(rows)]), self._length)

    def __setitem__(self, rows: Any, other: PackedBits | ArrayLike) -> None:
        source = other if isinstance(other, PackedBits) else pack(other)
        if source._length != self._length:
            raise ValueError(f"cannot assign rows of length {source._length} to {self._length}")
        try:
            self._rows[_row_index(rows)] = clean_words(source)
        except ValueError:
            if not self._rows.flags.writeable:
                raise
            raise ValueError(f"cannot assign {len(source)} rows to {len(self[rows])}") from None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, PackedBits):
            return NotImplemented
        same_length = self._length == other._length
        return same_length and np.array_equal(clean_words(self), clean_words(other))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("PackedBits cannot become an array without a copy")
        return self.unpack(bool if dtype is None else dtype)

    def __getstate__(self) -> dict[str, Any]:
        return {"words": clean_words(self), "length": self._length}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self._rows, self._length = saved["words"], saved["length"]

    def __repr__(self) -> str:
        return f"<fastiea.PackedBits: {len(self)} rows of {self._length} bits>"


def pack(bits: PackedBits | ArrayLike) -> PackedBits:
    """Pack rows of zeros and ones, of any numeric dtype. A 1-D input is one row.

    >>> import fastiea as fi
    >>> fi.pack([[1, 0, 1], [0, 1, 1]]).words.tolist()
    [[5], [6]]
    """
    if isinstance(bits, PackedBits):
        return bits.copy()
    genes = checks.numeric("bits", bits)
    if genes.ndim > 2:
        raise ValueError(f"bits must have one or two axes, not shape {genes.shape}")
    return PackedBits._wrap(words_of("bits", genes, 1), genes.shape[-1])


def clean_words(packed: PackedBits) -> Array:
    """`packed.words`, or a copy with the padding cleared if a caller has set padding bits."""
    words = packed.words
    if packing.has_padding(words, packed._length):
        words = words.copy()
        words[:, -1] &= np.uint64((1 << packed._length % 64) - 1)
    return words


def width_of(length: int) -> int:
    """The words in a row of `length` genes."""
    return (length + 63) // 64


def _row_index(rows: Any) -> Any:
    if isinstance(rows, tuple) or rows is None or np.ndim(rows) > 1 or isinstance(rows, bool):
        raise TypeError("PackedBits is indexed by rows alone; unpack it to reach single genes")
    return rows


def _may_overflow(integers: Array) -> bool:
    largest = max(int(integers.max()), -int(integers.min()))
    return largest * len(integers) >= 2**63 and sum(map(abs, integers.tolist())) >= 2**63


@functools.cache
def bit_patterns(dtype: np.dtype[Any]) -> tuple[int, int]:
    """As int64: the bit pattern of 1 in `dtype`, and a mask that ignores the sign of -0.0."""
    one, minus_zero = checks.unsigned(np.array([1, -0.0]).astype(dtype)).astype(np.int64)
    return int(one), ~int(minus_zero)


def words_of(name: str, genes: Array, threads: int | None) -> Array:
    """Pack a numeric array along its last axis, into (rows, width), checking that it holds bits."""
    length = genes.shape[-1]
    words = memory.empty((genes.size // length, width_of(length)), np.uint64, f"packing {name}")
    # Long doubles have no unsigned view, so they become bytes, where 2 marks a non-bit.
    raw = genes if genes.itemsize <= 8 else (genes != 0).astype(np.uint8) << (genes != 1)
    if raw.ndim > 2 or not raw.flags.aligned:
        if not raw.flags.c_contiguous:
            memory.require(raw.nbytes, f"a contiguous copy of {name}")
        raw = np.require(raw, requirements=("C", "A"))
    rows = checks.unsigned(raw).reshape(-1, length)
    kernel = packing.pack_rows if rows.flags.c_contiguous else packing.pack_scattered
    byte_ns = 0.03 if rows.flags.c_contiguous else 0.3
    args = (rows, *bit_patterns(raw.dtype), words)
    row_ns = length * raw.itemsize * byte_ns + 2
    if not all(run_chunks(kernel, args, len(rows), row_ns, threads)):
        wrong = (genes != 0) & (genes != 1)
        if wrong.any():  # a bool may be any non-zero byte
            found = checks.first_where(name, genes, wrong)
            raise ValueError(f"{name} must hold only 0 and 1, but {found}")
    return words
