"""Many runs of an evolutionary algorithm on bits."""

import concurrent.futures as futures
from typing import Literal

from fastiea._support import checks, memory
from fastiea._support.progress import progress_bar
from fastiea._support.runs import play_on_executor
from fastiea._support.threads import checked_executor, checked_threads
from fastiea.bits.packed import width_of
from fastiea.evolving.job import Job, Part, Settings
from fastiea.evolving.runs import Runs
from fastiea.kernels.bits.selection import MAX_TOURNAMENT
from fastiea.kernels.evolving.flips import MAX_CHILDREN
from fastiea.kernels.random.splitmix import MAX_CHOICES, next_key
from fastiea.problems import Batch, Problem
from fastiea.rng import Seed, state_of


def evolve(
    problem: Problem,
    *,
    size: int = 1,
    offspring: int = 1,
    survival: Literal["plus", "comma"] = "plus",
    tournament: int = 1,
    crossover: float = 0.0,
    chi: float = 0.5,
    points: int | None = None,
    mu: float | None = None,
    evaluations: int = 10**6,
    target: float | None = None,
    runs: int = 1,
    seed: Seed = None,
    threads: int | None = None,
    executor: futures.Executor | None = None,
    progress: bool = True,
) -> Runs:
    """Run an evolutionary algorithm `runs` times from `size` random strings; by default (1+1) EA.

    A generation makes `offspring` children. Each has a parent from a tournament, is crossed with a
    second with probability `crossover`, and has each bit flipped with probability `mu`, by default
    1 / length. The best `size` survive: of parents and children ("plus"), or of children ("comma").

    A run ends with the generation that reaches `target` or the problem's optimum, or when its
    `evaluations` are spent. Run k depends on the seed and k alone.

    >>> import fastiea as fi
    >>> runs = fi.evolve(fi.problems.OneMax(50), runs=3, seed=1, progress=False)
    >>> runs.best.tolist()
    [50.0, 50.0, 50.0]
    """
    if not isinstance(problem, Problem):
        raise TypeError(
            f"problem must be one of fastiea.problems, not {problem!r}; for a function of your "
            "own, use problems.Batch(function, length=n) or problems.Function"
        )
    if type(problem).__call__ is not Problem.__call__:  # a subclass with scores of its own
        # An optimum inherited from a built-in problem does not apply to the new scores.
        optimum = None if hasattr(problem, "_state") else problem.optimum
        problem = Batch(problem, length=problem.length, optimum=optimum)
    size = checks.integer("size", size, 1, MAX_CHOICES)
    offspring = checks.integer("offspring", offspring, 1, MAX_CHOICES)
    if not (isinstance(survival, str) and survival in ("plus", "comma")):
        raise ValueError(f'survival must be "plus" or "comma", not {survival!r}')
    if survival == "comma" and offspring < size:
        raise ValueError(f"comma survival keeps {size} children, but offspring is only {offspring}")
    evaluations = checks.integer("evaluations", evaluations, 1, MAX_CHILDREN)
    if evaluations < size:
        raise ValueError(f"evaluations is {evaluations}, but the first {size} strings take {size}")
    chi = checks.probability("chi", chi)
    crossover = checks.probability("crossover", crossover)
    cuts = checks.cuts(points, chi, problem.length)
    if not crossover and (cuts or chi != 0.5):
        raise ValueError(
            f"{'points' if cuts else 'chi'} has no effect while crossover is 0; give the chance "
            "that a child is crossed, as in crossover=0.9"
        )
    if size == 1:  # a string crossed with itself stays as it is
        crossover, chi, cuts = 0.0, 0.5, 0
    settings = Settings(
        size=size,
        offspring=offspring,
        survival=survival,
        tournament=checks.integer("tournament", tournament, 1, MAX_TOURNAMENT),
        crossover=crossover,
        chi=chi,
        points=cuts or None,
        mu=1 / problem.length if mu is None else checks.probability("mu", mu),
        evaluations=evaluations,
        target=None if target is None else checks.number("target", target),
    )
    runs = checks.integer("runs", runs)
    threads = checked_threads(threads)
    executor = checked_executor(executor)
    if executor is not None and problem._ioh:
        raise ValueError("an ioh problem logs one run at a time, so it cannot use an executor")
    result_bytes = 16 * runs * (width_of(problem.length) + 8)
    memory.require(result_bytes, f"the results of {memory.describe(runs)} runs")
    job = Job(problem=problem, settings=settings, key=next_key(state_of(seed)))
    parts = {}

    def collect(rows: slice, part: Part) -> None:
        parts[rows.start] = part

    _ = problem._export_name  # before the function has run
    with progress_bar(runs, problem.name, "run", progress) as report:
        if executor is None:
            parts[0] = job.play_part(0, runs, threads, report)
        else:
            play_on_executor(executor, job, runs, threads, collect, report)
    return Runs(problem, settings, [parts[first] for first in sorted(parts)])
