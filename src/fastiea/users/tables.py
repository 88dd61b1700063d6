"""Users given by tables of points."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.designs.judging import TABLES, judge_by_tables
from fastiea.spaces.space import Space
from fastiea.users.protocol import DataUser, Judge, design_rows

type Place = tuple[int, int]  # chromosome, gene
type Pairs = Mapping[tuple[Place, Place], ArrayLike]


class TableUser(DataUser):
    """What the table users share."""

    _kernel = staticmethod(judge_by_tables)

    def __init__(
        self, tables: Array, chances: Array, drift_rounds: int, noise: float, pairs: Pairs | None
    ) -> None:
        if tables.ndim != 4:
            shape = tables.shape[1:]
            raise ValueError(f"a table must have shape (chromosomes, genes, alleles), not {shape}")
        terms = {} if pairs is None else checks.instance("pairs", pairs, Mapping)
        self._noise = checks.non_negative("noise", noise)
        count, chromosomes, genes, widest = tables.shape
        checked = [_checked_pair(key, terms[key], tables.shape[1:]) for key in terms]
        matrices = [points for _, points in checked]
        starts = np.cumsum([0, *(points.size for points in matrices)])
        self._shape, self._extents = tables.shape[1:], [points.shape for points in matrices]
        self._epsilon = max(_epsilon_of(each) for each in (tables, *matrices))
        # Whole numbers add up exactly, unless two tables are blended.
        self._whole = not drift_rounds and all(map(_is_whole, (tables, *matrices)))
        self._data = TABLES.new(
            count=count,
            length=chromosomes * genes,
            widest=widest,
            terms=len(checked),
            entries=starts[-1],
            drift_rounds=drift_rounds,
            noise=self._noise,
            cumulative=np.cumsum(chances),
            tables=tables.reshape(count, -1, widest),
        )
        parts = parts_of(TABLES, self._data)
        for k, (positions, points) in enumerate(checked):
            parts.pairs[k] = *positions, starts[k], points.shape[1]
            parts.pair_points[starts[k] : starts[k + 1]] = points.flat

    def judge_on(self, space: Space) -> Judge:
        alleles, (*shape, widest) = space.alleles, self._shape
        if tuple(shape) != space.shape or widest < alleles.max():
            wanted = (*space.shape, int(alleles.max()))
            raise ValueError(f"the user's table has shape {(*shape, widest)}, but needs {wanted}")
        parts, used = parts_of(TABLES, self._data), np.arange(widest) < alleles[:, None]
        tables = parts.tables.reshape(-1, *self._shape)
        for table in () if np.isfinite(tables).all() else tables:
            checks.finite("the user's table", np.where(used, table, 0))
        # A sum's rounding error follows its terms: here, the best entry of each gene and pair.
        terms = abs(tables.max(-1, where=used, initial=-np.inf)).max(0).ravel()
        if self._extents:
            self._require_pairs(np.tile(alleles, space.chromosomes))
            terms = np.r_[terms, abs(np.maximum.reduceat(parts.pair_points, parts.pairs[:, 2]))]
        error = self._epsilon + max(len(terms), 64) * np.finfo(float).eps
        rounding = None if self._whole and terms.sum() < 2**53 else float((error * terms).sum())
        return Judge(judge_by_tables, self._data, self.noise > 0, rounding)

    def _require_pairs(self, alleles: Array) -> None:
        """Refuse a matrix of `pairs` that does not cover the alleles of its positions."""
        positions = parts_of(TABLES, self._data).pairs[:, :2]
        for extent, (rows, columns) in zip(self._extents, alleles[positions], strict=True):
            if rows > extent[0] or columns > extent[1]:
                raise ValueError(
                    f"a matrix in pairs must cover its genes' {rows} x {columns} alleles"
                )

    def _checked_rows(self, designs: Array) -> Array:
        rows = design_rows(designs, self._shape[:2], np.full(*self._shape[1:]))
        if self._extents:
            self._require_pairs(rows.max(0).ravel() + 1)
        return rows


def _checked_pair(places: Any, points: ArrayLike, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """A pair's two flat positions, and its matrix."""
    where, matrix = checks.whole("a key of pairs", places), checks.numeric("pairs", points)
    if where.shape != (2, 2) or not ((where >= 0) & (where < shape[:2])).all():
        raise ValueError(f"a key of pairs must be two (chromosome, gene) places, not {places}")
    if checks.finite("pairs", matrix).ndim != 2 or max(matrix.shape) > shape[2]:
        raise ValueError(f"pairs[{places}] must be a matrix of at most {shape[2]} x {shape[2]}")
    return where @ (shape[1], 1), matrix


def _is_whole(points: Array) -> bool:
    return points.dtype.kind != "f" or np.array_equal(points, points.round(), equal_nan=True)


def _epsilon_of(points: Array) -> float:
    return float(np.finfo(points.dtype).eps) if points.dtype.kind == "f" else 0.0


class Utility(TableUser):
    """Scores the plain sum of `table[chromosome, gene, allele]` over a design.

    Entries past a gene's allele count are ignored. `pairs` maps two (chromosome, gene) places to
    a matrix of further points for their alleles. `noise` is the standard deviation of a normal
    error on each score.

    >>> import fastiea as fi
    >>> fi.users.Utility([[[0, 5], [1, 2]]])([[[1, 0]], [[0, 0]]]).tolist()
    [6.0, 1.0]
    """

    def __init__(self, table: ArrayLike, *, pairs: Pairs | None = None, noise: float = 0.0) -> None:
        super().__init__(checks.numeric("table", table)[None], np.ones(1), 0, noise, pairs)


class Fluctuating(TableUser):
    """Judges each round by one of several `tables`, drawn with the given `chances`."""

    def __init__(
        self,
        tables: ArrayLike,
        *,
        chances: ArrayLike,
        pairs: Pairs | None = None,
        noise: float = 0.0,
    ) -> None:
        stacked, law = checks.numeric("tables", tables), checks.distribution("chances", chances)
        if law.shape != stacked.shape[:1]:
            raise ValueError(f"chances must have one entry for each of the {len(stacked)} tables")
        super().__init__(stacked, law, 0, noise, pairs)


class Drifting(TableUser):
    """Moves evenly from the table `first`, in round 1, to `last`, from round `until` on."""

    def __init__(
        self,
        first: ArrayLike,
        last: ArrayLike,
        *,
        until: int,
        pairs: Pairs | None = None,
        noise: float = 0.0,
    ) -> None:
        tables = checks.numeric("first", first), checks.numeric("last", last)
        if tables[0].shape != tables[1].shape:
            raise ValueError(
                f"first and last differ in shape: {tables[0].shape}, {tables[1].shape}"
            )
        rounds = checks.integer("until", until, 2, 2**53) - 1
        super().__init__(np.stack(tables), np.zeros(2), rounds, noise, pairs)
