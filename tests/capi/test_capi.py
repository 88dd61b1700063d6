import os
import re
import shlex
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import numpy as np
import pytest

import fastiea as fi
from fastiea import capi

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "onemax.c"
STATUS = {
    name: int(value)
    for name, value in re.findall(r"FASTIEA_(\w+) = (-?\d)", capi.HEADER.read_text())
}
S, T = (fi.PackedBits.random(rows, 70, rng=rows) for rows in (5, 3))
ALLELES, CELLS = np.array([4, 10]), np.array([[2, 7], [0, 1], [2, 7]])
WEIGHTS, PARENTS = np.arange(5.0), np.array([[0, 4], [1, 1], [3, 2]])


def call(name, arguments):
    function = getattr(capi.table(), name)
    return function(
        *(
            capi.ffi.cast(kind, 0 if value is None else value.ctypes.data)
            if kind.kind == "pointer"
            else value
            for kind, value in zip(capi.ffi.typeof(function).args, arguments.values(), strict=True)
        )
    )


def worn_array():
    array = fi.AppearanceArray(ALLELES, alpha=2)
    array.update(CELLS)
    return array


def arguments_of(name):
    """Valid arguments, in which "out" or "cells" gets the result; and what Python gives."""
    rng, array = np.zeros(1, np.uint64), worn_array()
    assert call("seed", {"seed": 2**63, "rng": rng}) == STATUS["OK"]
    state, rates, seed = array.kernel_state(room=5), {"chi": 0.3, "mu": 0.1}, {"rng": 2**63}
    s, t, log = S.words.copy(), T.words.copy(), np.zeros(1)
    given, stored = {"s": s, "rows": 5, "length": 70}, {"state": state, "state_size": len(state)}
    children = rates | {"out": 0 * t, "size": 3, "rng": rng}
    work = np.zeros(call("transition_work_size", {"rows": 5, "length": 70}), np.int64)
    return {
        "randomise": (
            {"out": 0 * s, "rows": 5, "length": 70, "rng": rng},
            lambda: fi.PackedBits.random(5, 70, **seed).words,
        ),
        "count": (given | {"out": np.zeros(5, np.int64)}, S.count),
        "crossover": (
            {"s": s, "b": t, "rows": 3, "length": 70, "chi": 0.3, "out": 0 * t, "rng": rng},
            lambda: fi.crossover(S[:3], T, chi=0.3, **seed).words,
        ),
        "mutate": (
            given | {"mu": 0.1, "out": 0 * s, "rng": rng},
            lambda: fi.mutate(S, mu=0.1, **seed).words,
        ),
        "reproduce": (
            given | {"selection": WEIGHTS.copy(), "work": np.zeros(10, np.int64)} | children,
            lambda: fi.reproduce(S, selection=WEIGHTS, size=3, **rates, **seed).words,
        ),
        "reproduce_named": (
            given | {"parents": PARENTS.copy()} | children,
            lambda: fi.reproduce(S, parents=PARENTS, **rates, **seed).words,
        ),
        "log_offspring": (
            {"s": s, "j": s[1], "h": t, "length": 70} | rates | {"out": log},
            lambda: fi.offspring_probability(S[0], S[1], T[0], log=True, **rates),
        ),
        "log_transition": (
            {"s": s, "rows": 5, "t": t, "size": 3, "length": 70, "selection": WEIGHTS.copy()}
            | rates
            | {"work": work, "work_size": len(work), "out": log},
            lambda: [fi.transition_probability(S, T, selection=WEIGHTS, log=True, **rates)],
        ),
        "appearance_sample": (
            stored | {"out": 0 * CELLS, "rows": 3, "rng": rng},
            lambda: array.sample(3, **seed),
        ),
        "appearance_log_probability": (
            stored | {"cells": CELLS.copy(), "rows": 3, "out": np.zeros(3)},
            lambda: array.probability(CELLS, log=True),
        ),
        "appearance_mutate": (
            stored | {"cells": CELLS.copy(), "rows": 3, "mu": 0.9, "uniform": 0.5, "rng": rng},
            lambda: array.mutate(CELLS, mu=0.9, uniform=0.5, **seed),
        ),
    }[name]


NAMES = [
    name
    for name, _ in capi.ffi.typeof("fastiea_api").fields
    if not name.endswith(("version", "seed", "size", "reset", "update"))
]


def refused(name, arguments, status):
    arrays = [value for value in arguments.values() if isinstance(value, np.ndarray)]
    before = [value.tobytes() for value in arrays]
    assert call(name, arguments) == STATUS[status]
    assert [value.tobytes() for value in arrays] == before


@pytest.mark.parametrize("name", NAMES)
def test_each_function_gives_what_python_gives(name):
    arguments, expected = arguments_of(name)
    assert call(name, arguments) == STATUS["OK"]
    result = arguments.get("out", arguments.get("cells"))
    assert (
        np.allclose(result, expected(), 1e-14, 0)
        if result.dtype == float
        else np.array_equal(result, expected())
    )


