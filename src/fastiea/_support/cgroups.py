"""The limits of containers and cluster jobs, which Linux keeps in control groups."""

import contextlib
import functools
import math
from collections.abc import Iterator
from pathlib import Path

_ROOT = Path("/sys/fs/cgroup")
_OWN = Path("/proc/self/cgroup")


def _folders(controller: str) -> Iterator[tuple[Path, bool]]:
    """This process's groups and those above them, and whether each is of version 1."""
    lines = _OWN.read_text().splitlines() if _OWN.exists() else []
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if not controllers or controller in controllers.split(","):
            for folder in (Path(group), *Path(group).parents):
                yield _ROOT / controllers / folder.relative_to("/"), bool(controllers)


def spare_memory() -> Iterator[int]:
    """Under each cap: the bytes that all its processes leave, if cached files are dropped."""
    for folder, old in _folders("memory"):
        cap, usage = ("limit_in_bytes", "usage_in_bytes") if old else ("max", "current")
        with contextlib.suppress(OSError, ValueError):  # no such file, or no limit
            spare = int((folder / f"memory.{cap}").read_text())
            with contextlib.suppress(OSError):
                spare -= int((folder / f"memory.{usage}").read_text())
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                for kind in ("active_file", "inactive_file"):
                    spare += int(counts.get("total_" * old + kind, 0))
            yield spare


@functools.cache
def cpu_quotas() -> list[int]:
    """The cores that each quota can keep busy."""
    cores = []
    for folder, old in _folders("cpu"):
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if old else ("cpu.max",)
        with contextlib.suppress(OSError, ValueError):
            quota, period = map(
                int, " ".join((folder / name).read_text() for name in names).split()
            )
            cores += [math.ceil(quota / period)] * (quota > 0)
    return cores
