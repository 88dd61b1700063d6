"""Chris Doty-Humphrey's SFC64, in eight lanes: the words that masks are made of.

It only adds, shifts and rotates, where SplitMix64 needs 64-bit products that AVX2 and NEON lack.
SplitMix64 seeds the lanes, so each key still has a stream that any thread can make.
"""

from numba import uint64

from fastiea._support.aliases import Word
from fastiea.kernels.compiler.jit import inline
from fastiea.kernels.compiler.simd import LANES, splat
from fastiea.kernels.random.splitmix import STRIDE, counters_at, mix

SEED_WORDS = 3 * LANES
type State = tuple[Word, Word, Word, Word]


@inline
def seeded_lanes(key: Word, index: int) -> State:
    """Seed from SEED_WORDS words of a key's stream. They are well mixed, so need no warm-up."""
    first = counters_at(key, index)
    return mix(first), mix(first + STRIDE), mix(first + STRIDE + STRIDE), splat(uint64(1))


@inline
def next_words(lanes: State) -> tuple[Word, State]:
    """A word from each lane, and the state after it."""
    a, b, c, counter = lanes
    words = a + counter + b
    return words, (b ^ (b >> 11), c + (c << 3), ((c << 24) | (c >> 40)) + words, counter + 1)
