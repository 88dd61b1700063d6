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
    """The bytes still free under each memory limit, counting the page cache as free."""
    for folder, v1 in _folders("memory"):
        cap, usage = ("limit_in_bytes", "usage_in_bytes") if v1 else ("max", "current")
        with contextlib.suppress(OSError, ValueError):  # no such file, or no limit
            spare = int((folder / f"memory.{cap}").read_text())
            with contextlib.suppress(OSError):
                spare -= int((folder / f"memory.{usage}").read_text())
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                for kind in ("active_file", "inactive_file"):
                    spare += int(counts.get(f"total_{kind}" if v1 else kind, 0))
            yield spare


@functools.cache
def cpu_quotas() -> list[int]:
    """The cores that each quota can keep busy."""
    cores = []
    for folder, v1 in _folders("cpu"):
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if v1 else ("cpu.max",)
        with contextlib.suppress(OSError, ValueError):
            text = " ".join((folder / name).read_text() for name in names)
            quota, period = map(int, text.split())
            if quota > 0:
                cores.append(math.ceil(quota / period))
    return cores
