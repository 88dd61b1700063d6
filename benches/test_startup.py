"""Whole processes: import and first call, with a warm cache and with an empty one."""

import os
import subprocess
import sys
import tempfile
from functools import partial

from benches.harness import Batch, Case, suite

FIRST_CALLS = {
    "`reproduce`": "fi.reproduce(fi.PackedBits.random(10, 100), mu=0.01)",
    "`transition_probability`": "fi.transition_probability([[0, 1]], [[1, 1]], mu=0.01)",
    "the array": "a = fi.AppearanceArray([4, 10], alpha=0.1); a.update(a.sample(2))",
}


def process(code, cold=False):
    def run():
        with tempfile.TemporaryDirectory() as folder:
            variables = os.environ | ({"NUMBA_CACHE_DIR": folder} if cold else {})
            subprocess.run([sys.executable, "-c", code], env=variables, check=True)

    return Batch(run, rounds=1 if cold else 9)


def cases():
    for name, call in FIRST_CALLS.items():
        code = f"import fastiea as fi; {call}"
        yield Case(
            f"Import and first call, cache warm: {name}",
            partial(process, code),
            {"`import numba`": partial(process, "import numba")},
            {"`import numba`": 1 / 2.5},
        )
        yield Case(f"The same with an empty cache: {name}", partial(process, code, cold=True))


test_startup = suite("startup", cases())
