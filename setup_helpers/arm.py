"""Running fastiea for aarch64 on a Debian machine of any kind, under qemu-user."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from setup_helpers.environment import ROOT

FOLDER = ROOT / ".venvs" / "aarch64"
_SYSTEM, _PACKAGES = FOLDER / "system", FOLDER / "packages"


def emulate(*args: str) -> None:
    """Run an aarch64 Python with these arguments, fetching it and the wheels on first use."""
    if not (shutil.which("qemu-aarch64") and shutil.which("mmdebstrap")):
        sys.exit("This needs Debian's packages qemu-user and mmdebstrap")
    if not (FOLDER / "installed").exists():
        _install()
    variables = os.environ | {
        "PYTHONHOME": str(_SYSTEM / "usr"),
        "PYTHONPATH": os.pathsep.join(map(str, (ROOT / "src", _PACKAGES))),
    }
    command = ["qemu-aarch64", "-cpu", "neoverse-n1", "-L", _SYSTEM, _python(), *args]
    subprocess.run(command, cwd=ROOT, env=variables, check=True)


def _python() -> Path:
    return (_SYSTEM / "usr" / "bin" / "python3").resolve()


def _install() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    sources = [
        *Path("/etc/apt").glob("sources.list"),
        *Path("/etc/apt").glob("sources.list.d/debian.*"),
    ]
    unpack = ["--variant=extract", "--architectures=arm64", "--include=python3,libstdc++6"]
    subprocess.run(["mmdebstrap", *unpack, "", _SYSTEM, *sources], check=True)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    wheels = [f"--platform=manylinux{tag}_aarch64" for tag in ("2014", "_2_26", "_2_27", "_2_28")]
    wheels += [f"--python-version={_python().name.removeprefix('python')}", "--only-binary=:all:"]
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-compile", f"--target={_PACKAGES}"]
    subprocess.run([*pip, *wheels, *project["dependencies"]], check=True)
    (FOLDER / "installed").touch()
