from pathlib import Path

import numpy as np
import pytest
from numba import njit

import fastiea as fi
from fastiea import kernels

pytestmark = pytest.mark.bounds


@njit
def one_of_each(out, length, parents, rng):
    kernels.randomise_words(out[0], length, rng)
    kernels.mutate_words(out[0], length, 0.3, out[1], rng)
    kernels.crossover_words(out[0], out[1], length, 1 / 3, out[2], rng)
    kernels.reproduce_words(out[2], length, 0.5, 0, out[3], rng)
    kernels.reproduce_named(out[3], parents, length, 1, 0.1, out[4], rng)
    work = np.empty(kernels.transition_work_size(out.shape[1], length), np.int64)
    return (
        kernels.log_offspring_probability(out[0, 0], out[1, 0], out[2, 0], length, 0.5, 0.1),
        kernels.log_transition_probability(out[3], out[4], np.empty(0), length, 0.5, 0.1, work),
    )


@pytest.mark.parametrize(("size", "length"), [(1, 1), (9, 64), (150, 1001)])
def test_compiled_code_gets_what_python_gets(size, length, random):
    out, parents = (
        np.empty((5, size, -(-length // 64)), np.uint64),
        random.integers(size, size=(size, 2)),
    )
    logs, rng = one_of_each(out, length, parents, fi.Rng(1)), fi.Rng(1)
    a = fi.PackedBits.random(size, length, rng=rng)
    b = fi.mutate(a, mu=0.3, rng=rng)
    c = fi.crossover(a, b, chi=1 / 3, rng=rng)
    d = fi.reproduce(c, mu=0, rng=rng)
    e = fi.reproduce(d, chi=1, mu=0.1, parents=parents, rng=rng)
    assert np.array_equal(out, [each.words for each in (a, b, c, d, e)])
    assert logs == (
        fi.offspring_probability(a[0], b[0], c[0], mu=0.1, log=True)[0],
        fi.transition_probability(d, e, mu=0.1, log=True),
    )


def test_every_public_kernel_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "compiled.md").read_text("utf-8")
    assert [name for name in kernels.__all__ if f"`{name}(" not in page] == []
