"""The preference learner."""

import dataclasses

from fastiea._support.aliases import Array
from fastiea.algorithms.model import new_learner, record_answer
from fastiea.algorithms.prior import Prior
from fastiea.algorithms.protocol import Algorithm
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.learning.model import MODEL
from fastiea.kernels.learning.sampler import advance_chains
from fastiea.kernels.learning.state import LEARNER
from fastiea.kernels.steps import learner
from fastiea.rng import Rng
from fastiea.spaces.space import Space

_OBSERVATIONS_A_ROUND = 2  # "no difference" takes two


@dataclasses.dataclass(frozen=True, kw_only=True)
class PreferenceLearner(Algorithm):
    """Fits a Bayesian model of utility to the answers, and fills each round by sampling it.

    It learns for itself which genes matter and how, how far a taste is shared between chromosomes,
    how noisy the answers are, and how fast to forget. A `Crowd` as its `prior` is a head start.

    >>> import fastiea as fi
    >>> space = fi.Space({"hue": fi.Real(0, 360, cyclic=True)})
    >>> person = fi.users.IdealPoint(space, {"hue": 200})
    >>> search = fi.Search(space, fi.PreferenceLearner(size=4), seed=1)
    >>> for _ in range(8):
    ...     search.tell(scores=person(search.ask()))
    >>> abs(space.decode(search.best())[0]["hue"] - 200) < 10
    True
    """

    prior: Prior | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.prior, Prior | None):
            raise TypeError(f"prior must be a fastiea.Crowd, not {type(self.prior).__name__}")

    def new_state(self, space: Space, rounds: int) -> Array:
        memory = min(_OBSERVATIONS_A_ROUND * rounds, learner.MEMORY)
        return new_learner(space, self.size, memory, self.prior)

    start = staticmethod(learner.learner_start)
    step = staticmethod(learner.learner_step)
    steer = staticmethod(learner.learner_steer)

    @property
    def _shows_no_twins(self) -> bool:
        return True

    @property
    def _learns_from_all(self) -> bool:
        return self.step is learner.learner_step

    def _observe(
        self, state: Array, designs: Array, scores: Array, pick: Array | None, rng: Rng
    ) -> None:
        model = parts_of(LEARNER, state).model
        record_answer(model, designs, scores)
        if pick is not None:
            learner.take_pick(state, pick.flatten(), False, len(designs))
        advance_chains(model, learner.MOST_LEAPS, True, rng)

    def best_guess(self, state: Array) -> Array | None:
        parts = parts_of(LEARNER, state)
        chromosomes = parts_of(MODEL, parts.model).head["chromosomes"]
        advised = parts.head["picked"] or parts.head["informed"]
        return parts.advice.reshape(chromosomes, -1) if advised else None
