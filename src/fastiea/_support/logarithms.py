"""Probabilities that are held as logarithms."""

from typing import Any

import numpy as np

from fastiea._support.aliases import Array


def probabilities_from(logs: Array, log: bool) -> Any:
    """`logs` if `log`, else their exponentials; a float if 0-d. Underflow to zero raises."""
    if log:
        return logs if logs.ndim else float(logs)
    with np.errstate(under="ignore"):
        values = np.exp(logs)
    if not values.all() and (lost := (values == 0) & (logs > -np.inf)).any():
        raise FloatingPointError(
            f"the probability exp({logs[lost].flat[0]:.6g}) is positive but underflows "
            "to zero; pass log=True"
        )
    return values if values.ndim else float(values)
