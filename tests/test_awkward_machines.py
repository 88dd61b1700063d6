"""Read-only installs, shared caches, fork, threads, Ctrl-C and memory caps."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import fastiea as fi

ROUND_TRIPS = """
import sys, numpy as np, fastiea as fi
widths = ["u1", "u2", "u4", "u8"]
first = int(sys.argv[1]) if sys.argv[1:] else 0
for k in range(4):
    bits = (np.arange(300).reshape(3, 100) % 3 == 0).astype(widths[(first + k) % 4])
    assert np.array_equal(fi.pack(bits).unpack(bits.dtype), bits)
print("right")
"""


def test_eight_processes_on_one_empty_cache_and_a_cache_cut_short(python, tmp_path):
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", ROUND_TRIPS, str(k)], env=variables, stdout=subprocess.PIPE
        )
        for k in range(8)
    ]
    assert [process.communicate()[0] for process in processes] == [b"right\n"] * 8
    assert python(ROUND_TRIPS, NUMBA_CACHE_DIR=tmp_path) == "right"
    for k, file in enumerate(sorted(tmp_path.rglob("*.nb?"))):
        file.write_bytes(file.read_bytes()[: 100 * (k % 3)])
    assert python(ROUND_TRIPS, NUMBA_CACHE_DIR=tmp_path) == "right"


def test_a_read_only_install_with_no_home_folder(python, tmp_path):
    package = shutil.copytree(Path(fi.__file__).parent, tmp_path / "site" / "fastiea")
    before = set(tmp_path.rglob("*"))
    nobody = f"""
import os, pwd, sys
os.chdir({str(tmp_path)!r})
for name in ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"):
    os.environ.pop(name, None)
def unknown(uid):
    raise KeyError(uid)
pwd.getpwuid, sys.dont_write_bytecode = unknown, True
"""
    assert python(nobody + ROUND_TRIPS, PYTHONPATH=package.parent) == "right"
    assert set(tmp_path.rglob("*")) == before


WORKERS = """
import multiprocessing, fastiea as fi
from concurrent.futures import ProcessPoolExecutor
from tests.outside import threaded_work
expected = threaded_work()
for method in ("fork", "spawn"):
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        print(pool.submit(threaded_work).result(120) == expected)
"""


def test_fork_and_spawn_after_threads_have_run(python):
    assert python(WORKERS).split() == ["True", "True"]


@pytest.mark.parametrize(
    "call",
    [
        lambda rng: fi.mutate(np.zeros(200, bool), mu=0.5, rng=rng),
        lambda rng: fi.PackedBits.random(1, 200, rng=rng).words,
        lambda rng: rng.normal(size=50),
        lambda rng: fi.AppearanceArray([999], alpha=1).mutate([[0]] * 9, mu=1, rng=rng),
    ],
)
def test_threads_that_share_an_rng_get_each_of_its_draws_once(call):
    def draws(rng):
        return [call(rng).tobytes() for _ in range(2000)]

    shared, alone = fi.Rng(1), fi.Rng(1)
    with ThreadPoolExecutor(4) as pool:
        together = [each for part in pool.map(draws, [shared] * 4) for each in part]
    assert sorted(together) == sorted(each for _ in range(4) for each in draws(alone))


def test_threads_that_share_an_array_lose_no_update(random):
    cells = random.integers(30, size=(4, 1500, 3))
    shared, alone = (fi.AppearanceArray([30] * 3, alpha=1) for _ in range(2))

    def work(rows):
        for k, row in enumerate(rows):
            shared.update(row)
            assert shared.sample(3 if k % 50 else 5000).max() < 30

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, cells))
    alone.update(cells)
    np.testing.assert_allclose(shared.to_dense(), alone.to_dense(), 1e-12)


def test_threads_may_call_threaded_kernels_at_once():
    from tests.outside import threaded_work

    with ThreadPoolExecutor(4) as pool:
        assert {each.result() for each in [pool.submit(threaded_work) for _ in range(8)]} == {
            threaded_work()
        }


def test_a_thread_may_outlive_the_main_script(python):
    code = """
