"""The preference learner."""

import dataclasses
import math

import numpy as np

from fastiea._support.aliases import Array
from fastiea.algorithms.protocol import Algorithm, laid_out
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.learning.model import MODEL, first_values, observe
from fastiea.kernels.learning.sampler import advance_chains
from fastiea.kernels.steps import learner
from fastiea.rng import Rng
from fastiea.spaces.space import Space


@dataclasses.dataclass(frozen=True, kw_only=True)
class PreferenceLearner(Algorithm):
    """Fits a Bayesian model of utility to the answers, and fills each round by sampling it.

    It learns for itself how far a taste is shared between chromosomes, which genes matter, how
    noisy the answers are, and how fast to forget. It uses the order of the picks or of the scores,
    and dislikes.

    >>> import fastiea as fi
    >>> space = fi.Space({"hue": fi.Real(0, 360, cyclic=True)})
    >>> person = fi.users.IdealPoint(space, {"hue": 200})
    >>> search = fi.Search(space, fi.PreferenceLearner(size=4), seed=1)
    >>> for _ in range(8):
    ...     search.tell(scores=person(search.ask()))
    >>> abs(space.decode(search.best())[0]["hue"] - 200) < 10
    True
    """

    def new_state(self, space: Space, rounds: int) -> Array:
        model = new_model(space, self.size, min(rounds, learner.MEMORY))
        parts = parts_of(MODEL, model)
        return laid_out(
            learner.LEARNER,
            "the learner's model",
            model_size=len(model),
            length=math.prod(space.shape),
            cells=space.chromosomes * int(parts.head["alleles"]),
            labels=len(parts.labels),
            axes=len(parts.axes),
            shown=self.size,
            model=model,
        )

    start = staticmethod(learner.learner_start)
    step = staticmethod(learner.learner_step)
    steer = staticmethod(learner.learner_steer)

    @property
    def _shows_no_twins(self) -> bool:
        return True

    @property
    def _learns_from_all(self) -> bool:
        return self.step is learner.learner_step

    def _observe(self, state: Array, designs: Array, scores: Array, pick: Array, rng: Rng) -> None:
        parts = parts_of(learner.LEARNER, state)
        parts_of(MODEL, parts.model).head["round"] += 1
        parts.pick[:] = pick.ravel()
        # A round that is larger than its own is taken in parts, each with the best design.
        best, *others = np.argsort(-scores, kind="stable")
        for first in range(0, len(others) if self.size > 1 else 0, max(self.size - 1, 1)):
            places = [best, *others[first : first + self.size - 1]]
            observe(parts.model, designs[places], scores[places])
        advance_chains(parts.model, learner.MOST_LEAPS, True, rng)

    def best_guess(self, state: Array) -> Array | None:
        parts = parts_of(learner.LEARNER, state)
        head = parts_of(MODEL, parts.model).head
        return parts.guess.reshape(head["chromosomes"], -1) if head["round"] else None


def new_model(space: Space, size: int, memory: int) -> Array:
    """A model that has seen nothing, with room for `memory` answers to rounds of `size`."""
    values = first_values(space.alleles, space.kinds, space.varies, space.chromosomes)
    return laid_out(MODEL, "the learner's model", shown=size, memory=memory, **values)
