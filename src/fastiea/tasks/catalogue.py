"""The kinds of task, and a suite that has one or more of each."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea.kernels.designs.kinds import is_scale
from fastiea.rng import Rng, Seed
from fastiea.spaces.genes import Ordered
from fastiea.spaces.numbers import Real
from fastiea.spaces.space import Space
from fastiea.tasks import smooth, unordered
from fastiea.tasks.smooth import SmoothUser

_USERS: dict[str, Callable[[Space, Any], Any]] = {
    **unordered.USERS,
    "ideal point": partial(SmoothUser, shape=smooth.Cone),
    "flat top": partial(SmoothUser, shape=smooth.Bowl),
    "curved valley": partial(SmoothUser, shape=smooth.Valley),
    "several peaks": partial(SmoothUser, shape=smooth.Peaks),
    "plateaus": partial(SmoothUser, shape=smooth.Plateaus),
    "few genes matter": partial(SmoothUser, shape=smooth.FewGenes),
}
KINDS = tuple(_USERS)
"""The first six are for unordered genes, and the rest need an ordered one."""


class Task(NamedTuple):
    """A space, and a simulated user of it."""

    name: str
    space: Space
    user: Any


def task(kind: str, space: Space, *, seed: Seed = None) -> Task:
    """A freshly drawn taste of one of the `KINDS`, for any space that suits it."""
    if not (isinstance(kind, str) and kind in _USERS):
        raise ValueError(f"kind must be one of {KINDS}, not {kind!r}")
    if is_scale(checks.instance("space", space, Space).kinds).any() and kind in unordered.USERS:
        raise ValueError(f"the kind {kind!r} is for spaces whose genes are all unordered")
    return Task(kind, space, _USERS[kind](space, Rng(seed)))


def suite(*, seed: Seed = None) -> list[Task]:
    """Sixteen tasks whose sizes and tastes follow from the seed: unordered, smooth and mixed."""
    rng, tasks = Rng(seed), []
    for kind in unordered.USERS:
        alleles = rng.integers(3, 17, size=rng.integers(3, 6))
        tasks.append(task(kind, Space(alleles, chromosomes=rng.integers(3, 7)), seed=rng))
    for kind in KINDS[len(unordered.USERS) :]:
        genes = {f"x{k}": Real(0, 1) for k in range(rng.integers(4, 11))}
        tasks.append(task(kind, Space(genes), seed=rng))
    style = {
        "hue": Real(0, 360, cyclic=True),
        "lightness": Real(0, 1),
        "size": Ordered(["XS", "S", "M", "L", "XL"]),
        "font": ["serif", "sans", "mono", "script"],
    }
    forbid = [{"size": "XS", "font": "script"}, {"size": "XL", "font": "mono"}]
    amounts = {f"x{k}": Real(0, 1) for k in range(rng.integers(4, 9))}
    for name, space in {
        "mixed": Space(style),
        "mixed, three chromosomes": Space(style, chromosomes=3),
        "constrained": Space(amounts, allowed=_within_budget),
        "mixed and constrained": Space(style, chromosomes=2, forbid=forbid, allowed=_contrasting),
    }.items():
        tasks.append(task("ideal point", space, seed=rng)._replace(name=name))
    return tasks


def _within_budget(values: Array) -> bool:
    return values.sum() <= 0.45 * values.size


def _contrasting(values: Array) -> bool:
    return abs(values[0, 1] - values[1, 1]) >= 0.35
