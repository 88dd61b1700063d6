"""Comparing algorithms over many simulated runs."""

import copy
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

from fastiea._support import checks, memory
from fastiea._support.progress import keeping, progress_bar
from fastiea.algorithms import Algorithm
from fastiea.algorithms.protocol import require_a_choice
from fastiea.rng import Rng, Seed
from fastiea.simulating.comparison import Comparison
from fastiea.simulating.simulation import simulate
from fastiea.spaces.space import Space


def grid(
    algorithm: Callable[..., Algorithm] | Algorithm, **values: Iterable[Any]
) -> list[Algorithm]:
    """An algorithm for every combination of values: `grid(fi.CAPM, mu=[0.05, 0.1], alpha=[1, 2])`.

    Given an instance, it keeps that instance's other parameters.

    >>> import fastiea as fi
    >>> [each.label() for each in fi.grid(fi.SGA, mu=[0.1, 0.2])]
    ['SGA(mu=0.1)', 'SGA(mu=0.2)']
    """
    values = {name: checks.several(name, choices) for name, choices in values.items()}
    combinations = (
        dict(zip(values, row, strict=True)) for row in itertools.product(*values.values())
    )
    if isinstance(algorithm, Algorithm):
        return [dataclasses.replace(algorithm, **changes) for changes in combinations]
    return [algorithm(**parameters) for parameters in combinations]


def compare(
    space: Space,
    algorithms: Iterable[Algorithm] | Mapping[str, Algorithm],
    user: Any,
    *,
    runs: int = 1000,
    rounds: int = 50,
    seed: Seed = None,
    answers: Literal["scores", "picks"] = "picks",
    progress: bool = True,
    **options: Any,
) -> Comparison:
    """`simulate` each algorithm with one seed, so that run k meets the same user in all of them.

    A dict names the algorithms; otherwise they go by their labels. `options` go to `simulate`.
    Every algorithm is told the same: the picks alone, unless `answers` says otherwise.
    After Ctrl-C or an error, the exception's `finished` is the comparison of those that had ended.

    >>> import fastiea as fi
    >>> space, user = fi.trademark.space(), fi.trademark.ranking_user()
    >>> both = fi.compare(space, [fi.SGA(), fi.CAPM()], user, runs=100, seed=1)
    >>> [round(row["mean_best"]) for row in both.summary()]
    [88, 97]
    """
    named = named_algorithms(algorithms)
    runs, rounds = checks.integer("runs", runs), checks.integer("rounds", rounds)
    memory.require(8 * len(named) * runs * rounds, f"the results of {len(named):,} algorithms")
    for algorithm in named.values():
        require_a_choice(algorithm)
    options |= {"runs": runs, "rounds": rounds, "answers": answers, "progress": progress}
    rng, done = Rng(seed), Comparison({}, {})
    with keeping(done), progress_bar(len(named), "comparing", "algorithm", progress) as report:
        for name, algorithm in named.items():
            result = simulate(space, algorithm, user, seed=copy.copy(rng), **options)
            done.algorithms[name], done.results[name] = algorithm, result
            report(len(done))
    return done


def named_algorithms(
    algorithms: Iterable[Algorithm] | Mapping[str, Algorithm],
) -> dict[str, Algorithm]:
    """Algorithms by their labels, unless a dict names them."""
    given = checks.several(
        "algorithms", algorithms.values() if isinstance(algorithms, Mapping) else algorithms
    )
    labels = [checks.instance("each of algorithms", each, Algorithm).label() for each in given]
    named = dict(zip(algorithms if isinstance(algorithms, Mapping) else labels, given, strict=True))
    if not given:
        raise ValueError("algorithms is empty")
    if len(named) < len(given):
        raise ValueError("two algorithms have the same label; pass a dict that names them")
    return named
