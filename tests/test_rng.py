import copy
import pickle
import random as stdlib_random

import numpy as np
import pytest
from scipy import stats

import fastiea as fi
from fastiea.commands.self_test import expect_law
from fastiea.kernels.random.splitmix import next_key
from tests.samples import PINNED

PUBLISHED = [  # SplitMix64 from the state 1234567
    6457827717110365317,
    3203168211198807973,
    9817491932198370423,
    4593380528125082431,
    16408922859458223821,
]


def draw(rng):
    return fi.PackedBits.random(1, 256, rng=rng)


def test_the_generator_matches_the_published_vectors():
    state = np.array([1234567], np.uint64)
    assert [next_key(state) % 2**64 for _ in PUBLISHED] == PUBLISHED
    assert fi.reference.splitmix64(1234567, 5) == PUBLISHED


def test_masks_are_the_words_of_numpys_sfc64():
    (key,), ones = (
        fi.reference.splitmix64(fi.Rng(1).__getstate__()["position"], 1),
        np.ones(64 * 800),
    )
    block_key = fi.reference.splitmix64(fi.reference.splitmix64(key, 2)[1], 1)[0]
    words = fi.crossover(fi.pack(ones), fi.pack(0 * ones), rng=1).words.reshape(-1, 8)
    for lane, seeds in enumerate(
        np.array(fi.reference.splitmix64(block_key, 24), "u8").reshape(3, 8).T
    ):
        theirs = np.random.SFC64()
        theirs.state = theirs.state | {"state": {"state": np.append(seeds, np.uint64(1))}}
        assert np.array_equal(
            np.roll(words[:, lane], 1), theirs.random_raw(100)
        )  # the last is first


def other_cpus():
    """Settings under which NumPy, Numba and libm each take the paths of a lesser CPU."""
    found = np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
    yield {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NPY_DISABLE_CPU_FEATURES": " ".join(found),
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA,-AVX512F",
    }
    if wide := [name for name in found if name.startswith(("AVX512", "X86_V4"))]:
        yield {
            "NUMBA_CPU_NAME": "haswell",
            "NUMBA_CPU_FEATURES": "",
            "NPY_DISABLE_CPU_FEATURES": " ".join(wide),
        }


@pytest.mark.parametrize(
    "cpu",
    [{}, *(pytest.param(cpu, marks=pytest.mark.other_cpus) for cpu in other_cpus())],
    ids=lambda cpu: cpu.get("NUMBA_CPU_NAME", "own"),
)
def test_seeded_samples_are_the_same_in_any_process_and_on_any_cpu(python, cpu):
    assert python("from tests.samples import *; print(digest_of_samples())", **cpu) == PINNED


@pytest.mark.parametrize(
    "seed",
    [
        lambda: 0,
        lambda: 10**100,
        lambda: np.int8(3),
        lambda: np.random.SeedSequence(3),
        lambda: np.random.default_rng(3),
        lambda: fi.Rng(3),
    ],
)
def test_every_kind_of_seed_repeats(seed):
    assert draw(seed()) == draw(seed()) != draw(99)


def test_generators_advance_and_none_is_fresh():
    for rng in (fi.Rng(1), np.random.default_rng(1), None):
        assert draw(rng) != draw(rng)


def test_seeds_that_differ_only_in_high_bits_differ():
    assert draw(1) != draw(1 + 2**64)


@pytest.mark.parametrize(("seed", "error"), [(-1, ValueError), (1.5, TypeError), ("1", TypeError)])
def test_bad_seeds(seed, error):
    with pytest.raises(error, match="seed"):
        fi.Rng(seed)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_resumes_on_its_own(clone):
    rng = fi.Rng(5)
    draw(rng)
    twin = clone(rng)
    assert [draw(rng), draw(rng)] == [draw(twin), draw(twin)]


def test_children_are_new_each_time_and_repeat_with_the_seed():
    rng = fi.Rng(1)
    children = [draw(child).words.tobytes() for child in rng.spawn(3) + rng.spawn(3) + [rng]]
    assert len(set(children)) == 7
    assert draw(fi.Rng(1).spawn(3)[2]).words.tobytes() == children[2]


@pytest.mark.parametrize("streams", [lambda: range(50), lambda: fi.Rng(1).spawn(50)])
def test_neighbouring_streams_are_uncorrelated(streams):
    words = np.concatenate([fi.PackedBits.random(1, 64_000, rng=rng).words for rng in streams()])
    differing = fi.PackedBits((words[1:] ^ words[:-1]).reshape(-1, 1), 64).count()
    expect_law("XOR of neighbours", differing, stats.binom.pmf(np.arange(65), 64, 0.5))


def test_global_random_state_is_left_alone():
    def states():
        return pickle.dumps((np.random.get_state(), stdlib_random.getstate()))  # noqa: NPY002

    before = states()
    fi.reproduce([[0, 1], [1, 1]], mu=0.1)
    fi.AppearanceArray([3], alpha=1).sample(5)
    assert states() == before
