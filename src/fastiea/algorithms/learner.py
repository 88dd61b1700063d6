"""The preference learner."""

import dataclasses
import math

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea.algorithms.protocol import Algorithm, laid_out
from fastiea.kernels.designs.clones import new_clone_remover
from fastiea.kernels.steps import learner
from fastiea.spaces.space import Space


@dataclasses.dataclass(frozen=True, kw_only=True)
class PreferenceLearner(Algorithm):
    """Fits a Bayesian model of utility to the picks, and fills each round by sampling it.

    It learns for itself how far a taste is shared between chromosomes, how noisy the picks are,
    and how fast to forget. It uses only which designs were picked: not their order, nor scores.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.integer("picks", self.picks, 1, 2)

    def new_state(self, space: Space, rounds: int) -> Array:
        remover = new_clone_remover(space.alleles, space.chromosomes, self.size)
        return laid_out(
            learner.LEARNER,
            "the learner's model",
            alleles=int(space.alleles.sum()),
            chromosomes=space.chromosomes,
            length=math.prod(space.shape),
            shown=self.size,
            memory=min(rounds, learner.MEMORY),
            remover_size=len(remover),
            remover=remover,
        )

    start = staticmethod(learner.learner_start)
    step = staticmethod(learner.learner_step)
