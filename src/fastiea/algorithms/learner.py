"""The preference learner."""

import dataclasses
import math

from fastiea._support.aliases import Array
from fastiea.algorithms.protocol import Algorithm, laid_out
from fastiea.kernels.bits.hashing import slots_for
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.designs.fingerprints import new_multipliers
from fastiea.kernels.designs.scales import first_spread
from fastiea.kernels.learning.model import first_values
from fastiea.kernels.steps import learner
from fastiea.spaces.space import Space

#       kept traj leaps guess off  k    max  var  cool local few most mult rot anti hot
TUNE = [2, 3, 16, 20, 0.0, 2.0, 1.0, 0.5, 0.5, 0.2, 3, 11, 1.0, 0, 1, 1, 0, 0, 0, 0]


@dataclasses.dataclass(frozen=True, kw_only=True)
class PreferenceLearner(Algorithm):
    """Fits a Bayesian model of utility to the answers, and fills each round by sampling it.

    It learns for itself how far a taste is shared between chromosomes, which genes matter, how
    noisy the answers are, and how fast to forget. It uses the order of the picks or of the scores,
    and dislikes.
    """

    def new_state(self, space: Space, rounds: int) -> Array:
        return learner_state(space, self.size, min(rounds, learner.MEMORY))

    start = staticmethod(learner.learner_start)
    step = staticmethod(learner.learner_step)
    steer = staticmethod(learner.learner_steer)

    def best_guess(self, state: Array) -> Array | None:
        parts = parts_of(learner.LEARNER, state)
        return parts.guess.reshape(parts.head["chromosomes"], -1) if parts.head["round"] else None


def learner_state(space: Space, size: int, memory: int) -> Array:
    """A model that has seen nothing, with room for `memory` answers to rounds of `size`."""
    length, values = (
        math.prod(space.shape),
        first_values(space.alleles, space.kinds, space.chromosomes),
    )
    return laid_out(
        learner.LEARNER,
        "the learner's model",
        shown=size,
        memory=memory,
        length=length,
        slots=slots_for(size),
        multipliers=new_multipliers(length),
        spread=first_spread(len(values["axes"])),
        tune=TUNE,
        **values,
    )
