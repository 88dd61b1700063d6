"""CAPM's array with all its T cells in memory (the comparative study, section 2.3)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastiea.reference.random import generator


class AppearanceArray:
    """The probability array M."""

    def __init__(self, alleles: ArrayLike, *, alpha: float) -> None:
        self.shape = tuple(np.asarray(alleles).tolist())
        self.size = int(np.prod(self.shape))
        self.alpha = alpha
        self._m = np.full(self.shape, 1 / self.size)

    def update(self, cells: ArrayLike) -> None:
        """Equation (3) for each chromosome, each time scaling the array back to sum 1."""
        for cell in map(tuple, np.reshape(cells, (-1, len(self.shape)))):
            delta = self._m[cell] * (1.0 + self.alpha) - self._m[cell]
            self._m[cell] += delta
            self._m /= 1.0 + delta

    def probability(self, cells: ArrayLike, *, log: bool = False) -> Any:
        """The probability of each chromosome along the last axis."""
        chances = self._m[tuple(np.moveaxis(np.asarray(cells), -1, 0))]
        return np.log(chances) if log else chances

    def sample(self, count: int, *, rng: Any = None) -> NDArray[np.int64]:
        """Independent chromosomes."""
        cells = generator(rng).choice(self.size, count, p=self._m.ravel())
        return np.stack(np.unravel_index(cells, self.shape), axis=-1)

    def mutate(
        self, x: ArrayLike, *, mu: float, uniform: float = 0.0, rng: Any = None
    ) -> NDArray[Any]:
        """Equation (4), for each gene with probability mu."""
        random = generator(rng)
        mutant = np.array(x)
        for position in np.ndindex(mutant.shape):
            if random.random() < mu:
                if random.random() < uniform:
                    reference = random.integers(self.shape)
                else:
                    reference = self.sample(1, rng=random)[0]
                mutant[position] = reference[position[-1]]
        return mutant

    def marginal(self, gene: int) -> NDArray[np.float64]:
        """The array summed over all other genes."""
        return np.moveaxis(self._m, gene, 0).reshape(self.shape[gene], -1).sum(1)

    def to_dense(self) -> NDArray[np.float64]:
        """A copy of the array."""
        return self._m.copy()
