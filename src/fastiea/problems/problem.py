"""What all problems share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks, memory
from fastiea._support.aliases import Array
from fastiea._support.threads import run_chunks
from fastiea.bits.packed import PackedBits, clean_words, words_of
from fastiea.kernels.evolving.scoring import PROBLEM, score_strings, tallies_of

MAX_LENGTH = 2**32
_SCORED_AT_ONCE = 256


class Problem:
    """A score for each string of `length` bits."""

    length: int
    optimum: float | None = None
    """The highest score, where that is known."""

    _state: Array
    _is_exact = True  # its scores, and so its optimum, are free of the rounding of long sums
    _numbers: tuple[int | None, int] = None, 1  # of the problem and its instance, in IOHprofiler

    def __call__(self, bits: PackedBits | ArrayLike) -> Any:
        """A float for each row of a matrix or of `PackedBits`, or one for a 1-D array."""
        genes = bits if isinstance(bits, PackedBits) else checks.numeric("bits", bits)
        if len(genes.shape) > 2 or genes.shape[-1] != self.length:
            raise ValueError(f"bits must have shape (rows, {self.length}), not {genes.shape}")
        words = clean_words(genes) if isinstance(genes, PackedBits) else words_of("bits", genes, 1)
        scores = self._score(np.require(words, requirements="W")) if len(words) else np.empty(0)
        return scores if len(genes.shape) == 2 else float(scores[0])

    @property
    def name(self) -> str:
        """For tables and files."""
        return type(self).__name__

    def __repr__(self) -> str:
        return f"<fastiea problem: {self.name} on {self.length:,} bits>"

    def _compiled(self) -> Array:
        """The problem as this process's kernels take it."""
        return self._state

    def _score(self, words: Array) -> Array:
        state, scores = self._compiled(), np.empty(len(words))
        tallies = np.empty((min(len(words), _SCORED_AT_ONCE), tallies_of(state)))
        run_chunks(score_strings, (state, words, tallies, scores), len(words), len(state), 1)
        return scores


def checked_length(length: Any) -> int:
    """A problem's number of bits."""
    return checks.integer("length", length, 1, MAX_LENGTH)


def problem_state(kind: int, length: int, **parts: Any) -> Array:
    """A `PROBLEM` that has just these parts."""
    sizes = dict.fromkeys(("levels", "sums", "padded", "rows", "blocks", "block"), 0)
    memory.require(8 * PROBLEM.size(**sizes | parts), "the problem")
    return PROBLEM.new(**sizes | parts, kind=kind, length=length)
