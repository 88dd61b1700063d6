"""The preference learner."""

import dataclasses

from fastiea._support.aliases import Array
from fastiea.algorithms.protocol import Algorithm, laid_out
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.learning.model import MODEL, first_values
from fastiea.kernels.steps import learner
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

    def best_guess(self, state: Array) -> Array | None:
        parts = parts_of(learner.LEARNER, state)
        head = parts_of(MODEL, parts.model).head
        return parts.guess.reshape(head["chromosomes"], -1) if head["round"] else None


def new_model(space: Space, size: int, memory: int) -> Array:
    """A model that has seen nothing, with room for `memory` answers to rounds of `size`."""
    values = first_values(space.alleles, space.kinds, space.chromosomes)
    return laid_out(MODEL, "the learner's model", shown=size, memory=memory, **values)