import threading
from tests.outside import threaded_work
print(threaded_work())
threading.Thread(target=lambda: (threading.main_thread().join(), print(threaded_work()))).start()
"""
    during, after = python(code).splitlines()
    assert during == after


def bits(rows, length):
    return fi.PackedBits.random(rows, length, rng=rows)


def chain(length):
    user = fi.exact.Best(np.random.default_rng(1).random(2**length))
    return fi.exact.Automaton(length=length, size=10, mu=0.05).chain(user)


LONG_CALLS = {  # each takes several seconds or more when `big` is 1, and no time when it is 0
    "transition": lambda big: fi.transition_probability(
        bits(300 + 1700 * big, 99), bits(10 ** (5 * big), 99), mu=0, log=True
    ),
    "distribution": lambda big: fi.offspring_distribution(
        bits(2 + 3000 * big, 2 + 22 * big), mu=0.1
    ),
    "learner": lambda big: fi.simulate(
        fi.trademark.space(),
        fi.PreferenceLearner(),
        fi.trademark.ranking_user(),
        runs=1 + 10**4 * big,
        rounds=50,
    ),
    "expected_best": lambda big: chain(2 + 5 * big).expected_best(1 + 10**5 * big),
    "propagate": lambda big: fi.exact.Automaton(length=4, size=4, mu=0.1).propagate(
        0, [(1, 1, 1, 1)] * (1 + 10**4 * big)
    ),
    "stationary": lambda big: chain(2 + 5 * big).stationary(),
}


def seconds_to_interrupt(call):
    main = threading.main_thread().ident
    timer, start = (
        threading.Timer(0.05, signal.pthread_kill, (main, signal.SIGINT)),
        time.monotonic(),
    )
    with pytest.raises(KeyboardInterrupt):  # noqa: PT012 (the timer must start inside the block)
        timer.start()
        call()
    return time.monotonic() - start


@pytest.mark.parametrize("call", LONG_CALLS.values(), ids=LONG_CALLS)
def test_ctrl_c_stops_a_long_call_within_a_second_or_two(call):
    call(0)  # compiles
    assert seconds_to_interrupt(lambda: call(1)) < 2


def test_ctrl_c_stops_every_thread_of_an_operator():
    ones, out = fi.pack(np.ones((2, 64))), fi.PackedBits(np.zeros((2 * 10**8, 1), np.uint64), 64)
    fi.reproduce(ones, mu=0.3)  # compiles
    seconds_to_interrupt(lambda: fi.reproduce(ones, mu=0.3, size=len(out), threads=2, out=out))
    time.sleep(0.5)
    assert (out[0].count() > 0, out[-1].count()) == (True, 0)


def test_a_cap_on_address_space_is_a_memory_error(python):
    code = """
import resource, psutil, fastiea as fi
small = lambda: fi.transition_matrix(length=1, size=1, mu=0.25)[0, 1]
small()
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**28,) * 2)
try:
    fi.transition_matrix(length=7, size=2, mu=0.1)
except MemoryError:
    print(small())
"""
    assert python(code) == "0.25"


NOTHING_LEFT = """
import re, sys, pathlib, numba, fastiea as fi
from fastiea.commands import cli

def compiled():
    modules = [each for name, each in sys.modules.items() if name.startswith("fastiea.kernels")]
    kernels = {k for each in modules for k in vars(each).values() if numba.extending.is_jitted(k)}
    return {(kernel.__name__, signature) for kernel in kernels for signature in kernel.signatures}

assert cli.main(["warmup"]) == 0
before = compiled()
assert cli.main(["check"]) == 0
for page in ("README.md", "docs/variation.md", "docs/adapters.md"):
    text = pathlib.Path(page).read_text("utf-8")
    exec("".join(re.findall(r"(?ms)^```python\\n(.*?)^```", text)), {})
print("left:", compiled() - before)
"""


def test_after_a_warm_up_nothing_is_left_to_compile(python):
    assert python(NOTHING_LEFT).endswith("left: set()")


def test_a_call_compiles_only_what_it_needs(python, tmp_path):
    python("import fastiea as fi; fi.pack([1]).count()", NUMBA_CACHE_DIR=tmp_path)
    names = {file.name.split("-")[0].split(".")[-1] for file in tmp_path.rglob("*.nbc")}
    assert names == {"pack_rows", "count_rows"}
