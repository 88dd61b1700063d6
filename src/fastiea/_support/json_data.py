"""Values as JSON sees them."""

import json
from collections.abc import Hashable
from typing import Any

import numpy as np


def plain(value: Any) -> Any:
    """The `default` of `json.dumps`: NumPy values become Python ones."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} is not a JSON type")


def as_json(value: Any) -> Any:
    """A value as JSON would give it back, sharing nothing with the original."""
    if type(value) in (str, int):
        return value
    return json.loads(json.dumps(value, allow_nan=False, default=plain))


def json_key(data: Any) -> Hashable:
    """A hashable key with JSON's equality: 1 equals 1.0, but not true."""
    if isinstance(data, list):
        return tuple(map(json_key, data))
    if isinstance(data, dict):
        return frozenset(zip(data, map(json_key, data.values()), strict=True))
    return (bool, data) if isinstance(data, bool) else data
