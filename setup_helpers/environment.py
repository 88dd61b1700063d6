"""Virtual environments inside the checkout, made on first use."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+popcnt,+sse4.1,+sse4.2,+ssse3",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}
"""Variables that keep Numba and NumPy from using AVX-512."""


def python_in(folder: Path) -> Path:
    """The interpreter of the environment in `folder`."""
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def prepare(name: str, extras: str) -> Path:
    """The interpreter of `.venvs/<name>`, with this checkout and its `extras` installed."""
    if sys.version_info < (3, 14):  # noqa: UP036 (this file runs before anything is installed)
        sys.exit(f"fastiea needs Python 3.14 or newer, but this is {sys.version.split()[0]}")
    folder = ROOT / ".venvs" / name
    python, stamp = python_in(folder), folder / "installed"
    wanted = hashlib.sha256(f"{ROOT}{extras}".encode() + (ROOT / "pyproject.toml").read_bytes())
    if not (python.exists() and stamp.exists() and stamp.read_text() == wanted.hexdigest()):
        print(f"Setting up {folder.relative_to(ROOT)}", flush=True)
        venv.create(folder, with_pip=True, clear=True)
        subprocess.run(
            [python, "-m", "pip", "install", "-qe", f".[{extras}]"], cwd=ROOT, check=True
        )
        stamp.write_text(wanted.hexdigest())
    return python
