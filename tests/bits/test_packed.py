import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastiea as fi

pytestmark = pytest.mark.bounds

DTYPES = [bool, "i1", "u2", "f2", "i4", "f4", "u8", "f8", ">i4", ">f8", np.longdouble]


@given(st.integers(1, 9), st.integers(1, 700), st.sampled_from(DTYPES))
def test_layout_round_trip_count_and_dot(rows, length, dtype):
    random = np.random.default_rng([rows, length])
    bits = random.integers(2, size=(rows, length))
    packed = fi.pack(bits.astype(dtype))
    padded = np.pad(bits, ((0, 0), (0, -length % 64)))
    assert packed.words.tobytes() == np.packbits(padded, 1, "little").tobytes()
    assert (len(packed), packed.length, packed.words.dtype) == (rows, length, np.uint64)
    assert packed.unpack(dtype).dtype == dtype
    assert np.array_equal(packed.unpack(dtype), bits)
    assert np.array_equal(packed.count(), bits.sum(1))
    integers, floats = random.integers(-(2**52), 2**52, length), random.normal(size=length)
    assert packed.dot(integers).tolist() == (bits @ integers).tolist()
    np.testing.assert_allclose(packed.dot(floats), bits @ floats, atol=1e-12)


def test_a_rows_dot_does_not_depend_on_its_batch(random):
    packed, weights = fi.PackedBits.random(7, 999, rng=1), random.normal(size=999)
    assert packed.dot(weights).tolist() == [row.dot(weights)[0] for row in packed]


def test_an_infinite_weight_only_reaches_rows_that_hold_it():
    assert fi.pack([[1, 0], [1, 1]]).dot([1, -np.inf]).tolist() == [1, -np.inf]


def test_negative_zero_and_any_true_byte_are_bits():
    assert fi.pack(np.tile([-0.0, 1.0], 50)).count() == 50
    assert fi.pack(np.tile(np.uint8([0, 2, 255]), 50).view(bool)).count() == 100


@pytest.mark.parametrize("stray", [2, -1, 0.5, np.nan, 256])
@pytest.mark.parametrize("at", [(0, 0), (1, 69), (2, 69)])
@pytest.mark.parametrize("dtype", [None, np.longdouble])
def test_a_stray_is_named(stray, at, dtype):
    bits = np.ones((3, 70), dtype or type(stray))
    bits[at] = stray
    with pytest.raises(ValueError, match=rf"only 0 and 1, but bits\[{at[0]}, {at[1]}\]"):
        fi.pack(bits)


@pytest.mark.parametrize("rows", [2, -1, slice(1, 3), slice(None, None, -2)])
def test_integers_and_slices_are_views(rows):
    packed, expected = fi.pack(np.zeros((5, 70))), np.zeros((5, 70))
    view = packed[rows]
    view[:] = np.ones(70)
    expected[rows] = 1
    assert np.array_equal(packed, expected)
    assert view.words.flags.c_contiguous


def test_the_words_of_a_stepped_slice_refuse_writes_that_would_be_lost():
    with pytest.raises(ValueError, match="read-only"):
        fi.PackedBits.random(4, 10)[::2].words[0] = 0


def test_arrays_of_rows_pick_and_assign():
    packed = fi.PackedBits.random(5, 70, rng=1)
    bits = packed.unpack()
    packed[[0, 4]] = packed[np.array([False, True, True, False, False])]
    assert np.array_equal(packed.unpack(), bits[[1, 1, 2, 3, 2]])
    assert packed[:0].count().shape == packed[:0].dot(np.ones(70)).shape == (0,)
    assert packed[:0].unpack().shape == (0, 70)


@pytest.mark.parametrize("clone", [copy.copy, fi.pack, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_are_equal_and_separate(clone):
    packed = fi.PackedBits.random(3, 65, rng=1)
    assert clone(packed) == packed
    assert not np.shares_memory(clone(packed).words, packed.words)


def test_random_strings_have_zero_padding():
    packed = fi.PackedBits.random(200, 65, rng=1)
    assert set(packed.words[:, 1].tolist()) == {0, 1}
    assert fi.PackedBits(packed.words, 65) == packed


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: fi.PackedBits(np.uint64([[8]]), 3), ValueError, "padding"),
        (lambda: fi.PackedBits(np.uint64([[1]]), 65), ValueError, "words must have shape"),
        (lambda: fi.PackedBits(np.int32([[1]]), 3), TypeError, "uint64"),
        (lambda: fi.PackedBits.random(0, 3), ValueError, "size"),
        (lambda: fi.PackedBits.random(10**9, 10**9), MemoryError, "GiB"),
        (lambda: fi.pack([[1], [1, 0]]), ValueError, "bits is ragged"),
        (lambda: fi.pack([]), ValueError, "bits is empty"),
        (lambda: fi.pack(["1"]), TypeError, "bits must hold"),
        (lambda: fi.pack(np.ma.array([1, 0], mask=[1, 0])), ValueError, "masked"),
        (lambda: fi.pack([1, 0])[0, 1], TypeError, "rows alone"),
        (lambda: fi.pack([1, 0]).__setitem__(0, [1, 0, 1]), ValueError, "length 3"),
        (lambda: fi.pack([1, 0]).dot([1]), ValueError, "weights must have shape"),
        (lambda: fi.pack([1, 0]).dot([1, np.nan]), ValueError, r"weights\[1\] is nan"),
        (lambda: fi.pack([1, 1]).dot([2**62, 2**62]), ValueError, "too large"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_no_result_depends_on_padding():
    dirty, clean = fi.pack(np.zeros((2, 10))), fi.pack(np.ones((2, 10)))
    dirty.words[:] = ~dirty.words
    for result in (
        lambda p: p.count(),
        lambda p: p.dot(np.arange(10.0)),
        lambda p: p.unpack(),
        lambda p: p == clean,
        lambda p: p.copy().words,
        lambda p: pickle.dumps(p),
        lambda p: fi.mutate(p, mu=0.2, rng=1).words,
        lambda p: fi.crossover(p, clean, rng=1).words,
        lambda p: fi.offspring_probability(p, p, clean, mu=0.1),
        lambda p: fi.offspring_distribution(p, mu=0.1),
        lambda p: fi.transition_probability(clean, p, mu=0.1),
    ):
        assert np.array_equal(result(dirty), result(clean))
