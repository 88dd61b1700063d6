"""Cases, and how pytest-benchmark times them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pytest

OURS = "fastiea"


@dataclass(frozen=True)
class Batch:
    """Work that changes its state: `run(*fresh())` does `calls` calls, and only `run` is timed."""

    run: Callable
    fresh: Callable[[], tuple] = tuple
    calls: int = 1
    rounds: int = 30


@dataclass(frozen=True)
class Case:
    """One piece of work. A contender prepares its input and returns a callable or a Batch."""

    title: str
    ours: Callable
    rivals: dict[str, Callable] = field(default_factory=dict)
    targets: dict[str, float] = field(default_factory=dict)  # a rival's time over ours, at least
    headline: bool = False
    limit: float | None = None  # seconds that ours may take
    on_page: bool = True  # whether the manual shows it


def suite(section, cases):
    """A test function that times every contender of every case."""
    contenders = [
        pytest.param(
            case,
            name,
            prepare,
            id=f"{case.title}: {name}",
            marks=[pytest.mark.headline] * (case.headline and name in (OURS, *case.targets)),
        )
        for case in cases
        for name, prepare in {OURS: case.ours, **case.rivals}.items()
    ]

    @pytest.mark.parametrize(("case", "name", "prepare"), contenders)
    def test(benchmark, case, name, prepare):
        work = prepare()
        batch = isinstance(work, Batch)
        benchmark.group = case.title
        benchmark.extra_info.update(
            section=section,
            contender=name,
            target=case.targets.get(name),
            limit=case.limit,
            on_page=case.on_page,
            calls=work.calls if batch else 1,
        )
        if batch:
            warm_up = int(work.rounds > 1)
            benchmark.pedantic(
                work.run,
                setup=lambda: (work.fresh(), {}),
                rounds=work.rounds,
                warmup_rounds=warm_up,
            )
        else:
            work()  # compiles
            benchmark(work)

    return test
