import inspect
import pickle
from pathlib import Path

import numba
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


def ints(*shape):
    return np.zeros(shape, np.int64)


def words(*shape):
    return np.zeros(shape, np.uint64)


RNG, W, D, ALLELES = fi.Rng(1), words(4, 2), ints(10, 2, 3), np.array([2, 3, 4])
STATE = fi.AppearanceArray(ALLELES, alpha=1).kernel_state(room=4)
NO_WEIGHTS = np.empty(0)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("cross_picks", (D.astype(np.int32), ints(2), D, RNG), "shown must be .* of int64"),
        ("mutate_designs", (D[:, 1:], ALLELES, 0.5, RNG), "designs must be a writable C-cont"),
        ("mutate_words", (W[::2], 70, 0.5, W[:2], RNG), "x must be a C-contiguous"),
        ("mutate_words", (W, 70, 0.5, np.broadcast_to(W, W.shape), RNG), "out must be a writable"),
        ("mutate_words", (W, 70.0, 0.5, W, RNG), "length must be an integer"),
        ("mutate_words", (W, 70, 0.5, W, 1), "rng must be a fastiea.Rng"),
        ("count_rows", (W, np.zeros(4, np.int8)), "out must be"),
    ],
)
def test_a_wrong_type_is_refused_when_compiling(name, arguments, message):
    kernel = getattr(kernels, name)
    for call in (kernel, njit(lambda *given: kernel(*given))):
        with pytest.raises((TypeError, numba.TypingError), match=f"{name}: {message}"):
            call(*arguments)


def test_every_argument_of_every_public_kernel_declares_what_it_takes():
    for name in kernels.__all__:
        for parameter in inspect.signature(getattr(kernels, name).py_func).parameters.values():
            assert hasattr(parameter.annotation.__value__, "__metadata__"), (name, parameter.name)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("randomise_words", (W, 200, RNG), "each row must have"),
        ("count_rows", (W, ints(3)), "number of rows"),
        ("count_rows", (W, W.view(np.int64).ravel()[:4]), "overlaps"),
        ("mutate_words", (W, 70, 0.5, words(4, 1), RNG), "each row must have"),
        ("mutate_words", (W, 70, 0.5, words(5, 2), RNG), "number of rows"),
        ("mutate_words", (W[1:], 70, 0.5, W[:3], RNG), "overlaps"),
        ("crossover_words", (W, W, 70, np.nan, W, RNG), "probability"),
        ("reproduce_words", (W, 70, 0.5, 0.5, W, RNG), "overlaps"),
        ("reproduce_words", (W[:0], 70, 0.5, 0.5, W, RNG), "parents"),
        ("reproduce_selected", (W, ints(5, 2), 70, 0.5, 0.5, words(1, 2), RNG), "table"),
        ("reproduce_named", (W, ints(1, 2) + 4, 70, 0.5, 0.5, words(1, 2), RNG), "out of range"),
        ("selection_table", (np.ones(4), ints(3, 2)), "table"),
        ("selection_table", (np.zeros(4), ints(4, 2)), "weights"),
        ("log_offspring_probability", (W[0], W[0], ~W[0], 70, 0.5, 0.5), "padding"),
        ("log_transition_probability", (W, W, NO_WEIGHTS, 70, 0.5, 0.5, ints(9)), "work is short"),
        ("log_transition_probability", (W, W, np.ones(3), 70, 0.5, 0.5, ints(999)), "rows"),
        ("appearance_reset", (ints(98), ALLELES, 1.0), "state must"),
        ("appearance_update", (0 * STATE, D[0]), "state must"),
        ("appearance_update", (STATE, D[0] + 2), "allele is out of range"),
        ("appearance_sample", (STATE, RNG, ints(2, 2)), "same genes"),
        ("appearance_log_probability", (STATE, D[0], np.zeros(1)), "number of rows"),
        ("appearance_mutate", (STATE, ints(4), 0.5, 0.5, RNG), "whole chromosomes"),
        ("randomise_designs", (D, ALLELES[:2], RNG), "same genes"),
        ("mutate_designs", (D, 0 * ALLELES, 0.5, RNG), "allele count"),
        ("cross_picks", (D, np.array([7, 8, 9]), D, RNG), "one or two picks"),
        ("cross_picks", (D, np.array([10]), D, RNG), "out of range"),
        ("cross_picks", (D, ints(1), ints(10, 1, 3), RNG), "same genes"),
    ],
)
def test_a_wrong_shape_or_value_is_refused_and_changes_nothing(name, arguments, message):
    before = pickle.dumps(arguments)
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        getattr(kernels, name)(*arguments)
    assert pickle.dumps(arguments) == before


def test_count_rows_leaves_out_padding_once_it_knows_the_length():
    kernels.count_rows(~W, counts := ints(4), 70)
    assert counts.tolist() == [70] * 4


def test_an_overlap_is_seen_through_a_reversed_vector():
    memory = np.zeros(8, np.int64)
    with pytest.raises(ValueError, match="overlaps"):
        kernels.select_rows(memory[5::-1], 2, memory[:2], fi.Rng(1))
    kernels.select_rows(memory[5::-1], 2, memory[6:], fi.Rng(1))
