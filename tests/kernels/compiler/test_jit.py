import pickle
import re

import numba
import pytest

import fastiea as fi
from fastiea.kernels.compiler.jit import kernel


def test_a_missing_private_name_says_which_numba_to_install(python):
    code = """
import numba.np.arrayobj
del numba.np.arrayobj.populate_array
try:
    import fastiea
except ImportError as error:
    print(error)
"""
    assert re.search("populate_array.*pip install 'numba>=", python(code))


def test_so_does_a_kernel_that_no_longer_compiles():
    with pytest.raises(numba.TypingError) as caught:
        kernel(lambda x: x.gone)(1)
    assert "tested with Numba" in caught.value.__notes__[0]


def test_disabling_the_jit_leaves_users_code_in_python_and_kernels_compiled(python, tmp_path):
    code = """
import numba, fastiea as fi
user = numba.njit(lambda shown, context: shown[:, 0, 0] + context.rng.random())
result = fi.simulate(fi.Space([9]), fi.SGA(), user, runs=1, seed=1)
print(numba.extending.is_jitted(user), result.best.sum())
"""
    debugged = python(code, NUMBA_DISABLE_JIT=1, NUMBA_CACHE_DIR=tmp_path)
    assert debugged == python(code).replace("True", "False")


def test_a_kernel_pickles_by_name():
    assert pickle.loads(pickle.dumps(fi.kernels.cross_picks)) is fi.kernels.cross_picks
    assert len(pickle.dumps(fi.kernels.cross_picks)) < 100
