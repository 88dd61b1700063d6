"""Running fastiea for aarch64 on a Linux machine of any kind, under qemu-user."""

import os
import shutil
import subprocess
import sys
import tomllib

from setup_helpers.environment import ROOT

FOLDER = ROOT / ".venvs" / "aarch64"
_SYSTEM, _PACKAGES = FOLDER / "system", FOLDER / "packages"
_PYTHON, _ROOT_FOLDER = _SYSTEM / "bin" / "python3", _SYSTEM / "aarch64-conda-linux-gnu" / "sysroot"


def emulate(*args: str) -> None:
    """Run an aarch64 Python with these arguments, fetching it and the wheels on first use."""
    if not (shutil.which("qemu-aarch64") and shutil.which("micromamba")):
        sys.exit("This needs qemu-user and micromamba")
    if not (FOLDER / "installed").exists():
        _install()
    variables = os.environ | {
        "PYTHONHOME": str(_SYSTEM),
        "PYTHONPATH": os.pathsep.join(map(str, (ROOT / "src", _PACKAGES))),
    }
    command = ["qemu-aarch64", "-cpu", "neoverse-n1", "-L", _ROOT_FOLDER, _PYTHON, *args]
    subprocess.run(command, cwd=ROOT, env=variables, check=True)


def _install() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    version = (ROOT / ".python-version").read_text().strip()
    create = ["micromamba", "create", "-qy", "-c", "conda-forge", "--platform=linux-aarch64"]
    wanted = [f"python={version}", "sysroot_linux-aarch64>=2.28", "libstdcxx"]
    subprocess.run([*create, "-p", _SYSTEM, *wanted], check=True)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    wheels = [f"--platform=manylinux{tag}_aarch64" for tag in ("2014", "_2_26", "_2_27", "_2_28")]
    wheels += [f"--python-version={version}", "--only-binary=:all:"]
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-compile", f"--target={_PACKAGES}"]
    subprocess.run([*pip, *wheels, *project["dependencies"]], check=True)
    (FOLDER / "installed").touch()
