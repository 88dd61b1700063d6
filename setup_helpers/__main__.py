"""`python3 -m setup_helpers JOB [ARGS]`: make the job's environment, then do the job.

Further arguments go to pytest, or name the installs to try.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from setup_helpers.arm import emulate
from setup_helpers.environment import AVX2, ROOT, prepare
from setup_helpers.installs import check_installs

_PARALLEL = "-n", "auto", "--maxprocesses=4", "--dist=worksteal"


def _call(python: Path, *args: str, **variables: str) -> None:
    subprocess.run([python, "-m", *args], cwd=ROOT, env=os.environ | variables, check=True)


def run(args: list[str]) -> None:
    """Cross-check the kernels, print a short speed table, and run the comparative study."""
    python, results = prepare("run", "timing"), ".venvs/run/headlines.json"
    _call(python, "fastiea", "check")
    quick = ["-q", "-m", "headline", "--benchmark-max-time=0.2", "--benchmark-quiet"]
    _call(python, "pytest", "benches", *quick, f"--benchmark-json={results}", *args)
    _call(python, "benches.table", results)
    _call(python, "fastiea", "study")


def test(args: list[str]) -> None:
    """Run the tests, and the examples of the manual and the docstrings."""
    _call(prepare("test", "test"), "pytest", *_PARALLEL, "-m", "not other_cpus", *args)


def bounds(args: list[str]) -> None:
    """Run the tests that drive the kernels again, with bounds checks."""
    _call(
        prepare("test", "test"), "pytest", *_PARALLEL, "-m", "bounds", *args, NUMBA_BOUNDSCHECK="1"
    )


def cpus(args: list[str]) -> None:
    """Check the seeded samples with the kernels compiled for lesser CPUs."""
    _call(prepare("test", "test"), "pytest", *_PARALLEL, "-m", "other_cpus", *args)


def lint(args: list[str]) -> None:
    """Run ruff on all code and mypy on the source."""
    python = prepare("test", "test")
    _call(python, "ruff", "check")
    _call(python, "ruff", "format", "--check")
    _call(python, "mypy")


def bench(args: list[str]) -> None:
    """Run every benchmark beside its rivals."""
    _call(prepare("bench", "bench"), "pytest", "benches", *args)


def avx2(args: list[str]) -> None:
    """The same, with AVX-512 hidden from both sides."""
    _call(prepare("bench", "bench"), "pytest", "benches", *args, **AVX2)


def installs(args: list[str]) -> None:
    """Try the wheel, sdist, git and oldest installs, or those that are named."""
    check_installs(prepare("test", "test"), args)


def arm(args: list[str]) -> None:
    """Cross-check the kernels and the pinned samples for aarch64, under qemu."""
    emulate("-m", "fastiea", "check")
    emulate("-m", "tests.samples")


JOBS = {job.__name__: job for job in (run, test, bounds, cpus, lint, bench, avx2, installs, arm)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python3 -m setup_helpers", description=__doc__)
    parser.add_argument(
        "job", choices=JOBS, help=" ".join(f"{name}: {job.__doc__}" for name, job in JOBS.items())
    )
    parser.add_argument("args", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    try:
        JOBS[options.job](options.args)
    except subprocess.CalledProcessError as failure:
        sys.exit(failure.returncode)
