"""The four algorithms of the comparative study: their parameters, and the checks on them."""

import dataclasses
import math
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea.algorithms.protocol import MAX_SIZE, Algorithm, laid_out
from fastiea.kernels.compiler.layout import Layout, parts_of
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.designs.appearance import appearance_reset, appearance_size, count_cells
from fastiea.kernels.designs.clones import at_most_designs, new_clone_remover
from fastiea.kernels.designs.kinds import is_scale
from fastiea.kernels.designs.marginals import MARGINALS, make_uniform, plan_marginals
from fastiea.kernels.designs.rules import FREE
from fastiea.kernels.designs.scales import first_spread
from fastiea.kernels.steps import capm, fpga, pbil, sga
from fastiea.spaces.designs import free_genes
from fastiea.spaces.space import Space

HIGHEST_DEFAULT_MU = 0.7
_FEW_LEVELS = 8


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Classic(Algorithm):
    mu: float | None = None

    _DEFAULT_MU: ClassVar[tuple[float, int]]  # at 20 genes, and the power of its fall, in quarters
    _PAPER: ClassVar[dict[str, Any]]
    _LAYOUT: ClassVar[Layout]

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.integer("picks", self.picks, 1, 2)
        if self.mu is not None:
            self._coerce(checks.probability, "mu")

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """The best rates within the paper's Table 1, on the Trademark Finder."""
        return cls(**cls._PAPER | changes)

    def rate(self, space: Space) -> float:
        """The chance that a gene mutates: `mu`, or by default a rate that suits the space."""
        return self._rate(space, free_genes(space, None))

    def defaults_on(self, space: Space) -> dict[str, Any]:
        return {"mu": self.rate(space)} if self.mu is None else {}

    def _rate(self, space: Space, free: Array) -> float:
        if self.mu is not None:
            return self.mu
        at_twenty, quarters, genes = self._default_rule(space, free)
        root = math.sqrt(math.sqrt(20 / max(genes, 1)))  # `**` differs between systems
        return min(at_twenty * math.prod([root] * quarters), HIGHEST_DEFAULT_MU)

    def _default_rule(self, space: Space, free: Array) -> tuple[float, int, int]:
        """`_DEFAULT_MU`, and the number of genes that it goes by."""
        return *self._DEFAULT_MU, int(np.count_nonzero(free))

    def _varying(self, space: Space, locks: Array | None = None) -> dict[str, Any]:
        """The parts of a state that follow from which genes are free. A layout may lack some."""
        free = free_genes(space, locks)
        varying = free.any(1)
        return {
            "mu": self._rate(space, free),
            "locked": not free.all(),
            "locks": np.where(free, FREE, 0 if locks is None else locks.clip(0)).ravel(),
            "varying": np.count_nonzero(varying),
            "teachers": np.argsort(~varying, kind="stable"),
        }

    def _heed_locks(self, state: Array, space: Space, locks: Array | None) -> None:
        if type(self).new_state.__module__ != __name__:  # a subclass has a state of its own
            return
        parts = parts_of(self._LAYOUT, state)
        for name, value in self._varying(space, locks).items():
            if name in parts.head.dtype.names:
                if name != "spread" or not parts.head["kept"]:  # one that has adapted stays
                    parts.head[name] = value
            elif hasattr(parts, name):
                getattr(parts, name)[:] = value


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Breeding(_Classic):
    ordered_mu: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ordered_mu is not None:
            self._coerce(checks.probability, "ordered_mu")

    def ordered_rate(self, space: Space) -> float:
        """The chance that an ordered gene takes a step: `ordered_mu`, or else `mu`, or else 1."""
        return next(rate for rate in (self.ordered_mu, self.mu, 1.0) if rate is not None)

    def defaults_on(self, space: Space) -> dict[str, Any]:
        used = self.ordered_mu is None and is_scale(space.kinds).any()
        return super().defaults_on(space) | (
            {"ordered_mu": self.ordered_rate(space)} if used else {}
        )

    def _varying(self, space: Space, locks: Array | None = None) -> dict[str, Any]:
        scales = np.count_nonzero(free_genes(space, locks) & is_scale(space.kinds))
        return super()._varying(space, locks) | {"spread": first_spread(int(scales))}

    def _mutation(self, space: Space, copies: int = 1) -> dict[str, Any]:
        """For `sga.mutation_parts`, on chromosomes that hold so many `copies` of each gene."""
        return self._varying(space) | {
            "genes": copies * space.shape[1],
            "ordered_mu": self.ordered_rate(space),
            "ordered": copies * np.count_nonzero(is_scale(space.kinds)),
            "kinds": space.kinds.repeat(copies),
        }


