from pathlib import Path

import numba
import pytest

import fastiea as fi
from fastiea._support import cgroups, memory, threads

GIB = 2**30


@pytest.fixture
def container(tmp_path, monkeypatch):
    def make(own, files):
        for name, content in (files | {"own": own}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")
        monkeypatch.setattr(cgroups, "_ROOT", tmp_path)
        monkeypatch.setattr(cgroups, "_OWN", tmp_path / "own")
        cgroups.cpu_quotas.cache_clear()

    yield make
    cgroups.cpu_quotas.cache_clear()


@pytest.mark.parametrize(
    ("own", "cap", "usage", "prefix"),
    [
        ("0::/job/step", "job/memory.max", "job/memory.current", ""),
        (
            "4:memory:/job",
            "memory/job/memory.limit_in_bytes",
            "memory/job/memory.usage_in_bytes",
            "total_",
        ),
    ],
)
def test_a_cap_counts_sibling_processes_but_not_cached_files(own, cap, usage, prefix, container):
    cached = f"anon 5\n{prefix}active_file {GIB // 8}\n{prefix}inactive_file {GIB // 8}"
    container(own, {cap: 9 * GIB, usage: 9 * GIB, Path(cap).with_name("memory.stat"): cached})
    assert memory.available() == GIB // 4
    with pytest.raises(MemoryError, match=r"0\.5 GiB"):
        fi.transition_matrix(length=13, size=1, mu=0.1)


@pytest.mark.parametrize(
    ("own", "files", "cores"),
    [
        ("0::/job/step", {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}, 3),
        (
            "1:cpu,cpuacct:/",
            {"cpu,cpuacct/cpu.cfs_quota_us": 500, "cpu,cpuacct/cpu.cfs_period_us": 1000},
            1,
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 1000}, 64),
    ],
)
def test_the_default_threads_keep_to_a_quota(own, files, cores, container, monkeypatch):
    container(own, files)
    monkeypatch.setattr(numba, "threading_layer", lambda: "any")
    monkeypatch.setattr(numba, "get_num_threads", lambda: 64)
    assert threads.default_threads() == cores


def test_the_default_threads_follow_numba(python):
    code = """
import numba
from fastiea._support import threads
threads.cpu_quotas = list
before = threads.default_threads()
numba.set_num_threads(3)
print(before, threads.default_threads())
"""
    assert python(code, NUMBA_NUM_THREADS=5) == "5 3"
