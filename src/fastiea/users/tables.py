"""Users given by tables of points."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks
from fastiea.kernels.compiler.jit import Array
from fastiea.kernels.designs.judging import Context, judge_by_tables, table_data
from fastiea.rng import Rng
from fastiea.spaces.space import Space

Place: TypeAlias = tuple[int, int]  # chromosome, gene
Pairs: TypeAlias = Mapping[tuple[Place, Place], ArrayLike]


class TableUser:
    """What the table users share: they are data, and run compiled with no compile of their own."""

    def __init__(
        self, tables: Array, chances: Array, drift_rounds: int, noise: float, pairs: Pairs | None
    ) -> None:
        if tables.ndim != 4:
            shape = tables.shape[1:]
            raise ValueError(f"a table must have shape (chromosomes, genes, alleles), not {shape}")
        terms = {} if pairs is None else checks.instance("pairs", pairs, Mapping)
        self._noise = checks.non_negative("noise", noise)
        self._tables = np.array(tables, np.float64)
        count, chromosomes, genes, widest = tables.shape
        self._places = np.zeros((len(terms), 2), np.int64)
        self._pairs = np.full((len(self._places), widest, widest), np.nan)
        for k, (places, points) in enumerate(terms.items()):
            where, values = checks.whole("a key of pairs", places), checks.finite("pairs", points)
            if where.shape != (2, 2) or not ((where >= 0) & (where < (chromosomes, genes))).all():
                raise ValueError(
                    f"a key of pairs must be two (chromosome, gene) places, not {places}"
                )
            if values.ndim != 2 or max(values.shape) > widest:
                raise ValueError(f"pairs[{places}] must be a matrix of at most {widest} x {widest}")
            self._places[k] = where @ (genes, 1)
            self._pairs[k, : values.shape[0], : values.shape[1]] = values
        self._data = table_data(
            self._tables.reshape(count, -1, widest),
            chances,
            drift_rounds,
            self.noise,
            self._places,
            self._pairs,
        )

    @property
    def noise(self) -> float:
        """The standard deviation of the error on each score."""
        return self._noise

    def __call__(self, shown: ArrayLike, context: Context | None = None) -> Array:
        """The score of each design. Without a context: in round 1, with fresh randomness."""
        return self._judge(shown, context)[0]

    def utility(self, shown: ArrayLike, context: Context | None = None) -> Array:
        """The scores without their noise."""
        return self._judge(shown, context)[1]

    def data_for(self, space: Space) -> Array:
        """The kernel's data, once the tables are known to cover `space`."""
        alleles, (*shape, widest) = space.alleles, self._tables.shape[1:]
        if tuple(shape) != space.shape or widest < alleles.max():
            wanted = (*space.shape, int(alleles.max()))
            raise ValueError(f"the user's table has shape {(*shape, widest)}, but needs {wanted}")
        used = np.arange(widest) < alleles[:, None]
        for table in self._tables:
            checks.finite("the user's table", np.where(used, table, 0))
        for points, (rows, columns) in zip(
            self._pairs, alleles[self._places % len(alleles)], strict=True
        ):
            if np.isnan(points[:rows, :columns]).any():
                raise ValueError(
                    f"a matrix in pairs must cover its genes' {rows} x {columns} alleles"
                )
        return self._data

    def _judge(self, shown: ArrayLike, context: Context | None) -> Array:
        designs, (*shape, widest) = checks.whole("shown", shown), self._tables.shape[1:]
        if designs.shape[-2:] != tuple(shape):
            raise ValueError(
                f"shown must hold designs of shape {tuple(shape)}, not {designs.shape}"
            )
        checks.within_alleles("shown", designs, np.full(shape[1], widest))
        rows = designs.reshape(-1, *shape).copy()
        run, round_, rng = (
            (0, 1, None) if context is None else (context.run, context.round, context.rng)
        )
        context = Context(int(run), int(round_), rng if isinstance(rng, Rng) else Rng(rng))
        judged = np.empty((2, len(rows)))
        if not judge_by_tables(self._data, rows, context, *judged):
            judged[1] = judged[0]
        return judged.reshape(2, *designs.shape[:-2])


class Utility(TableUser):
    """Scores the plain sum of `table[chromosome, gene, allele]` over a design.

    Entries past a gene's allele count are ignored. `pairs` maps two (chromosome, gene) places to
    a matrix of further points for their alleles. `noise` is the standard deviation of a normal
    error on each score.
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
