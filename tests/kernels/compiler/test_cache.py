import shutil
from pathlib import Path

import fastiea

COUNT = """
import fastiea as fi
from fastiea.kernels.bits.packing import count_rows
print(fi.pack([1, 0, 1]).count()[0], sum(count_rows.stats.cache_hits.values()))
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
