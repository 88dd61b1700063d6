"""Whole processes: import and first call, with a warm cache and with an empty one."""

import json
import os
import re
import subprocess
import sys
import tempfile
import urllib.request
from functools import partial
from pathlib import Path

from benches.harness import Batch, Case, suite

FIRST_CALLS = {
    "`reproduce`": "fi.reproduce(fi.PackedBits.random(10, 100), mu=0.01)",
    "`transition_probability`": "fi.transition_probability([[0, 1]], [[1, 1]], mu=0.01)",
    "the array": "a = fi.AppearanceArray([4, 10], alpha=0.1); a.update(a.sample(2))",
}


def process(code, cold=False, rounds=9):
    def run():
        with tempfile.TemporaryDirectory() as folder:
            variables = os.environ | ({"NUMBA_CACHE_DIR": folder} if cold else {})
            subprocess.run([sys.executable, "-c", code], cwd=folder, env=variables, check=True)

    return Batch(run, rounds=1 if cold else rounds)


def first_round():
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "fastiea", "serve", "--no-browser", "--port", "0"]
        variables = os.environ | {"NUMBA_CACHE_DIR": folder, "XDG_STATE_HOME": folder}
        with subprocess.Popen(
            command, cwd=folder, env=variables, stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                url = next(
                    found[0] for line in server.stdout if (found := re.search(r"http://\S+", line))
                )
                with urllib.request.urlopen(f"{url}state") as answer:
                    assert json.load(answer)["designs"]
            finally:
                server.kill()


def cases():
    readme = (Path(__file__).parent.parent / "README.md").read_text("utf-8")
    example = readme.split("```python")[1].split("```")[0]
    yield Case("The README's example, with an empty cache", partial(process, example, cold=True))
    yield Case(
        "`fastiea serve` to its first round, with an empty cache",
        lambda: Batch(first_round, rounds=1),
        limit=15,
    )
    warmup = "from fastiea.commands.cli import main; main(['warmup'])"
    yield Case("`fastiea warmup`, with an empty cache", partial(process, warmup, cold=True))
    for command in ("check", "study"):
        code = f"from fastiea.commands.cli import main; main(['{command}'])"
        yield Case(f"`fastiea {command}`, cache warm", partial(process, code, rounds=2))
    for name, call in FIRST_CALLS.items():
        code = f"import fastiea as fi; {call}"
        yield Case(
            f"Import and first call, cache warm: {name}",
            partial(process, code),
            {"`import numba`": partial(process, "import numba")},
            {"`import numba`": 1 / 2.5},
            on_page=name == "`reproduce`",
        )
        yield Case(
            f"The same with an empty cache: {name}",
            partial(process, code, cold=True),
            on_page=name == "`reproduce`",
        )


test_startup = suite("startup", cases())
