"""Faster twins of DEAP's functions, made by running their own code with other globals."""

import random
import sys
import types
from collections.abc import Sequence
from typing import Any

_MAX_UNBIASED = 2**24  # up to this many values, scaling a float favours none by more than 2e-9
_unit = random.random


def rebound(function: Any, module: str, **names: Any) -> Any:
    """A copy of `function` with the globals in `names` replaced. Pickle looks for it in `module`.

    If no `names` are given, the copy shares the globals of `module`.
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
    if type(a) is int is type(b) and 0 <= b - a < _MAX_UNBIASED:
        return a + int(_unit() * (b - a + 1))
    return random.randint(a, b)


def choices(items: Sequence[Any], count: int) -> list[Any]:
    """The results of `count` draws like `random.choice(items)`."""
    if type(count) is int and count > 2 and 0 < len(items) < _MAX_UNBIASED:
        return random.choices(items, k=count)
    return [random.choice(items) for _ in range(count)]


def _sample(items: Sequence[Any], k: int) -> list[Any]:
    if k != 2 or type(items) not in (list, range) or not 2 <= len(items) < _MAX_UNBIASED:
        return random.sample(items, k)
    first, second = int(_unit() * len(items)), int(_unit() * (len(items) - 1))
    return [items[first], items[second + (second >= first)]]


quick_random = types.ModuleType("random")
"""The `random` module, on the same generator, with faster draws of the same distributions."""

vars(quick_random).update(vars(random), randint=randint, sample=_sample)
