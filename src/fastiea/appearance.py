"""CAPM's probability array (the comparative study, section 2.3)."""

import math
import threading
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks, memory
from fastiea._support.aliases import Array
from fastiea._support.logarithms import probabilities_from
from fastiea._support.threads import run_chunks
from fastiea.kernels.designs import appearance
from fastiea.kernels.random.splitmix import next_key
from fastiea.rng import Seed, state_of

_FIRST_CAPACITY = 64
_CHUNK = 2**19  # rows per kernel call, so that Ctrl-C gets through
_FEW_DRAWS = 256  # up to here, building an alias table never pays


class AppearanceArray:
    """A probability for each of the T = prod(alleles) chromosomes, uniform at first.

    Each pick multiplies a cell by 1 + alpha, and the array is scaled back to sum 1. Memory
    grows only with the cells picked, so T may be of any size.

    >>> import fastiea as fi
    >>> array = fi.AppearanceArray([2, 2], alpha=1.0)
    >>> array.update([0, 1])
    >>> array.to_dense().round(6).tolist()
    [[0.2, 0.4], [0.2, 0.2]]
    """

    def __init__(self, alleles: ArrayLike, *, alpha: float) -> None:
        self._alleles = checks.allele_counts("alleles", alleles)
        self._alpha = checks.non_negative("alpha", alpha)
        self._lock = threading.Lock()
        self._state = self._new_state(_FIRST_CAPACITY)

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of alleles of each gene."""
        return tuple(self._alleles.tolist())

    @property
    def size(self) -> int:
        """T, the number of cells."""
        return math.prod(self.shape)

    @property
    def alpha(self) -> float:
        """The learning factor."""
        return self._alpha

    def update(self, cells: ArrayLike) -> None:
        """Reward each chromosome along the last axis of `cells`; a repeat counts each time."""
        rows = self._rows("cells", checks.whole("cells", cells))
        with self._lock:
            while (done := appearance.appearance_update(self._state, rows[:_CHUNK])) < len(rows):
                if done < _CHUNK:
                    known, picks, _ = appearance.picked(self._state)
                    self._state = self._state_with(known, picks, room=len(known))
                rows = rows[done:]

    def probability(self, cells: ArrayLike, *, log: bool = False) -> Any:
        """The probability of each chromosome along the last axis of `cells`."""
        genes = checks.whole("cells", cells)
        rows = self._rows("cells", genes)
        logs = np.empty(len(rows))
        with self._lock:
            appearance.appearance_log_probability(self._state, rows, logs)
        return probabilities_from(logs.reshape(genes.shape[:-1]), log)

    def sample(self, count: int, *, rng: Seed = None) -> Array:
        """`count` independent chromosomes, as int64 (count, genes)."""
        count = checks.integer("count", count, 0)
        drawn = memory.empty((count, len(self._alleles)), np.int64, "the sample")
        with self._lock:
            if count <= _FEW_DRAWS:
                appearance.appearance_sample(self._state, state_of(rng), drawn)
                return drawn
            cells = appearance.weighted_cells(self._state)
            aliases = None
            if count > cells > 0:
                appearance.alias_cells(self._state, aliases := np.empty((cells, 2), np.int64))
            args = (self._state, aliases, next_key(state_of(rng)), drawn)
            run_chunks(appearance.draw_cells, args, count, 2 + drawn.shape[1], 1)
        return drawn

    def mutate(self, x: ArrayLike, *, mu: float, uniform: float = 0.0, rng: Seed = None) -> Array:
        """Oriented mutation, equation (4), of the chromosomes along the last axis of `x`.

        Each gene is, with probability mu, replaced by that gene of a reference chromosome, and
        so may keep its allele. Every reference is a fresh draw: from this array or, with
        probability `uniform`, from all cells alike. The result has the dtype of `x`.
        """
        mu, uniform = checks.probability("mu", mu), checks.probability("uniform", uniform)
        given = checks.numeric("x", x)
        checks.holds_alleles(given.dtype, self._alleles)
        genes = self._rows("x", checks.whole("x", given)).flatten()
        with self._lock:
            appearance.appearance_mutate(self._state, genes, mu, uniform, state_of(rng))
        return genes.reshape(given.shape).astype(given.dtype, copy=False)

    def marginal(self, gene: int) -> Array:
        """The probability of each allele of one gene."""
        gene = checks.integer("gene", gene, -len(self._alleles), len(self._alleles) - 1)
        count = int(self._alleles[gene])
        memory.require(16 * count, f"the marginal over {count:,} alleles")
        with self._lock:
            cells, shares, floor_share = self._shares()
        return np.bincount(cells[:, gene], shares, count) + floor_share / count

    def to_dense(self) -> Array:
        """All T probabilities, with one axis per gene."""
        memory.require(8 * self.size, f"a dense view of {memory.describe(self.size)} cells")
        with self._lock:
            cells, shares, floor_share = self._shares()
        dense = np.full(self.shape, floor_share / self.size)
        dense[tuple(cells.T)] += shares
        return dense

    def kernel_state(self, *, room: int) -> Array:
        """A copy for `fastiea.kernels` to work on, with space for `room` more picked cells."""
        with self._lock:
            cells, picks, _ = appearance.picked(self._state)
            return self._state_with(cells, picks, checks.integer("room", room, 0, 2**40))

    def copy(self) -> AppearanceArray:
        """An independent array with the same probabilities."""
        twin = object.__new__(type(self))
        twin._alleles, twin._alpha = self._alleles, self._alpha
        twin._lock = threading.Lock()
        with self._lock:
            twin._state = self._state.copy()
        return twin

    __copy__ = copy

    def __getstate__(self) -> dict[str, Any]:
        # Save the pick counts, so that the layout of the kernels' state is free to change.
        with self._lock:
            cells, picks, _ = appearance.picked(self._state)
            saved = {"cells": cells.copy(), "picks": picks.copy()}
        return {"alleles": self._alleles, "alpha": self._alpha, **saved}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        AppearanceArray.__init__(self, saved["alleles"], alpha=saved["alpha"])
        self._state = self._state_with(saved["cells"], saved["picks"], room=0)

    def __repr__(self) -> str:
        cells = len(appearance.picked(self._state)[0])
        return f"<fastiea.AppearanceArray {self.shape}, alpha={self._alpha}, {cells} cells picked>"

    def _rows(self, name: str, genes: Array) -> Array:
        return checks.within_alleles(name, genes, self._alleles)

    def _new_state(self, capacity: int) -> Array:
        size = appearance.appearance_size(len(self._alleles), capacity)
        state = memory.empty((size,), np.int64, "the picked cells")
        appearance.appearance_reset(state, self._alleles, self._alpha)
        return state

    def _state_with(self, cells: Array, picks: Array, room: int) -> Array:
        state = self._new_state(len(cells) + room)
        appearance.restore_picks(state, cells, picks)
        return state

    def _shares(self) -> tuple[Array, Array, float]:
        """The picked cells, each one's excess probability, and the mass that all cells share."""
        cells, _, excess = appearance.picked(self._state)
        floor = appearance.floor_weight(self._state)
        total = floor + excess.sum()
        with np.errstate(under="ignore"):
            return cells, excess / total, floor / total if floor < math.inf else 1.0
