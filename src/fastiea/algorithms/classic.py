"""The four algorithms of the comparative study: their parameters, and the checks on them."""

import dataclasses
import math
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from fastiea._support import checks, memory
from fastiea._support.aliases import Array
from fastiea.algorithms.protocol import MAX_SIZE, Algorithm, laid_out
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.designs.appearance import appearance_reset, appearance_size
from fastiea.kernels.designs.clones import at_most_designs, new_clone_remover
from fastiea.kernels.steps import capm, pbil, sga
from fastiea.spaces.space import Space

HIGHEST_DEFAULT_MU = 0.7


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Classic(Algorithm):
    mu: float | None = None

    _DEFAULT_MU: ClassVar[
        tuple[float, int]
    ]  # at 20 genes, and the power by which it falls, in 1/4s
    _PAPER: ClassVar[dict[str, Any]]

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
        if self.mu is not None:
            return self.mu
        at_twenty, quarters = self._DEFAULT_MU
        root = math.sqrt(math.sqrt(20 / math.prod(space.shape)))  # `**` differs between systems
        return min(at_twenty * math.prod([root] * quarters), HIGHEST_DEFAULT_MU)

    def defaults_on(self, space: Space) -> dict[str, Any]:
        return {"mu": self.rate(space)} if self.mu is None else {}


@dataclasses.dataclass(frozen=True, kw_only=True)
class SGA(_Classic):
    """The picks pass on unchanged; every other design is an even cross of them, mutated."""

    _DEFAULT_MU = 0.1, 2
    _PAPER: ClassVar = {"mu": 0.1}

    def new_state(self, space: Space, rounds: int) -> Array:
        return np.array([self.rate(space)])

    step = staticmethod(sga.sga_step)


@dataclasses.dataclass(frozen=True, kw_only=True)
class FPGA(_Classic):
    """Breeds a `population` (ten times `size` by default), and shows those nearest to a pick."""

    population: int | None = None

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
        bred = self.population or self.defaults_on(space)["population"]
        return laid_out(
            sga.FPGA,
            "the FPGA's population",
            bred=bred,
            chromosomes=space.chromosomes,
            genes=space.shape[1],
            leaves=1 << (bred - 1).bit_length(),
            mu=self.rate(space),
        )

    step = staticmethod(sga.fpga_step)


@dataclasses.dataclass(frozen=True, kw_only=True)
class PBIL(_Classic):
    """Samples from one distribution per gene, which moves by `alpha` toward the best pick.

    With probability `mu` a distribution also moves by `shift` toward a random allele. If
    `shared`, all chromosomes use one matrix, which moves toward the best pick's mean chromosome.
    """

    alpha: float = 0.3
    shift: float = 0.05
    shared: bool = False

    _DEFAULT_MU = 0.5, 2
    _PAPER: ClassVar = {"mu": 0.05, "alpha": 0.1}

    def __post_init__(self) -> None:
        super().__post_init__()
        self._coerce(checks.probability, "alpha", "shift")
        self._coerce(checks.flag, "shared")

    def new_state(self, space: Space, rounds: int) -> Array:
        alleles = space.alleles
        memory.require(24 * space.chromosomes * int((alleles + 7).sum()), "PBIL's matrix")
        rates = self.rate(space), self.alpha, self.shift
        return pbil.pbil_state(*rates, self.shared, alleles, space.chromosomes)

    step = staticmethod(pbil.pbil_step)


@dataclasses.dataclass(frozen=True, kw_only=True)
class CAPM(_Classic):
    """An SGA whose mutations copy genes from chromosomes like those picked before.

    Each pick multiplies a cell of the array by 1 + `alpha`. A share `uniform` of references is
    drawn from all cells alike. The last three parameters switch its parts off one by one.
    """

    alpha: float = 5.0
    uniform: float = 0.5
    oriented: bool = True
    remove_clones: bool = True
    mutate_elites: bool = True

    _DEFAULT_MU = 0.07, 1
    _PAPER: ClassVar = {"mu": 0.05, "alpha": 0.005, "uniform": 0.0}

    def __post_init__(self) -> None:
        super().__post_init__()
        self._coerce(checks.non_negative, "alpha")
        self._coerce(checks.probability, "uniform")
        self._coerce(checks.flag, "oriented", "remove_clones", "mutate_elites")

    def new_state(self, space: Space, rounds: int) -> Array:
        alleles, chromosomes = space.alleles, space.chromosomes
        cells = at_most_designs(rounds * self.picks * chromosomes, alleles)
        remover = new_clone_remover(alleles, chromosomes, self.size * self.remove_clones)
        state = laid_out(
            capm.CAPM,
            "CAPM's array",
            remover_size=len(remover),
            array_size=appearance_size(len(alleles), cells),
            remover=remover,
            mu=self.rate(space),
            uniform=self.uniform,
            oriented=self.oriented,
            mutate_elites=self.mutate_elites,
        )
        appearance_reset(parts_of(capm.CAPM, state).array, alleles, self.alpha)
        return state

    start = staticmethod(capm.capm_start)
    step = staticmethod(capm.capm_step)
