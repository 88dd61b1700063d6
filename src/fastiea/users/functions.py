"""Users given as functions, and how the simulation loop calls any user."""

import functools
import math
from collections.abc import Callable
from typing import Any, NoReturn

import numba
import numpy as np
from numba import TypingError, float64
from numba.extending import is_jitted

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea.kernels.compiler.layout import Layout, parts_of
from fastiea.kernels.compiler.rng_type import position_of
from fastiea.kernels.compiler.views import designs_view, flat_view, read_only
from fastiea.kernels.designs.decoding import decoding_parts, fill_values
from fastiea.kernels.designs.judging import Moment, judge_by_c
from fastiea.kernels.designs.operators import as_rows, copy_row
from fastiea.kernels.steps.loop import JUDGE
from fastiea.spaces.catalogue import Catalogue
from fastiea.spaces.space import Space
from fastiea.users.protocol import Context, DataUser, Judge

type User = Callable[[Array, Context], Any]

_VALUES = Layout(
    "Values",
    lambda genes, scaled, clauses, terms, runs, entries, items, columns: {
        **decoding_parts(scaled, clauses, terms, runs),
        "values": (float64, entries),
        "features": (float64, items, columns),  # of a catalogue, whose values they are
    },
)

C_SIGNATURE = (
    "void(*)(const int64_t *, int64_t, int64_t, int64_t, int64_t, int64_t, uint64_t, double *)"
)


class Noisy:
    """A user whose picks follow `scores`, while results record `utility`. Both are users."""

    def __init__(self, scores: User, utility: User) -> None:
        self.scores, self.utility = scores, utility

    def __call__(self, shown: Array, context: Context) -> Any:
        return self.scores(shown, context)


class CFunction:
    """A user written in C, given as a cffi function pointer; and its `utility`, if it is noisy.

        void user(const int64_t *shown, int64_t size, int64_t chromosomes, int64_t genes,
                  int64_t run, int64_t round, uint64_t seed, double *scores);

    `seed` is keyed like `context.rng`. Several threads may call the function at once.
    """

    def __init__(self, scores: Any, utility: Any = None) -> None:
        import cffi

        ffi = cffi.FFI()
        self._functions = [scores] if utility is None else [scores, utility]  # keeps them alive
        self._addresses = np.zeros(len(self._functions), np.uint64)
        for k, function in enumerate(self._functions):
            if not (
                _is_cdata(function) and function and ffi.typeof(function) is ffi.typeof(C_SIGNATURE)
            ):
                raise TypeError(f"a C user must be a cffi pointer {C_SIGNATURE}, not {function!r}")
            self._addresses[k] = int(ffi.cast("uintptr_t", function))

    def __call__(self, shown: Array, context: Context) -> Array:
        designs = checks.whole("shown", shown).copy()
        scores, utilities = np.empty((2, len(designs)))
        moment = Moment(context.run, context.round, context.rng)
        judge_by_c(self._addresses.view(np.float64), designs, moment, scores, utilities)
        return scores

    def __reduce__(self) -> NoReturn:
        raise TypeError("a C function runs only in its own process; use threads, not an executor")


def _is_cdata(value: Any) -> bool:
    return type(value).__module__ == "_cffi_backend"


def judge_for(user: Any, space: Space, size: int) -> Judge:
    """The judge that stands for a user of rounds of `size`. It is compiled wherever the user is."""
    own_scores = type(user).__call__ is not DataUser.__call__
    own_utility = getattr(type(user), "utility", None) is not DataUser.utility
    if isinstance(user, DataUser) and not (own_scores or own_utility):
        return user.judge_on(space)
    if _is_cdata(user):
        user = CFunction(user)
    if isinstance(user, CFunction):
        return Judge(judge_by_c, user._addresses.view(np.float64), len(user._addresses) == 2)
    if not callable(user):
        raise TypeError(f"user must be callable as user(shown, context), not {user!r}")
    scoring = user.scores if isinstance(user, Noisy) else user
    utility = getattr(user, "utility", None)
    if isinstance(user, DataUser) and not own_utility:
        if user.noise:
            raise TypeError(
                f"{type(user).__name__} has noise and its own scores, so it must define utility"
            )
        utility = None  # it would not know a subclass's own scores
    if is_jitted(scoring) and (utility is None or is_jitted(utility)):
        features = space.features if isinstance(space, Catalogue) else np.empty((0, 0))
        data = _VALUES.new(
            **space.decoding(),
            entries=size * math.prod(space.shape),
            items=len(features),
            columns=features.shape[1],
            features=features,
        )
        return Judge(_compiled_judge(scoring, utility), data, utility is not None)
    function = functools.partial(_python_judge, scoring, utility, space)
    return Judge(function, np.empty(0), utility is not None)


def _python_judge(
    scoring: User,
    utility: User | None,
    space: Space,
    data: Array,
    shown: Array,
    moment: Moment,
    scores: Array,
    utilities: Array,
) -> None:
    position = moment.rng._state[0]
    context = Context(moment.run, moment.round, moment.rng, space.values(shown))
    try:
        judged = scoring(shown.copy(), context)
        scores[:] = checks.scores_for(len(shown), judged, "the user's scores")
        if utility is not None:
            context.rng._state[0] = position  # both meet the same chances
            judged = utility(shown.copy(), context)
            utilities[:] = checks.scores_for(len(shown), judged, "the user's utility")
    except Exception as error:
        error.add_note(f"The user was judging round {context.round} of run {context.run}.")
        raise


@numba.njit(forceinline=True)
def _deliver(judged: Array, out: Array) -> None:
    if len(judged) != len(out):
        raise ValueError("the user must return an array whose shape is one score for each design")
    for k in range(len(out)):
        out[k] = judged[k]


@numba.njit(forceinline=True)
def _context(data: Array, shown: Array, moment: Moment) -> Context:
    parts = parts_of(_VALUES, data)
    size, chromosomes, genes = shown.shape
    if parts.head.items:
        genes = parts.head.columns
        for k in range(size):
            copy_row(parts.features[shown[k, 0, genes]], flat_view(parts.values, k * genes, genes))
    else:
        fill_values(parts, as_rows(shown)[0], parts.values)
    values = designs_view(parts.values, 0, size, chromosomes, genes)
    return Context(moment.run, moment.round, moment.rng, read_only(values))


@functools.lru_cache(maxsize=64)
def _compiled_judge(scoring: User, utility: Any) -> Callable[..., None]:
    def plain(data: Array, shown: Array, moment: Moment, scores: Array, utilities: Array) -> None:
        _deliver(scoring(read_only(shown), _context(data, shown, moment)), scores)

    def noisy(data: Array, shown: Array, moment: Moment, scores: Array, utilities: Array) -> None:
        position, context = position_of(moment.rng)[0], _context(data, shown, moment)
        _deliver(scoring(read_only(shown), context), scores)
        position_of(moment.rng)[0] = position
        _deliver(utility(read_only(shown), context), utilities)

    try:
        return numba.njit(JUDGE)(plain if utility is None else noisy)
    except TypingError as error:
        raise TypeError(
            "an @njit user must take (shown, context), leave shown unchanged, and return an array "
            "whose shape is one score for each design; Numba's reason is above"
        ) from error
