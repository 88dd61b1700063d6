"""What all problems share."""

import functools
import zlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks, memory
from fastiea._support.aliases import Array
from fastiea._support.threads import run_chunks
from fastiea.bits.packed import PackedBits, clean_words, words_of
from fastiea.kernels.evolving.scoring import PROBLEM, score_strings, tallies_of
from fastiea.problems.ioh import IohProblem

MAX_LENGTH = 2**32
_SCORED_AT_ONCE = 256
TOO_FINE = "a score is a float64, which holds 53 binary digits"


class Problem:
    """The base of all problems: a score to maximise for each string of `length` bits.

    >>> import fastiea as fi
    >>> class Zeros(fi.problems.Problem):
    ...     length, optimum = 8, 8.0
    ...
    ...     def __call__(self, bits):
    ...         return (bits == 0).sum(axis=-1)
    >>> fi.evolve(Zeros(), seed=1, progress=False).best.tolist()
    [8.0]
    """

    length: int
    optimum: float | None = None
    """The highest score, where that is known."""

    _state: Array
    _is_exact = True  # its scores, and so its optimum, are free of the rounding of long sums
    _has_data = True  # whether more than its name and length defines it
    _ioh: IohProblem | None = None

    def __call__(self, bits: PackedBits | ArrayLike) -> Any:
        """Score each row of a matrix or of `PackedBits`. A 1-D array gives one float."""
        genes = bits if isinstance(bits, PackedBits) else checks.numeric("bits", bits)
        if len(genes.shape) > 2 or genes.shape[-1] != self.length:
            raise ValueError(f"bits must have shape (rows, {self.length}), not {genes.shape}")
        words = clean_words(genes) if isinstance(genes, PackedBits) else words_of("bits", genes, 1)
        scores = self._score(np.require(words, requirements="W")) if len(words) else np.empty(0)
        return scores if len(genes.shape) == 2 else float(scores[0])

    @property
    def name(self) -> str:
        """The problem's name in tables and files."""
        return type(self).__name__

    def __repr__(self) -> str:
        return f"<fastiea problem: {self.name} on {self.length:,} bits>"

    @functools.cached_property
    def _export_name(self) -> str:
        """The name, with a checksum of any data, so that no other problem of its length has it."""
        return f"{self.name}-{zlib.crc32(self._state.data):08x}" if self._has_data else self.name

    def _compiled(self) -> Array:
        """The `PROBLEM` state for the kernels. An address in it is valid only in this process."""
        return self._state

    def _score(self, words: Array) -> Array:
        state = self._compiled()
        scores = np.empty(len(words))
        tallies = np.empty((min(len(words), _SCORED_AT_ONCE), tallies_of(state)))
        run_chunks(score_strings, (state, words, tallies, scores), len(words), len(state), 1)
        return scores


def checked_length(length: Any) -> int:
    """Check a problem's number of bits, and return it as an int."""
    return checks.integer("length", length, 1, MAX_LENGTH)


def exact_floats(name: str, values: ArrayLike) -> Array:
    """A float64 copy of finite `values`. Raises ValueError if it would round an integer."""
    given = checks.numeric(name, values)
    floats = checks.finite(name, given)
    if given.dtype.kind in "iu":
        with np.errstate(invalid="ignore"):
            rounded = floats.astype(given.dtype) != given
        if rounded.any():
            raise ValueError(f"{checks.first_where(name, given, rounded)}, but {TOO_FINE}")
    return floats


def problem_state(kind: int, length: int, **parts: Any) -> Array:
    """A new `PROBLEM` state with these parts. Sizes that are not given are 0."""
    sizes = dict.fromkeys(("levels", "sums", "padded", "rows", "blocks", "block"), 0)
    memory.require(8 * PROBLEM.size(**sizes | parts), "the problem")
    return PROBLEM.new(**sizes | parts, kind=kind, length=length)
