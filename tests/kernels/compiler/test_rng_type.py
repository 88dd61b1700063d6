import gc
import sys

import numpy as np
from numba import njit
from numba.typed import List

import fastiea as fi


def expected():
    return [rng.random() for rng in fi.Rng(1).spawn(4)]


def churn():
    gc.collect()
    return [np.zeros(1, np.uint64) for _ in range(1000)]


def test_a_typed_list_keeps_its_generators_alive():
    rngs, litter = List(fi.Rng(1).spawn(4)), churn()
    assert njit(lambda rngs: [rng.random() for rng in rngs])(rngs) == expected()
    assert not np.any(litter)
    assert isinstance(rngs[0], fi.Rng)


def test_so_does_a_compiled_generator():
    @njit
    def draws(rng):
        while True:
            yield rng.random()

    streams, litter = [draws(rng) for rng in fi.Rng(1).spawn(4)], churn()
    assert [next(stream) for stream in streams] == expected()
    assert not np.any(litter)


def test_no_call_leaks_a_reference():
    rng, echo = fi.Rng(1), njit(lambda rng: rng)

    def calls():
        assert echo(rng) is rng
        fi.kernels.randomise_words(np.empty((1, 1), np.uint64), 64, rng)
        gc.collect()
        return sys.getrefcount(rng)

    assert calls() == calls() == calls()
