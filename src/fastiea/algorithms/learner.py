"""The preference learner."""

import dataclasses
import math

from fastiea._support import checks, memory
from fastiea.algorithms.classic import CAPM
from fastiea.algorithms.protocol import Algorithm
from fastiea.kernels.compiler.jit import Array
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
        alleles, kept = int(space.alleles.sum()), min(rounds, learner.MEMORY)
        floats = learner.learner_size(
            alleles, space.chromosomes, math.prod(space.shape), self.size, kept
        )
        memory.require(32 * floats, "the learner's model")
        clone_remover = CAPM(size=self.size, picks=self.picks, oriented=False).new_state(space, 0)
        return learner.learner_state(alleles, floats, kept, clone_remover)

    start = staticmethod(learner.learner_start)
    step = staticmethod(learner.learner_step)
