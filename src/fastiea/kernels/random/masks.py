"""Blocks of independent Bernoulli(p) bits, for any p, without rounding it.

Write p = head + (1 - head) * rest, where head has a few binary digits. Combining one random word
for each digit gives bits that are set with probability head. A Poisson process then sets each bit
with probability rest. Only IEEE arithmetic is used, no libm, so every CPU gives the same bits.

Planning pays from a few thousand bits on. For fewer, there is `splitmix.bernoulli_word`.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from fastiea._support.aliases import Array, Word
from fastiea.kernels.compiler.jit import helper, inline
from fastiea.kernels.compiler.scalars import unpredictable
from fastiea.kernels.compiler.simd import LANES, load, look_up16, ramp, splat, store
from fastiea.kernels.compiler.views import retyped, stack_array
from fastiea.kernels.random.sfc import SEED_WORDS, next_words, seeded_lanes
from fastiea.kernels.random.splitmix import ALL_BITS, STRIDE, counters_at, fill_words, mix, to_unit

BLOCK = 2048
"""Words in a block: its mask stays in the L1 cache."""

_SEEDS = 2 * SEED_WORDS  # a block's stream starts with these; its Poisson points follow
_MAX_DIGITS = 10
_POINT_WORDS = 128
_POINT_COST = 5.0  # the cost of one Poisson point, in random words
_DEALING_COST = 2.0  # the cost of giving one row its part of a shared word
_COPY, _OR, _AND = range(3)
_NEGLIGIBLE = 2.0**-60


class MaskPlan(NamedTuple):
    """How to draw the blocks of one probability."""

    inverted: bool  # draw 1 - p and complement it
    sharing: int  # 2**sharing short rows are dealt their bits from one drawn word
    digits: int
    head: int  # in units of 2**-digits
    span: int  # the bits that points land on: a power of two
    mean: float  # the expected number of points in the span
    at_mode: float  # the Poisson probability of floor(mean) points


@inline
def _poisson_rate(chance: float) -> float:
    """-log(1 - chance) for a small chance, by its series."""
    rate, power, order = 0.0, chance, 1.0
    while power > _NEGLIGIBLE * rate:
        rate += power / order
        power *= chance
        order += 1.0
    return rate


@inline
def _poisson_at_mode(mean: float) -> float:
    """The probability of the mode, by summing all others relative to it."""
    total = weight = 1.0
    for count in range(int64(mean), 0, -1):
        weight *= count / mean
        total += weight
        if weight < _NEGLIGIBLE:
            break
    weight, count = 1.0, int64(mean)
    while weight > _NEGLIGIBLE:
        count += 1
        weight *= mean / count
        total += weight
    return 1.0 / total


@inline
def _poisson(plan: MaskPlan, key: Word) -> int:
    """Draw a Poisson count by inversion, searching outwards from the mode."""
    left = to_unit(mix(key)) - plan.at_mode
    below = above = int64(plan.mean)
    at_below = at_above = plan.at_mode
    # The second test ends the search if rounding has left the masses short of 1.
    while left >= 0.0 and at_above > 0.0:
        at_below *= below / plan.mean
        below -= 1
        left -= at_below
        if left < 0.0:
            return below
        above += 1
        at_above *= plan.mean / above
        left -= at_above
    return above


@helper
def plan_mask(p: float, words: int, length: int) -> MaskPlan:
    """The cheapest plan for `words` words in all, in rows of `length` bits."""
    inverted = p > 0.5
    rare = 1.0 - p if inverted else p
    digits, head, rest, least = 0, 0, 0.0, np.inf
    for tried in range(_MAX_DIGITS + 1):
        tried_head = int64(rare * (1 << tried))
        tried_rest = (rare * (1 << tried) - tried_head) / ((1 << tried) - tried_head)
        cost = tried + _POINT_COST * 64 * tried_rest
        if cost < least:
            digits, head, rest, least = tried, tried_head, tried_rest, cost
    sharing = 0
    while least > _DEALING_COST and length << sharing <= 32:
        sharing += 1
    span = 1
    while span << sharing < min(words, BLOCK):
        span *= 2
    # Without digits, points toggle bits instead of setting them, which needs no mask at all.
    rate = _poisson_rate(rest) if digits else _poisson_rate(2 * rest) / 2
    mean = rate * span * 64
    at_mode = _poisson_at_mode(mean)
    return MaskPlan(inverted, sharing, digits, head, span=span * 64, mean=mean, at_mode=at_mode)


@inline
def _scatter(words: Array, plan: MaskPlan, key: Word) -> None:
    """Set or toggle the bits of `words` that the Poisson process lands on."""
    drawn = stack_array(_POINT_WORDS, np.uint64)
    counters = counters_at(key, _SEEDS)
    points = retyped(drawn, np.uint32)
    span = uint64(plan.span - 1)
    for left in range(_poisson(plan, key), 0, -points.size):
        count = min(left, points.size)
        for at in range(0, (count + 1) >> 1, LANES):
            store(drawn, at, mix(counters))
            counters += STRIDE
        for k in range(count):
            point = uint64(points[k]) & span
            # Much of the span may lie past the words, so a branch would often be mispredicted.
            inside = point >> uint64(6) < uint64(len(words))
            word = unpredictable(inside, point >> uint64(6), uint64(0))
            bit = uint64(inside) << (point & uint64(63))
            words[word] = words[word] | bit if plan.digits else words[word] ^ bit


@inline
def is_fair(plan: MaskPlan) -> bool:
    """Whether p is 1/2, so that a block is just the first words of its stream."""
    return plan.digits == 1 and plan.mean == 0.0 and not plan.inverted


@inline
def _deal(mask: Array, rows: int, sharing: int) -> None:
    """Give each row its own stretch of the bits at the start of `mask`, from the last row back."""
    for first in range((rows - 1) & -LANES, -1, -LANES):
        starts = (ramp() + first) * (64 >> sharing)
        drawn = first >> sharing  # eight rows span at most four words
        store(mask, first, look_up16(mask, drawn, (starts >> 6) - drawn) >> (starts & 63))


@inline
def _with_digit(how: int, mask: Array, count: int, even: Any, odd: Any) -> Any:
    """Copy, OR or AND random words into `mask`. Two generators alternate to hide their latency."""
    for at in range(0, count, 2 * LANES):
        (low, even), (high, odd) = next_words(even), next_words(odd)
        if how == _OR:
            low, high = low | load(mask, at), high | load(mask, at + LANES)
        elif how == _AND:
            low, high = low & load(mask, at), high & load(mask, at + LANES)
        store(mask, at, low)
        store(mask, at + LANES, high)
    return even, odd


@inline
def _combine_digits(mask: Array, count: int, plan: MaskPlan, key: Word) -> None:
    """From the last digit up: OR takes a probability q to (1 + q) / 2, and AND to q / 2.

    The cheapest plan has no trailing zero, so its first step is a plain copy.
    """
    even, odd = seeded_lanes(key, int64(0)), seeded_lanes(key, int64(SEED_WORDS))
    even, odd = _with_digit(int64(_COPY), mask, count, even, odd)
    for place in range(1, plan.digits):
        if plan.head >> place & 1:
            even, odd = _with_digit(int64(_OR), mask, count, even, odd)
        else:
            even, odd = _with_digit(int64(_AND), mask, count, even, odd)


@helper
def fill_mask(mask: Array, words: int, plan: MaskPlan, key: Word) -> None:
    """Draw `words` words into `mask`. It has room for whole vector pairs; the rest is clobbered."""
    count = ((words - 1) >> plan.sharing) + 1
    if plan.digits == 0:
        for at in range(0, count, LANES):
            store(mask, at, splat(uint64(0)))
    elif plan.digits == 1 and count <= _SEEDS:
        fill_words(mask, count, key)
    else:
        _combine_digits(mask, count, plan, key)
    if plan.mean:
        _scatter(mask[:count], plan, key)
    if plan.inverted:
        for at in range(0, count, LANES):
            store(mask, at, load(mask, at) ^ ALL_BITS)
    if plan.sharing:
        _deal(mask, words, plan.sharing)


@helper
def flip_bits(words: Array, plan: MaskPlan, key: Word, scratch: Array) -> None:
    """XOR up to a block of `words` with the mask that `fill_mask` would draw."""
    if plan.digits == plan.sharing == 0 and not plan.inverted:
        _scatter(words, plan, key)
        return
    fill_mask(scratch, words.size, plan, key)
    whole = words.size & -LANES
    for at in range(0, whole, LANES):
        store(words, at, load(words, at) ^ load(scratch, at))
    for at in range(whole, words.size):
        words[at] ^= scratch[at]
