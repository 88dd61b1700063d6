"""Problems of the `ioh` package, which count their own evaluations and feed its loggers."""

import math
from typing import Any

import numpy as np

from fastiea._support.aliases import Array


def is_ioh_problem(function: Any) -> bool:
    """Whether `function` is an `ioh` problem, without importing `ioh` to find out."""
    return hasattr(function, "attach_logger")


class IohProblem:
    """Scores rows with an `ioh` problem, and keeps what an export needs to know of it."""

    def __init__(self, problem: Any, length: int) -> None:
        meta, bounds = problem.meta_data, problem.bounds
        if meta.n_variables != length:
            raise ValueError(f"this ioh problem needs Batch(problem, length={meta.n_variables})")
        if not _is_binary(bounds):
            raise ValueError(f"the variables of the ioh problem {meta.name} are not bits")
        if meta.optimization_type.name == "MIN":
            raise ValueError(
                "this ioh problem is to be minimised, but higher is better here: "
                "pass lambda bits: -np.array(problem(bits))"
            )
        self._problem = problem
        self._best = -math.inf
        self.name, self.number, self.instance = meta.name, meta.problem_id, meta.instance
        stated = float(problem.optimum.y)
        self.optimum = stated if math.isfinite(stated) and not _misstates_optimum(meta) else None
        self.raw_scores: dict[float, float] = {}
        """For each score that was a run's best: its value before the instance scaled it."""

    def begin_run(self) -> None:
        """Reset the problem, so that its logger starts a new run."""
        self._problem.reset()
        self._best = -math.inf

    def __call__(self, bits: Array) -> list[float]:
        scores = []
        for row in bits.view(np.uint8).tolist():  # one by one: ioh keeps only the last raw value
            scores.append(score := self._problem(row))
            if score > self._best:
                self._best = score
                self.raw_scores[score] = self._problem.state.current_internal.y
        return scores


def _is_binary(bounds: Any) -> bool:
    return bounds.lb.dtype.kind == "i" and (bounds.lb == 0).all() and (bounds.ub == 1).all()


def _misstates_optimum(meta: Any) -> bool:
    """Whether `ioh` 0.4 states an optimum for this problem that other strings beat."""
    if meta.name == "MIS":
        return bool(meta.instance > 1)
    return meta.name == "ConcatenatedTrap" and meta.n_variables % 5 != 0
