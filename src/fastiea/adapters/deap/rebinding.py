"""Twins that are DEAP's own code, with quicker things behind some of the names that it uses."""

import random
import sys
import types
from collections.abc import Sequence
from typing import Any

_EVEN_DRAWS = 2**24  # up to this many values, scaling a float favours none by more than 2e-9
_unit = random.random


def rebound(function: Any, module: str, **names: Any) -> Any:
    """A copy of a function, with other values for these globals. Pickle seeks it in `module`.

    Without any, it has the very globals of that module.
    """
    scope = function.__globals__ | names if names else vars(sys.modules[module])
    twin = types.FunctionType(function.__code__, scope, None, function.__defaults__)
    twin.__module__, twin.__qualname__ = module, function.__qualname__
    return twin


def fill_in(own: dict[str, Any], stock: types.ModuleType) -> list[str]:
    """Give a module all of DEAP's names that it has no twin for, and list the public ones."""
    twins = {name: value for name, value in own.items() if not name.startswith("_")}
    for name, value in vars(stock).items():
        if getattr(value, "__name__", None) == f"{stock.__name__}.{name}":  # a submodule
            path = f"{own['__name__']}.{name}"
            own[name] = sys.modules[path] = types.ModuleType(path)
            vars(own[name]).update(
                {key: twins.get(key, each) for key, each in vars(value).items()}, __name__=path
            )
        elif not name.startswith("__"):
            own.setdefault(name, value)
    return [name for name in vars(stock) if not name.startswith("_")]


def randint(a: int, b: int) -> int:
    """`random.randint`, in a quarter of the time."""
    if type(a) is int is type(b) and 0 <= b - a < _EVEN_DRAWS:
        return a + int(_unit() * (b - a + 1))
    return random.randint(a, b)


def choices(items: Sequence[Any], count: int) -> list[Any]:
    """`count` times `random.choice`."""
    if type(count) is int and count > 2 and 0 < len(items) < _EVEN_DRAWS:
        return random.choices(items, k=count)
    return [random.choice(items) for _ in range(count)]


def _sample(items: Sequence[Any], k: int) -> list[Any]:
    if k != 2 or type(items) not in (list, range) or not 2 <= len(items) < _EVEN_DRAWS:
        return random.sample(items, k)
    first, second = int(_unit() * len(items)), int(_unit() * (len(items) - 1))
    return [items[first], items[second + (second >= first)]]


quick_random = types.ModuleType("random")
"""The `random` module, on the same generator, with quicker draws of the same law."""

vars(quick_random).update(vars(random), randint=randint, sample=_sample)
