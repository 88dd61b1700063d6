"""SplitMix64, from Steele, Lea and Flood, "Fast splittable pseudorandom number generators".

Its n-th word is a hash of `key + n * GAMMA`, so words can be made in any order: eight at a time,
or by several threads. Any word can serve as the key of a further stream.
"""

import math
from typing import Any

import numpy as np
from numba import float64, int64, uint64

from fastiea._support.aliases import Array, Stream, Word
from fastiea.kernels.compiler.jit import inline, short_kernel
from fastiea.kernels.compiler.quarters import quarters_below
from fastiea.kernels.compiler.rng_type import position_of
from fastiea.kernels.compiler.scalars import fetch_add, high_product, trailing_zeros, unpredictable
from fastiea.kernels.compiler.simd import LANES, bits_of, from_bits, ramp, store
from fastiea.kernels.random.elementary import as_floats

GAMMA = np.uint64(0x9E3779B97F4A7C15)
STRIDE = np.uint64(int(GAMMA) * LANES % 2**64)
ALL_BITS = np.uint64(2**64 - 1)
MAX_CHOICES = 2**32


@inline
def mix(counter: Word) -> Word:
    """SplitMix64's output function, on a word or a vector of words."""
    z = (counter ^ (counter >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return z ^ (z >> uint64(31))


@inline
def word_at(key: Word, index: int) -> Word:
    """Word number `index` of the stream that starts at `key`."""
    return mix(uint64(key) + uint64(index + 1) * GAMMA)


@inline
def counters_at(key: Word, index: int) -> Word:
    """The vector that `mix` turns into eight words from number `index`; STRIDE moves it on."""
    return ramp() * GAMMA + (uint64(key) + uint64(index + 1) * GAMMA)


@inline
def fill_words(out: Array, count: int, key: Word) -> None:
    """Write at least the first `count` words of a stream; `out` has room for whole vectors."""
    counters = counters_at(key, 0)
    for at in range(0, count, LANES):
        store(out, at, mix(counters))
        counters += STRIDE


@inline
def scale(words: Word, counts: Word) -> Word:
    """`to_index` on a vector, with one count or one per lane, using only 32-bit products."""
    last = (counts - uint64(1)) & uint64(0xFFFFFFFF)
    low, high = words & uint64(0xFFFFFFFF), words >> 32
    return (high * last + high + ((low * last + low) >> 32)) >> 32


@inline
def to_index(word: Word, count: Any) -> int:
    """Uniform on range(count)."""
    return int64(high_product(word, uint64(count)))


@inline
def to_unit(word: Word) -> float:
    """Uniform on [0, 1), in steps of 2**-53."""
    return float64(int64(word >> uint64(11))) * 2.0**-53


@inline
def to_units(words: Word) -> Any:
    """Uniform on [0, 1) in steps of 2**-52, on a vector. AVX2 cannot convert longer words."""
    return from_bits(words >> 12 | bits_of(1.0)) - 1.0


@inline
def to_bell(word: Word) -> Any:
    """Nearly standard normal, and far quicker: a sum of four uniform numbers. Also on a vector."""
    low = uint64(0xFFFF)
    total = (word & low) + (word >> uint64(16) & low)
    total = total + (word >> uint64(32) & low) + (word >> uint64(48))
    return (as_floats(total) - 2.0 * 0xFFFF) * (math.sqrt(3.0) / 0x10000)


@inline
def other_allele(word: Word, allele: Any, count: Any) -> int:
    """Uniform on the alleles other than `allele`; a gene with one allele keeps it."""
    other = to_index(word, count - 1)
    return unpredictable(other == allele, int64(count - 1), other)


@inline
def to_threshold(p: float) -> Word:
    """The word below which a random word falls with probability p, to within 2**-64.

    As in `random() < p`, any p is allowed, and NaN means never.
    """
    return ALL_BITS if p >= 1.0 else uint64(p * 2.0**64 if p > 0.0 else 0.0)


@inline
def bernoulli_word(key: Word, threshold: Word) -> Word:
    """64 independent bits, each set if its own 64-bit number is below `threshold`.

    The first 16 bits of a number nearly always decide, so the rest are drawn only when needed.
    It reads at most 128 words of the stream. It needs no plan, so it serves a round of designs or
    one individual; `masks` is several times faster for populations of thousands of genes.
    """
    low, high = mix(counters_at(key, 0)), mix(counters_at(key, LANES))
    head = threshold >> uint64(48)
    below = quarters_below(low, head) | quarters_below(high, head) << uint64(32)
    # x > head exactly if ~x < ~head.
    above = quarters_below(low ^ ALL_BITS, ~head)
    above |= quarters_below(high ^ ALL_BITS, ~head) << uint64(32)
    tied = ~(below | above)
    while tied:
        bit = trailing_zeros(tied)
        below |= uint64(word_at(key, 2 * LANES + int64(bit)) < threshold << uint64(16)) << bit
        tied &= tied - uint64(1)
    return below


@inline
def advance(rng: Stream) -> Word:
    """The next word of a stream that only this thread uses."""
    position = position_of(rng)
    position[0] += GAMMA
    return mix(position[0])


@inline
def reserve(rng: Stream, count: int) -> Word:
    """Take the next `count` words of a stream that threads may share; return their key."""
    return fetch_add(position_of(rng), uint64(count) * GAMMA)


@short_kernel
def next_key(rng: Stream) -> int:
    """Draw the key of a fresh stream. It is signed, so Python always passes it back as int64."""
    return int64(word_at(reserve(rng, 1), 0))
