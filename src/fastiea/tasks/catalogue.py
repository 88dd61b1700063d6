"""The kinds of task, and a suite that has one or more of each."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea.kernels.compiler.jit import short_kernel
from fastiea.kernels.designs.kinds import is_scale
from fastiea.rng import Rng, Seed
from fastiea.spaces.genes import Ordered
from fastiea.spaces.numbers import Normal, Real
from fastiea.spaces.space import Space
from fastiea.tasks import smooth, unordered
from fastiea.tasks.smooth import SmoothUser

_SHAPES = {
    "ideal point": smooth.cone,
    "flat top": smooth.bowl,
    "curved valley": smooth.valley,
    "several peaks": smooth.peaks,
    "plateaus": smooth.plateaus,
    "few genes matter": smooth.few_genes,
}
_HUMAN: dict[str, Callable[[Space, Any], Any]] = {
    "a noise of 15": partial(SmoothUser, shape=smooth.cone, noise=15),
    "slips": partial(SmoothUser, shape=smooth.cone, slip=0.1),
    "slopes": partial(SmoothUser, shape=smooth.slopes, at_ends=True),
    "ignored genes": partial(SmoothUser, shape=smooth.half_ignored),
}
_USERS: dict[str, Callable[[Space, Any], Any]] = {
    **unordered.USERS,
    **{kind: partial(SmoothUser, shape=shape) for kind, shape in _SHAPES.items()},
    **_HUMAN,
    "latent genes": partial(SmoothUser, shape=smooth.hidden_directions),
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
    """Twenty-one tasks whose sizes and tastes follow from the seed: unordered, smooth and mixed."""
    rng, tasks = Rng(seed), []
    for kind in unordered.USERS:
        alleles = rng.integers(3, 17, size=rng.integers(3, 6))
        tasks.append(task(kind, Space(alleles, chromosomes=rng.integers(3, 7)), seed=rng))
    tasks += [task(kind, _cube(rng), seed=rng) for kind in _SHAPES]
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
    tasks += [task(kind, _cube(rng), seed=rng) for kind in _HUMAN]
    latent = Space({f"z{k}": Normal() for k in range(rng.integers(32, 129))})
    return [*tasks, task("latent genes", latent, seed=rng)]


def _cube(rng: Rng) -> Space:
    return Space({f"x{k}": Real(0, 1) for k in range(rng.integers(4, 11))})


@short_kernel
def _within_budget(values: Array) -> bool:
    return values.sum() <= 0.45 * values.size


@short_kernel
def _contrasting(values: Array) -> bool:
    return abs(values[0, 1] - values[1, 1]) >= 0.35