@dataclasses.dataclass(frozen=True, kw_only=True)
class SGA(_Breeding):
    """The picks pass on unchanged; every other design is an even cross of them, mutated.

    >>> import fastiea as fi
    >>> fi.SGA(size=6).rate(fi.Space([4] * 20))
    0.1
    """

    _LAYOUT = sga.SGA
    _DEFAULT_MU = 0.1, 2
    _PAPER: ClassVar = {"mu": 0.1}

    def new_state(self, space: Space, rounds: int) -> Array:
        return sga.SGA.new(**self._mutation(space))

    step = staticmethod(sga.sga_step)


@dataclasses.dataclass(frozen=True, kw_only=True)
class FPGA(_Breeding):
    """Breeds a `population` (ten times `size` by default), and shows those nearest to a pick.

    >>> import fastiea as fi
    >>> fi.Search(fi.Space([4, 4]), fi.FPGA(size=6, population=30)).ask().shape
    (6, 1, 2)
    """

    population: int | None = None

    _LAYOUT = fpga.FPGA
    _DEFAULT_MU = 0.25, 3
    _PAPER: ClassVar = {"mu": 0.25}

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.population is not None:
            self._coerce(partial(checks.integer, least=self.size, most=10 * MAX_SIZE), "population")

    def defaults_on(self, space: Space) -> dict[str, Any]:
        default = {} if self.population else {"population": 10 * self.size}
        return super().defaults_on(space) | default

    def new_state(self, space: Space, rounds: int) -> Array:
        population = self.population or self.defaults_on(space)["population"]
        return laid_out(
            fpga.FPGA,
            "the FPGA's population",
            population=population,
            packs=2 + -(-population // LANES),
            chromosomes=space.chromosomes,
            leaves=max(1 << (population - 1).bit_length(), LANES),
            alleles=space.alleles.repeat(LANES),
            length=math.prod(space.shape),
            metric=space.metric,
            **self._mutation(space, LANES),
        )

    def _varying(self, space: Space, locks: Array | None = None) -> dict[str, Any]:
        in_ranges = (free_genes(space, locks) & is_scale(space.kinds)).any()
        return super()._varying(space, locks) | {"in_ranges": in_ranges}

    def _default_rule(self, space: Space, free: Array) -> tuple[float, int, int]:
        # Beside a small step, a change of label is far. At too low a rate no change of label is
        # ever shown; at too high a one every child has one, so the fine genes are never tuned.
        coarse = np.count_nonzero(free & (~is_scale(space.kinds) | (space.alleles <= _FEW_LEVELS)))
        if 0 < coarse < np.count_nonzero(free):
            return 0.24, 2, int(coarse)
        return super()._default_rule(space, free)

    step = staticmethod(fpga.fpga_step)


@dataclasses.dataclass(frozen=True, kw_only=True)
class PBIL(_Classic):
    """Samples from one distribution per gene, which moves by `alpha` toward the best pick.

    With probability `mu` a distribution also moves by `shift` toward a random allele. If
    `shared`, all chromosomes use one matrix, which moves toward the best pick's mean chromosome.

    >>> import fastiea as fi
    >>> fi.PBIL.paper(size=6).label()
    'PBIL(size=6, mu=0.05, alpha=0.1)'
    """

    alpha: float = 0.3
    shift: float = 0.05
    shared: bool = False

    _LAYOUT = pbil.PBIL
    _DEFAULT_MU = 0.5, 2
    _PAPER: ClassVar = {"mu": 0.05, "alpha": 0.1}

    def __post_init__(self) -> None:
        super().__post_init__()
        self._coerce(checks.probability, "alpha", "shift")
        self._coerce(checks.flag, "shared")

    def new_state(self, space: Space, rounds: int) -> Array:
        copies = 1 if self.shared else space.chromosomes
        plan = plan_marginals(np.tile(space.alleles, copies), np.tile(space.kinds, copies))
        state = laid_out(
            pbil.PBIL,
            "PBIL's matrix",
            matrix_size=MARGINALS.size(**plan),
            chromosomes=space.chromosomes,
            alpha=self.alpha,
            shift=self.shift,
            shared=self.shared,
            **self._varying(space),
        )
        matrix = parts_of(pbil.PBIL, state).matrix
        matrix[:] = MARGINALS.new(**plan)
        make_uniform(matrix)  # equation (1)
        return state

    step = staticmethod(pbil.pbil_step)


@dataclasses.dataclass(frozen=True, kw_only=True)
class CAPM(_Breeding):
    """An SGA whose mutations copy genes from chromosomes like those picked before.

    Each pick multiplies a cell of the array by 1 + `alpha`. A share `uniform` of references is
    drawn from all cells alike. The last three parameters switch its parts off one by one.

    >>> import fastiea as fi
    >>> shown = fi.Search(fi.Space([10]), fi.CAPM()).ask()  # no design twice
    >>> sorted(shown.ravel().tolist())
    [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
    """

    alpha: float = 5.0
    uniform: float = 0.5
    oriented: bool = True
    remove_clones: bool = True
    mutate_elites: bool = True

    _LAYOUT = capm.CAPM
    _DEFAULT_MU = 0.07, 1
    _PAPER: ClassVar = {"mu": 0.05, "alpha": 0.005, "uniform": 0.0}

    def __post_init__(self) -> None:
        super().__post_init__()
        self._coerce(checks.non_negative, "alpha")
        self._coerce(checks.probability, "uniform")
        self._coerce(checks.flag, "oriented", "remove_clones", "mutate_elites")

    def new_state(self, space: Space, rounds: int) -> Array:
        values, bins = self._mutation(space), _bins(space)
        cells = at_most_designs(rounds * self.picks * space.chromosomes, bins)
        state = laid_out(
            capm.CAPM,
            "CAPM's array",
            remover_size=len(values["remover"]),
            array_size=appearance_size(len(bins), cells),
            chromosomes=space.chromosomes,
            alleles=space.alleles,
            # Under rules or conditions, that would favour designs with many neighbours.
            distinct_start=not (space.has_rules or space.has_conditions) and space.varies.all(),
            uniform=self.uniform,
            oriented=self.oriented,
            mutate_elites=self.mutate_elites,
            **values,
        )
        array = parts_of(capm.CAPM, state).array
        appearance_reset(array, bins, self.alpha)
        count_cells(array, bins[space.varies])
        return state

    @property
    def _shows_no_twins(self) -> bool:
        return self.remove_clones

    def _varying(self, space: Space, locks: Array | None = None) -> dict[str, Any]:
        rows = self.size if self.remove_clones else 0
        remover = new_clone_remover(space.alleles, free_genes(space, locks), rows)
        return super()._varying(space, locks) | {"remover": remover}

    def _heed_locks(self, state: Array, space: Space, locks: Array | None) -> None:
        super()._heed_locks(state, space, locks)
        if type(self).new_state is CAPM.new_state:
            bins = _bins(space)[free_genes(space, locks).any(0)]
            count_cells(parts_of(capm.CAPM, state).array, bins)

    start = staticmethod(capm.capm_start)
    step = staticmethod(capm.capm_step)


def _bins(space: Space) -> Array:
    """The shape of CAPM's array."""
    return np.where(is_scale(space.kinds), np.minimum(space.alleles, capm.BINS), space.alleles)
