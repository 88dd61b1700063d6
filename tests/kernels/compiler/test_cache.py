import shutil
from pathlib import Path

import fastiea

COUNT = """
import fastiea as fi
from fastiea.kernels.bits.packing import count_rows
print(fi.pack([1, 0, 1] + [0] * 200).count()[0], sum(count_rows.stats.cache_hits.values()))
"""


def test_the_cache_is_reused_until_a_callee_in_another_file_changes(python, tmp_path):
    package = shutil.copytree(Path(fastiea.__file__).parent, tmp_path / "fastiea")
    where = {"PYTHONPATH": tmp_path, "NUMBA_CACHE_DIR": tmp_path / "cache"}
    assert [python(COUNT, **where), python(COUNT, **where)] == ["2 0", "2 1"]
    callee = package / "kernels" / "compiler" / "simd.py"
    callee.write_text(callee.read_text().replace("reduce.add", "reduce.and"))
    assert python(COUNT, **where) == "0 0"


def test_kernels_run_where_no_cache_can_be_written(python, tmp_path):
    (tmp_path / "file").touch()
    assert python(COUNT, NUMBA_CACHE_DIR=tmp_path / "file" / "cache") == "2 0"


def test_any_error_on_loading_is_a_miss(python, tmp_path):
    changed = "import numba; numba.core.compiler.CompileResult._rebuild = lambda: None\n"
    assert [python(changed + COUNT, NUMBA_CACHE_DIR=tmp_path) for _ in range(2)] == ["2 0"] * 2


FIRST_CALLER = """
import numba, numpy as np, fastiea as fi
s, work = fi.PackedBits.random(10, 100, rng=1).words, np.empty(9999, np.int64)
log = fi.kernels.log_transition_probability
hasty = numba.njit(lambda s, work: log(s, s, np.empty(0), 100, 0.5, 1e-9, work), fastmath=True)
print(round(hasty(s, work), 4))
"""
LATER_CALLER = """
import fastiea as fi
s = fi.PackedBits.random(10, 100, rng=1)
print(round(fi.transition_probability(s, s, mu=1e-9, log=True), 4))
"""


def test_no_flag_of_a_callers_reaches_a_kernel_or_the_cache(python, tmp_path):
    for code in (FIRST_CALLER, LATER_CALLER):
        assert python(code, NUMBA_CACHE_DIR=tmp_path) == "-46.0517"
