import os
import shutil
import subprocess
import sys
from pathlib import Path

# Workers share the cores, where the threads of BLAS would only spin against each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import signal

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

os.environ["MPLBACKEND"] = "agg"
os.environ["BROWSER"] = "true"  # a command that opens nothing

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def state_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state"))


@pytest.fixture
def random():
    return np.random.default_rng(2024)


@pytest.fixture
def python():
    """Run code in a fresh interpreter, and return what it prints."""

    def run(code, **variables):
        done = subprocess.run(
            [sys.executable, "-c", code],
            env=os.environ | {name: str(value) for name, value in variables.items()},
            cwd=Path(__file__).parent.parent,
            capture_output=True,
            text=True,
            timeout=400,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture
def compile_c(tmp_path):
    """Compile C source with extra flags, and return the path of the output."""
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")

    def build(source, *flags):
        (tmp_path / "main.c").write_text(source)
        subprocess.run(
            ["cc", "-O2", "-Wall", "-Werror", "main.c", "-o", "main", *flags],
            cwd=tmp_path,
            check=True,
        )
        return tmp_path / "main"

    return build


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_interrupts():
    """A shell's background job ignores SIGINT, which would leave the tests of Ctrl-C running."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