@pytest.mark.parametrize("name", NAMES)
def test_each_bad_argument_returns_its_code_and_writes_nothing(name):
    for key, value in arguments_of(name)[0].items():
        if isinstance(value, np.ndarray):
            faults = [] if key == "selection" else [(None, "NULL_POINTER")]
            if key in ("selection", "parents", "cells"):
                faults.append((-value, "BAD_VALUE"))
        elif isinstance(value, float):
            faults = [(bad, "BAD_RATE") for bad in (-0.1, 1.1, np.nan)]
        else:
            faults = [(bad, "BAD_SIZE") for bad in (0, -1, 2**62)]
        for bad, status in faults:
            refused(name, arguments_of(name)[0] | {key: bad}, status)


def test_overlaps_and_padding_are_refused():
    arguments = arguments_of("reproduce")[0]
    refused("reproduce", arguments | {"out": arguments["s"]}, "OVERLAP")
    arguments = arguments_of("mutate")[0]
    refused("mutate", arguments | {"rows": 4, "out": arguments["s"][1:]}, "OVERLAP")
    arguments = arguments_of("count")[0]
    refused("count", arguments | {"out": arguments["s"].ravel()[2:]}, "OVERLAP")
    refused("count", arguments_of("count")[0] | {"s": ~S.words}, "BAD_VALUE")
    refused("log_transition", arguments_of("log_transition")[0] | {"s": ~S.words}, "BAD_VALUE")


def test_an_array_is_built_and_says_when_it_is_full():
    state = np.zeros(call("appearance_size", {"genes": 2, "cells": 8}), np.int64)
    stored = {"state": state, "state_size": len(state)}
    update, reset = (
        stored | {"cells": CELLS, "rows": 3},
        stored | {"alleles": ALLELES, "genes": 2, "cells": 8, "alpha": 2.0},
    )
    refused("appearance_update", update, "BAD_SIZE")
    refused("appearance_reset", reset | {"alpha": -1.0}, "BAD_RATE")
    refused("appearance_reset", reset | {"alleles": 0 * ALLELES}, "BAD_VALUE")
    assert call("appearance_reset", reset) == call("appearance_update", update) == STATUS["OK"]
    refused(
        "appearance_update", stored | {"cells": np.c_[np.ones(7, int), range(7)], "rows": 7}, "FULL"
    )
    logs = np.zeros(3)
    assert call("appearance_log_probability", update | {"out": logs}) == STATUS["OK"]
    np.testing.assert_allclose(logs, worn_array().probability(CELLS, log=True))


LOADER = """
#include <dlfcn.h>
#include <stdio.h>
#include "fastiea.h"
int main(int argc, char **argv) {
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    const fastiea_api *(*get)(int64_t) = dlsym(library, "fastiea_get_api");
    printf("%d %d", get(FASTIEA_VERSION + 1) == NULL, (int)get(FASTIEA_VERSION)->version);
}
"""


def test_real_c_programs_give_pythons_bits(compile_c, tmp_path):
    def output(*command, **options):
        return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout

    folder = tmp_path / "a library, é"
    flags = shlex.split(output(sys.executable, "-m", "fastiea", "capi", "--out", folder))
    rng = fi.Rng(1)
    population = fi.PackedBits.random(50, 100, rng=rng)
    for _ in range(200):
        population = fi.reproduce(population, mu=0.002, selection=population.count() ** 4, rng=rng)
    printed = output(compile_c(EXAMPLE.read_text(), *flags), cwd="/")
    assert list(map(int, printed.split())) == population.words.ravel().tolist()
    assert output(compile_c(LOADER, flags[0], "-ldl"), folder / "libfastiea.so") == "1 1"


def test_the_table_needs_no_compiler_but_the_library_says_that_it_does(
    python, monkeypatch, tmp_path
):
    assert python("from fastiea import capi; print(capi.table().version)", PATH="") == "1"
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(OSError, match="needs a C compiler"):
        capi.build_library(tmp_path)


def test_the_library_starts_where_packages_come_through_pythonpath(compile_c, tmp_path):
    venv.create(tmp_path / "bare")
    command = [tmp_path / "bare/bin/python", "-m", "fastiea", "capi", "--out", tmp_path]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": ":".join(sys.path)}, check=True)
    loader = compile_c(LOADER, f"-I{tmp_path}", "-ldl")
    assert subprocess.check_output([loader, tmp_path / "libfastiea.so"]) == b"1 1"


def test_a_python_that_names_its_static_library_is_taken(compile_c, tmp_path, monkeypatch):
    monkeypatch.setitem(sysconfig.get_config_vars(), "INSTSONAME", "libpython3.a")
    capi.build_library(tmp_path)
    assert (tmp_path / "libfastiea.so").exists()
